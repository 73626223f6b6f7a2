"""The situational controller's row in the table of kinds."""
