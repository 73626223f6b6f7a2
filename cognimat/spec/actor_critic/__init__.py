"""The actor–critic's spec, and the design that follows from it."""
