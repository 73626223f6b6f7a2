"""The actor–critic as a kind: its defaults, its agent, and its stimulus."""
