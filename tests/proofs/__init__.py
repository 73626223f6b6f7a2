"""What SymbiYosys proves of the hardware. `docs/verification.md` states each rule."""
