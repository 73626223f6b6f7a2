"""The sections of `make bench`. Each has a function `run`, which takes the options."""
