"""The ensemble net as a kind: its defaults, its agent, its task, its measures and its genes."""
