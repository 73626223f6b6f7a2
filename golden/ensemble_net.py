"""An ensemble net: its links, then its neurons, then attention and the choice of what to forget."""

from typing import Any, NamedTuple

import numpy as np

from cognimat.golden import probe
from cognimat.golden.cog import Model
from cognimat.golden.excitation import Excitable, excite
from cognimat.golden.jit import Numbers, inline
from cognimat.golden.links import Links, Occasion, bind, conduct
from cognimat.golden.rounding import Rounder, clamp, shift_down, zero
from cognimat.spec.ensemble_net.design import NONE, EnsembleDesign
from cognimat.spec.formats import Narrowing


class Registers(NamedTuple):
    """Each is an array of one, named for the end of its name in the state."""

    kstm: Numbers
    hold: Numbers
    stimulus: Numbers
    kn: Numbers
    yhi: Numbers
    wfree: Numbers
    ensembles: Numbers
    recruit: Numbers
    release: Numbers
    evict: Numbers
    mismatch: Numbers
    learn: Numbers
    active: Numbers
    released: Numbers
    taught: Numbers
    samples: Numbers
    inferences: Numbers
    made: Numbers
    refused: Numbers
    releases: Numbers


class Net(NamedTuple):
    links: Links
    neurons: Excitable
    registers: Registers
    recalled: Numbers
    scales: tuple[int, ...]  #: They align the currents, the stimulus and Kn·Σ Y with their sum.
    to_inflow: Rounder
    lenience: int
    tape: Numbers | None

    def step(self, sample: Numbers, result: Numbers) -> bool:
        k, n, r, atoms = self.links, self.neurons, self.registers, self.links.atoms
        first, teach, learn = sample[atoms] != 0, sample[atoms + 1] != 0, r.learn[0] != 0
        rows = len(k.strength)
        if first:
            _clear(self)
        was = r.active[0] if NONE < r.active[0] < rows else NONE
        teaching = learn and teach
        binding = teaching and r.ensembles[0] != 0 and was > NONE and k.y[atoms + was] > r.yhi[0]

        now, free, weakest, end = Occasion(learn, teach, binding, was, r.released[0]), NONE, NONE, 0
        for row in range(rows):
            after = conduct(k, row, now)
            end = after if row == was else end
            if k.strength[row] == 0:
                free = row if free == NONE else free
            elif weakest == NONE or k.strength[row] < k.strength[weakest]:
                weakest = row
        if binding:
            made, refused = bind(k, was, end)
            r.made[0] += np.uint64(made)
            r.refused[0] += np.uint64(refused)

        r.taught[0] = teach and (binding or r.taught[0] != 0)
        recruit = NONE
        if teaching and r.recruit[0] and not r.taught[0]:
            recruit = weakest if free == NONE and r.evict[0] else free
        active = r.active[0] = probe.decided(self.tape, _settle(self, sample, was, recruit, learn))

        forget = learn and weakest > NONE
        faded = forget and r.release[0] != 0 and k.strength[weakest] < r.wfree[0]
        releasing = faded or (forget and weakest == recruit and weakest == active)
        r.released[0], inference = weakest if releasing else NONE, NONE < was != active > NONE
        r.samples[0] += np.uint64(1)
        r.releases[0] += np.uint64(releasing)
        r.inferences[0] += np.uint64(inference)
        for j in range(atoms):
            result[j] = self.recalled[j]
        result[atoms], result[atoms + 2] = active, inference
        result[atoms + 1] = n.excitation[atoms + active] if active > NONE else 0
        return True


@inline
def _clear(net: Net) -> None:
    n, r = net.neurons, net.registers
    r.active[0], r.taught[0] = NONE, 0
    for j in range(len(n.sum)):
        n.sum[j] = n.excitation[j] = n.slope[j] = n.inhibited[j] = 0
    for j in range(len(net.recalled)):
        net.recalled[j] = 0


@inline
def _settle(net: Net, sample: Numbers, was: int, recruit: int, learn: bool) -> Any:
    """One tick of every neuron. Returns the normal one that attention picks.

    Attention's Katt reaches S here, a tick after the choice, which comes to the same.
    """
    k, n, r, atoms = net.links, net.neurons, net.registers, net.links.atoms
    forward, reverse, outside, novel = net.scales
    nothing, lenience = zero(n.sum), 0 if sample[atoms + 1] else net.lenience
    total, best, highest = nothing, NONE, (nothing, nothing, nothing)
    for j in range(len(n.sum)):
        row, drive = j - atoms, clamp(k.inflow[j], net.to_inflow) * forward
        k.inflow[j] = 0
        if row < 0:
            total += n.excitation[j]
            critical = (n.scp0[0] + n.critical[j]) * outside
            if drive >= critical or drive <= -critical:
                net.recalled[j] = 1 if drive >= critical else -1
            drive += min(max(sample[j], -1), 1) * r.stimulus[0] * outside
        elif row == recruit:
            drive += r.kn[0] * total * novel
        else:
            doubt = shift_down(k.misses[row] * r.mismatch[0] * (1 << k.signal_bits), lenience)
            drive += max(k.backflow[row] * reverse - r.kn[0] * doubt * novel, nothing)
        excite(n, j, r.hold[0] if NONE < was == row else r.kstm[0], drive, learn)
        if row >= 0 and n.sum[j] > 0:
            rank = n.excitation[j], n.sum[j], k.strength[row]
            if rank > highest:
                best, highest = row, rank
    return best


class EnsembleModel(Model):
    def __init__(self, design: EnsembleDesign, *, fixed: bool) -> None:
        self._state = state = design.layout.state.initial(fixed=fixed)
        n, scalars = design.formats, {name: a for name, a in state.items() if not a.shape}
        ends = {name.rpartition(".")[2]: array.reshape(1) for name, array in scalars.items()}
        terms = n.inflow, n.backflow, n.sum, n.kn.times(n.total)
        kernel = Net(
            Links.of(design, state),
            Excitable.of(n, state),
            Registers(*(ends[name] for name in Registers._fields)),
            state["neuron.recalled"],
            tuple(map(n.to_sum.source.gain_from, terms)),
            Rounder.of(Narrowing(n.gathered, n.inflow)),
            n.lenience,
            probe.tape_cells(),
        )
        super().__init__(design.layout, kernel, fixed=fixed)
