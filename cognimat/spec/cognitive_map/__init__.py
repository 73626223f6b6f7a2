"""The cognitive map's spec."""
