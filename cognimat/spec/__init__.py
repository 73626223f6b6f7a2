"""What a user writes, and what follows from it: formats, ports and the state table."""
