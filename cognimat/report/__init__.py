"""What the flows found, for people: one HTML file."""
