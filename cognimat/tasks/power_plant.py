"""A made-up coal plant that keeps a daily log, and one day changes to a poorer fuel.

It is not a cognitive map, so no map can match it exactly. `docs/cognitive-map.md` describes it.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np
from scipy.signal import lfilter

from cognimat.golden.jit import Numbers
from cognimat.spec.refusals import plant_options

#: The default and the range of each.
OPTIONS = {"days": (2000, 16, 10**6), "change_at": (1000, 0, 10**6), "noise": (1.0, 0, 100)}


def power_plant_log(options: Mapping[str, Any], seed: int) -> dict[str, Numbers]:
    days, change_at, noise = plant_options(options, OPTIONS)
    random, changed = np.random.default_rng(seed), np.arange(days := int(days)) >= change_at

    def wander(memory: float) -> Numbers:
        """Within ±1."""
        shocks = random.normal(0, 0.7 * np.sqrt(1 - memory**2), days)
        return np.asarray(np.tanh(lfilter([1], [1, -memory], shocks)))

    def yesterday(series: Numbers) -> Numbers:
        return np.append(series[0], series[:-1])

    skill, upkeep, load, price = map(wander, (0.97, 0.9, 0.8, 0.95))
    demand, fuel_price = 420 + 80 * load, 14 + 3 * price
    care = 0.15 * upkeep + 0.06 * skill - (0.05 + 0.05 * changed) * load
    condition = 0.7 + lfilter([0, 0.3], [1, -0.7], care)
    output = yesterday(demand * (0.7 + 0.3 * condition))
    efficiency = (0.3 + 0.1 * condition + 0.01 * skill) * (1 - 0.15 * changed)
    cost = yesterday(fuel_price / efficiency + 6000 / output + 1.5 * upkeep)
    return {
        "Staff skill": 6 + 2 * skill,
        "Maintenance": 200 + 100 * upkeep,
        "Demand": demand,
        "Fuel price": fuel_price,
        "Output": output + noise * random.normal(0, 2, days),
        "Cost": cost + noise * random.normal(0, 0.3, days),
    }
