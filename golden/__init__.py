"""The golden models: each rule written once, and compiled for float64 and for integers.

Both arithmetics count in *codes*, the steps of each quantity's format. The float model simply
never rounds or saturates them. Scaling by a power of two is exact, so its results do not depend
on the formats.
"""
