"""The dynamic net as a kind: its defaults, its agent, its genes, and its stimulus."""
