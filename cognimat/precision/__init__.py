"""What fixed point costs: trials in both arithmetics, the verdict, its causes, and the cure."""
