"""The guard, as it looks from one sample to the next. Dead time and trips lie between samples."""

from cognimat.golden.jit import Numbers, inline

#: The columns of a row of `spec.io.timing.Limits`.
LEAST, MOST, STEP, _, LOW, HIGH, LOWEST, HIGHEST = range(8)


@inline
def follow(limits: Numbers, duty: int, demand: int) -> int:
    """The next duty, away from the ends of travel."""
    low, high = max(limits[LEAST], duty - limits[STEP]), min(limits[MOST], duty + limits[STEP])
    return int(min(max(demand, low), high))


@inline
def blocked(limits: Numbers, duty: int, position: int) -> bool:
    return bool(duty > 0 and position >= limits[HIGH]) or (duty < 0 and position <= limits[LOW])


@inline
def overrun(limits: Numbers, position: int) -> bool:
    return not limits[LOWEST] <= position <= limits[HIGHEST]
