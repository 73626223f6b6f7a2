"""A cog of any kind with sensors and motors on the pins. See `docs/pins.md`."""
