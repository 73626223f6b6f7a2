"""The ensemble net's spec, and the design that follows from it."""
