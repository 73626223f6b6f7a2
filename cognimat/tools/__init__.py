"""Finding and running outside programs, and keeping what they built."""
