"""From a cog to a bitstream: the boards, the serial shell, the build, and the host's link."""
