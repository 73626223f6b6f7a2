"""What lies between a cog and its pins."""
