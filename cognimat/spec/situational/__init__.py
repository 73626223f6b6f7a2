"""The situational controller's spec."""
