"""The commands that hand a design to a board or to another project."""

COMMANDS = ()
