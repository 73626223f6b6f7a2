"""Formats, rounding and the generator, against sources outside the project."""

import numpy as np
import pytest
from apytypes import APyFixed, OverflowMode, QuantizationMode
from hypothesis import given
from hypothesis import strategies as st
from support import declared

import cognimat
from cognimat import InputError
from cognimat.golden import generator, ports, rounding
from cognimat.golden.jit import entry
from cognimat.spec.formats import Format, Narrowing
from cognimat.spec.ports import Field, Port

APYTYPES = {
    "floor": QuantizationMode.TRN,
    "toward-zero": QuantizationMode.TRN_ZERO,
    "nearest-even": QuantizationMode.RND_CONV,
}
formats = st.builds(Format, st.integers(1, 16), st.integers(1, 30))
_narrow = entry(lambda x, to, noise: rounding.narrow(x, to, noise, 0))


def narrow(code, how, noise=0):
    return _narrow(code, rounding.Rounder.of(how), np.uint64(noise))


@given(formats, formats, st.sampled_from(sorted(APYTYPES)), st.data())
def test_rounding_equals_apytypes(source, target, mode, data):
    how = Narrowing(source, target, mode)
    code = data.draw(st.integers(source.min_code, source.max_code))
    tie = code >> how.dropped << how.dropped | 1 << how.dropped >> 1
    for x in (code, min(tie, source.max_code)):
        number = APyFixed(
            x % (1 << source.width), int_bits=source.integer, frac_bits=source.fraction
        )
        # In two casts, so that the reference has room for the carry of its own rounding.
        rounded = number.cast(source.integer + 1, target.fraction, APYTYPES[mode])
        expected = rounded.cast(target.integer, target.fraction, overflow=OverflowMode.SAT)
        assert narrow(x, how) * target.step == float(expected)


@pytest.mark.parametrize(
    ("mode", "expected"),
    [
        ("floor", [-3, -2, -1, 0, 1, 2]),
        ("toward-zero", [-2, -1, 0, 0, 1, 2]),
        ("nearest-even", [-2, -2, 0, 0, 2, 2]),
    ],
)
def test_half_steps(mode, expected):
    how = Narrowing(Format(4, 1), Format(4, 0), mode)
    assert [narrow(code, how) for code in (-5, -3, -1, 1, 3, 5)] == expected


@pytest.mark.parametrize("code", [-37, -16, -1, 0, 5, 47])
def test_stochastic_rounding_has_no_bias(code):
    how = Narrowing(Format(4, 4), Format(4, 0), "stochastic")
    assert sum(narrow(code, how, noise) for noise in range(16)) == code


@pytest.mark.parametrize("bits", [23, 24, 25, 30, 31, 32, 53])
@pytest.mark.parametrize("count", [1, 2, 3, 8, 9])
def test_derived_widths_hold_the_worst_case(bits, count):
    term = Format(bits, 0)
    total = term.summed(count)
    assert total.min_code <= count * term.min_code < count * term.max_code <= total.max_code
    assert term.times(term).max_code >= term.min_code**2


def test_scalars_and_arrays_quantise_alike():
    form, values = Format(4, 12), [1e-16, -0.0, 1e300, np.inf, -np.inf]
    expected = [0, 0, form.max_code, form.max_code, form.min_code]
    assert form.quantise(values).tolist() == [form.quantise(x) for x in values] == expected
    for nan in (np.nan, [1.0, np.nan]):
        with pytest.raises(InputError, match="NaN"):
            form.quantise(nan)


def test_the_generator_is_xoroshiro128_plus():
    state = np.array([[1, 2]], np.uint64)
    draws = [entry(generator.draw)(state, 0) for _ in range(3)]
    assert draws == [3, 412333834243, 2360170716294286339]


@given(st.lists(st.builds(Format, st.integers(1, 48), st.just(0), st.booleans()), min_size=1))
def test_ports_pack_end_to_end(forms):
    port = Port(*(Field(f"f{i}", form) for i, form in enumerate(forms)))
    codes = np.array([[f.min_code for f in forms], [f.max_code for f in forms]])
    words = ports.to_words(port, codes)
    assert (ports.from_words(port, words) == codes).all()
    assert int.from_bytes(words[1].tobytes(), "little") % 2 ** forms[0].width == forms[0].max_code


def test_a_sum_saturates_once_whatever_its_order():
    spec = declared({"features.tilings": 3, "numbers.critic_weight": "Q9.7"})
    top = 256 - 2**-7
    with cognimat.open(spec) as agent:
        shape = agent.state()["critic.weight"].shape
        for order in ([top, top, -top], [top, -top, top], [-top, top, top]):
            agent.set_state({"critic.weight": np.broadcast_to(np.array(order)[:, None], shape)})
            agent.reset([0.0, 1.0])
            assert agent.value == top
