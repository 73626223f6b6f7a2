"""How far a cognitive map is from a log, and the gradient of that by its weights and biases.

The float model runs the log, and the gradient is carried back through its ticks. So a concept
that is not measured, a gap and every way to fuse count as they do on the chip, and one pass costs
time in proportion to the rows times the synapses.
"""

from typing import NamedTuple

import numpy as np

from cognimat.golden.cog import step
from cognimat.golden.cognitive_map import Kernel, MapModel
from cognimat.golden.concept import CLASSICAL, PUBLISHED
from cognimat.golden.jit import Numbers, entry, inline
from cognimat.spec.cognitive_map.design import MapDesign
from cognimat.spec.neuron import ACTIVATIONS
from cognimat.tasks.measurements import samples_of

_TANH, _LOGISTIC = ACTIVATIONS.index("tanh"), ACTIVATIONS.index("logistic")
#: A gradient that a chaotic map blows up is held here, so that it stays a number.
_STEEPEST = 1e12


class _Course(NamedTuple):
    """A row for each tick, or a gradient for each concept."""

    cognitive: Numbers
    state: Numbers
    output: Numbers


@entry
def _record(kernel: Kernel, samples: Numbers, result: Numbers, course: _Course) -> None:
    n = kernel.concepts
    for i in range(len(samples)):
        step(kernel, samples[i], result)
        for j in range(len(n.state)):
            course.cognitive[i, j], course.state[i, j] = n.cognitive[j], n.state[j]
            course.output[i, j] = n.output[j]


@inline
def _slope(function: int, y: float) -> float:
    """Of f, where its value is y."""
    if function == _LOGISTIC:
        return y * (1 - y)
    return 1 - y * y if function == _TANH else 1.0 * (abs(y) < 1)


@entry
def _carry_back(
    kernel: Kernel,
    samples: Numbers,
    course: _Course,
    steps: tuple[float, float, float],
    emphasis: Numbers,
    by: _Course,
    by_earlier: Numbers,
    by_weight: Numbers,
    by_bias: Numbers,
) -> float:
    """`steps` are those of a value, a weight and a gain. All slopes are by real values."""
    s, n, sensors, (value, weight, gain) = kernel.synapses, kernel.concepts, kernel.sensors, steps
    loss, limit = 0.0, n.limit[0]
    for i in range(len(samples) - 1, 0, -1):
        for j in range(len(n.state)):
            k, c, held = sensors.slots[j], course.cognitive[i, j], n.held[j] != 0
            present = k >= 0 and not samples[i, len(emphasis) + k]
            by_t, by_s = by.output[j] + by.state[j], 0.0
            if n.form != CLASSICAL:
                by_s, by_t = by.state[j], by.output[j]
                if n.form == PUBLISHED:
                    slope = n.steepness[0] * gain * _slope(n.function, course.output[i, j] * value)
                    by_s, by_t = by_s + by_t * slope, 0.0
                by_s *= abs(course.state[i, j]) < limit
                by_t += by_s
                by_s *= 1.0 if held and not present else n.b[0] * gain

            if present:
                m = samples[i, k]
                if sensors.takes_max[k]:
                    by_t *= c >= m
                else:
                    t = (sensors.k1[k] * c + sensors.k2[k] * m) * gain
                    by_t *= sensors.k1[k] * gain * (abs(t) < limit)
                loss += emphasis[k] * ((c - m) * value) ** 2
                by_t += 2 * emphasis[k] * (c - m) * value
            by_c = min(max(by.cognitive[j] + by_t, -_STEEPEST), _STEEPEST)

            if n.form == CLASSICAL:
                by_u, by_s = by_c * _slope(n.function, c * value) * (not held), by_c * held
            else:
                by_u = by_c * (abs(c) < limit and not held)
            by.state[j], by.cognitive[j] = by_s, by_u * n.a[0] * gain
            by_bias[j] += by_u
            for synapse in range(s.starts[j], s.starts[j + 1]):
                source = s.sources[synapse]
                by_weight[synapse] += by_u * (course.output[i - 1, source] - n.centre) * value
                by_earlier[source] += by_u * s.weights[synapse] * weight
        for j in range(len(n.state)):
            by.output[j], by_earlier[j] = by_earlier[j], 0.0
    return loss


class Misfit:
    """The squared residuals over `rows`, each over its measurement's variance, on average."""

    def __init__(self, design: MapDesign, rows: Numbers) -> None:
        self._design, self._model = design, (model := MapModel(design, fixed=False))
        roster = design.roster
        self._samples = model.encode(samples_of(design.layout.sample, roster, rows))
        scaled = np.ma.masked_invalid(rows / roster.unit[roster.measured])
        spread = np.maximum(scaled.var(axis=0), 1e-6) * scaled.count(axis=0) * len(roster.watched)
        self._emphasis = np.isin(roster.measured, roster.watched) / spread.filled(np.inf)
        self._course = _Course(*np.empty((3, len(self._samples), len(roster.names))))

    def __call__(self, weights: Numbers, biases: Numbers) -> tuple[float, Numbers, Numbers]:
        """Its value, and its slopes by each edge's weight and by each concept's bias."""
        model, rule, folding = self._model, self._design.rule, self._design.folding
        folded, shifted = folding.fold(weights, biases)
        model.write(
            {"synapse.weight": folded / rule.weight.step, "concept.bias": shifted / rule.bias.step}
        )
        _record(model.kernel, self._samples, model.wiring.result.codes, self._course)
        by, by_weight, by_bias = np.zeros((4, len(biases))), 0 * folded, 0 * shifted
        loss = _carry_back(
            model.kernel,
            self._samples,
            self._course,
            (rule.value.step, rule.weight.step, rule.gain.step),
            self._emphasis,
            _Course(*by[:3]),
            by[3],
            by_weight,
            by_bias,
        )
        return loss, *folding.unfold_slopes(by_weight, by_bias)
