"""What the flows found, for people: a few lines on the terminal, and one HTML file."""
