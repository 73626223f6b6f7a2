"""Weights for a net too large to evolve: a random reservoir, and outputs fitted to a log."""

import numpy as np

from cognimat.golden.dynamic_net import NetModel
from cognimat.golden.jit import Numbers
from cognimat.spec.dynamic_net.design import NetDesign
from cognimat.spec.dynamic_net.schema import DynamicNetSpec
from cognimat.spec.formats import Format
from cognimat.tasks import series
from cognimat.tasks.log import read_log

#: An output neuron is its weighted sum and no more.
_READOUT = {"activation": "ramp", "k1": 1.0, "k2": 0.0, "k3": 0.0, "threshold": 0.0}
#: The penalties that are tried, for each row of the log.
_RIDGES = 10.0 ** np.arange(-8, 1)


def with_reservoir(spec: DynamicNetSpec) -> DynamicNetSpec:
    """A resolved spec with its weights filled in. It sees none of the rows that `score` uses."""
    net, form, inputs = spec.net, spec.numbers.weight, len(spec.net.centre)
    outputs, hidden, random = (
        net.outputs,
        net.neurons - net.outputs,
        np.random.default_rng(spec.seed),
    )
    assert net.reservoir is not None
    weights = np.zeros((net.neurons, inputs + net.neurons))
    weights[outputs:, :inputs] = random.normal(0, inputs**-0.5, (hidden, inputs))
    # By the circular law, this is a spectral radius of about `reservoir`.
    among = random.normal(0, net.reservoir * hidden**-0.5, (hidden, hidden))
    weights[outputs:, inputs + outputs :] = among

    design = NetDesign(
        net.model_copy(update={"outputs": net.neurons}), spec.numbers, None, seed=spec.seed, lanes=1
    )
    model, log = NetModel(design, fixed=True), read_log(spec.task, spec.file, ())
    model.write({"synapse.weight": form.quantise(weights).ravel()})
    aims = series.aims(log, spec.task.ahead or 0)[: log.split - (spec.task.ahead or 0)]
    samples = model.encode(series.samples(model, log)[: len(aims)])
    last_tick = np.vstack([np.zeros(net.neurons), model.run(samples)[:-1]])
    last_tick[:, :outputs] = 0
    signals = np.hstack([samples[:, :inputs], last_tick]) * spec.numbers.signal.step
    low, high = np.array(spec.task.actions.bounds)
    weights[:outputs] = _ridge(signals, (2 * aims - low - high) / (high - low), form)

    keys = {f"net.{k}": [v] * outputs + getattr(net, k)[outputs:] for k, v in _READOUT.items()}
    return spec.changed(keys | {"net.weights": (form.quantise(weights) * form.step).tolist()})


def _ridge(x: Numbers, y: Numbers, form: Format) -> Numbers:
    """Least squares in `form`, with the penalty under which three quarters best tell the fourth."""

    def fits(rows: int) -> list[Numbers]:
        u, sizes, vt = np.linalg.svd(x[:rows], full_matrices=False)
        along = y[:rows].T @ u
        exact = (along * sizes / (sizes**2 + ridge * rows) @ vt for ridge in _RIDGES)
        return [form.quantise(fit) * form.step for fit in exact]

    def error(fit: Numbers) -> float:
        return float(np.square(x[split:] @ fit.T - y[split:]).sum())

    split = len(x) * 3 // 4
    # The fit to all rows is judged too, since it may be the one that the format cuts short.
    pairs = zip(fits(split), fits(len(x)), strict=True)
    return min(pairs, key=lambda pair: max(map(error, pair)))[1]
