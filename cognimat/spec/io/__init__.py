"""What `[io]` implies. The golden twins and the RTL share this, and nothing else."""
