"""Many runs of a spec: the executor that they share, evolution, and the statistics of trials."""
