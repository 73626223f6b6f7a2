"""What a cog learns from: Gymnasium environments, and compiled twins of the classic ones."""
