"""The commands, as functions: each takes a resolved spec and returns what `--json` prints."""
