"""What lies between a cog and its pins, one sample at a time."""
