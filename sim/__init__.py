"""Simulators for a cog, and the lockstep check against its golden model."""
