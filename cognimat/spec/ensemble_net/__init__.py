"""The ensemble net's spec."""
