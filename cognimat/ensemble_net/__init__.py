"""The ensemble net's row in the table of kinds."""
