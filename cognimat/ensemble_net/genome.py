"""What evolution may change of an ensemble net: its constants, each by a factor."""

import numpy as np

from cognimat.ensemble_net import tasks
from cognimat.ensemble_net.patterns import patterns_of
from cognimat.errors import InputError
from cognimat.golden.ensemble_net import EnsembleModel
from cognimat.golden.jit import Numbers
from cognimat.search.evolution import Genome
from cognimat.spec.ensemble_net.design import EnsembleDesign
from cognimat.spec.ensemble_net.schema import EnsembleNetSpec

#: `leak` is 1 − Katt·Kstm, `loss` is 1 − Ithr, and `kn` is vigilance·Krev².
GENES = (
    *("stimulus", "kstm", "krev", "leak", "k0", "ks", "ycp", "s1", "scp0", "s2"),
    *("kd", "yd", "loss", "yhi", "ylo", "kn", "wfree"),
)
#: A gene of 1 multiplies its constant by this.
_FACTOR = 2.0
#: Recall is tried so many times in a life.
_STAGES = 4
#: The fitness of constants that the spec's formats or limits refuse.
_REFUSED = -1.0


def scaled(spec: EnsembleNetSpec, factors: Numbers) -> EnsembleNetSpec:
    """The spec with each of `GENES` multiplied by its factor, and the thresholds in order."""
    c = spec.constants
    given = dict(c) | {"leak": 1 - c.katt * c.kstm, "loss": 1 - c.ithr}
    given["kn"] = c.vigilance * c.krev**2
    new = {name: given[name] * factor for name, factor in zip(GENES, factors.tolist(), strict=True)}
    for names in (("s1", "scp0", "s2"), ("ylo", "yhi")):
        new |= zip(names, sorted(new[name] for name in names), strict=True)
    new["kd"] = min(new["kd"], (new["s2"] - new["s1"]) / 2)
    new["katt"], new["ithr"] = (1 - new.pop("leak")) / new["kstm"], 1 - new.pop("loss")
    new["vigilance"] = new.pop("kn") / new["krev"] ** 2
    return spec.changed({f"constants.{name}": value for name, value in new.items()})


class EnsembleGenome(Genome):
    """A candidate lives `evolve.episodes` lives. Its fitness is its mean recall along them."""

    spec: EnsembleNetSpec
    learns = True

    def __init__(self, spec: EnsembleNetSpec, *, fixed: bool) -> None:
        super().__init__(spec, len(GENES))
        self._model = EnsembleModel(EnsembleDesign(spec), fixed=fixed)
        random = np.random.default_rng([spec.seed, 1])  # not the task's own draws
        self._lives = [
            (patterns_of(spec, random), int(random.integers(1 << 32)))
            for _ in range(spec.evolve.episodes)
        ]

    def evaluate(self, genes: Numbers) -> tuple[list[float], int]:
        fitness, steps, model = [], 0, self._model
        for candidate in genes:
            try:
                spec = self.express(candidate)
                birth = EnsembleDesign(spec).layout.state.initial(fixed=model.fixed)
            except InputError:
                fitness.append(_REFUSED)
                continue
            recalls = []
            for rows, seed in self._lives:
                model.write(birth)
                recalls += [share for _, share in tasks.life(spec, model, rows, _STAGES, seed)]
                steps += int(model.read()["samples"])
            fitness.append(float(np.mean(recalls)))
        return fitness, steps

    def express(self, genes: Numbers) -> EnsembleNetSpec:
        return scaled(self.spec, _FACTOR ** genes.clip(-32, 32)) if genes.any() else self.spec
