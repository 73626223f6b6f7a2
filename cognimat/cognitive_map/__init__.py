"""The cognitive map's row in the table of kinds."""
