"""What a resolved ensemble net implies. The golden model and the RTL share this alone.

Neurons are numbered field by field: input, output, emotional, and then normal. Only a normal neuron
has links, in a row of `volume` slots.
"""

from dataclasses import replace

from cognimat.errors import InputError
from cognimat.spec.ensemble_net.formats import TERNARY, EnsembleFormats
from cognimat.spec.ensemble_net.schema import EnsembleNetSpec
from cognimat.spec.formats import FLAG, Format, check_constant
from cognimat.spec.ports import Field, Port
from cognimat.spec.state import Array, Layout, StateTable, counter, setting

COUNTERS = (
    *("samples", "inferences", "links.made", "links.refused", "releases"),
    *("saturations.sum", "saturations.slope"),
)
#: The mechanisms that have a register. The others are turned off through their constants.
SWITCHES = ("long_term", "ensembles", "recruit", "refresh", "release", "evict", "mismatch")
#: In the place of a normal neuron's number.
NONE = -1


class EnsembleDesign:
    def __init__(self, spec: EnsembleNetSpec) -> None:
        net, c = spec.net, spec.constants
        sizes = {"input": net.inputs, "output": net.outputs, "emotion": net.emotions}
        #: The fields that take a stimulus, and their sizes.
        self.fields = {name: size for name, size in sizes.items() if size}
        self.atoms, self.neurons, self.volume = sum(sizes.values()), net.neurons, net.volume
        self.size, self.lanes = self.atoms + net.neurons, min(spec.hardware.lanes, net.volume)
        self.formats = n = EnsembleFormats(
            **dict(spec.numbers),
            shape=net.curve,
            atoms=self.atoms,
            neurons=net.neurons,
            volume=net.volume,
        )
        each, slots = (self.size,), (net.neurons, net.volume)
        number = Format((net.neurons - 1).bit_length() + 1, 0)
        table = StateTable(
            *_constants(spec, n),
            *(
                setting(f"mechanism.{name}", FLAG, int(getattr(spec.mechanisms, name)), exact=True)
                for name in SWITCHES
            ),
            setting("learn", FLAG, 1, exact=True),
            Array("link.weight", n.weight, slots),
            Array("link.target", Format.counting_to(self.size - 1), slots, exact=True),
            Array("link.inverts", FLAG, slots, exact=True),
            Array("neuron.sum", n.sum, each),
            Array("neuron.excitation", n.signal, each),
            # A reset can fill a memory with zeros only, so these two count from their first values.
            Array("neuron.critical", n.sum, each, origin=c.scp0),
            Array("neuron.slope", n.slope, each, origin=c.k0),
            Array("neuron.inhibited", FLAG, each, exact=True),
            Array("neuron.recalled", TERNARY, (self.atoms,), exact=True),
            Array("active", number, exact=True, initial=NONE),
            Array("released", number, exact=True, initial=NONE),
            Array("taught", FLAG, exact=True),
            *map(counter, COUNTERS),
        )
        atoms = [Field(name, TERNARY, (size,), exact=True) for name, size in self.fields.items()]
        sample = Port(*atoms, *(Field(name, FLAG, exact=True) for name in ("first", "teach")))
        result = Port(
            *atoms,
            Field("active", number, exact=True),
            Field("excitation", n.signal),
            Field("inference", FLAG, exact=True),
        )
        self.layout = Layout(sample, result, table, repr(n))

    def bind(self, table: StateTable) -> None:
        """Take addresses and initial values from `table`."""
        self.layout = replace(self.layout, state=table)


def _constants(spec: EnsembleNetSpec, n: EnsembleFormats) -> list[Array]:
    c, on = spec.constants, spec.mechanisms
    for low, high in (("s1", "scp0"), ("scp0", "s2"), ("ylo", "yhi")):
        if getattr(c, low) > getattr(c, high):
            raise InputError(
                f"must not be above constants.{high}; lower it", key=f"constants.{low}"
            )
    kstm = c.kstm * on.short_term
    hold, kn = kstm * (c.katt if on.attention else 1), c.vigilance * c.krev**2
    pace = c.kd / (c.s2 - c.s1) if on.drift and c.s2 > c.s1 else 0
    for key, formula, value, most in (
        ("katt", "Katt·Kstm", hold, 2),
        ("krev", "vigilance·Krev²", kn, 2.0**n.kn.integer),
        ("kd", "Kd/(S2 − S1)", pace, 1),
    ):
        if value >= most:
            raise InputError(
                f"makes {formula} {value:.3g}, which must be under {most:g}; lower it",
                key=f"constants.{key}",
            )

    def register(
        key: str, value: float, number: str, name: str = "", form: Format | None = None
    ) -> Array:
        form = form or getattr(n, number)
        remedy, decay = f"numbers.{number}", name == "hold"
        check_constant(value, form, key=f"constants.{key}", remedy=remedy, decay=decay)
        return setting(f"constant.{name or key}", form, value)

    loss = (1 - c.ithr) * on.long_term
    if 0 < loss / 2 < n.weight.step:
        raise InputError(
            f"is too near 1 for a link to fade in {n.weight}; lower it, or give numbers.weight "
            "more bits",
            key="constants.ithr",
        )
    plain = dict.fromkeys(("ycp", "yd", "yhi", "ylo"), "signal")
    plain |= {"stimulus": "sum", "scp0": "sum", "k0": "slope", "wfree": "weight"}
    return [
        *(register(key, getattr(c, key), number) for key, number in plain.items()),
        register("kstm", kstm, "gain"),
        register("krev", c.krev * on.reverse, "gain"),
        register("ks", c.ks * on.slope, "gain"),
        register("katt", hold, "gain", "hold", n.hold),
        register("vigilance", kn, "gain", "kn", n.kn),
        register("kd", pace, "gain", "pace"),
        register("s1", c.s1 - c.scp0, "sum", "lowest"),
        register("s2", c.s2 - c.scp0, "sum", "highest"),
        register("ithr", loss, "weight", "loss"),
    ]
