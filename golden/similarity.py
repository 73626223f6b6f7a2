"""How alike two situations feel: the cosine of the angle between their tensions."""

from cognimat.golden.jit import Number, Numbers, inline
from cognimat.golden.rounding import quotient, square_root, zero
from cognimat.spec.actor_critic.dense import COSINE, ROOT_BITS

_ONE, _FINER = 1 << COSINE.fraction, 1 << 2 * ROOT_BITS


@inline
def cosine(a: Numbers, b: Numbers) -> Number:
    """a·b / (|a|·|b|), rounded toward zero. It is 0 if either is."""
    ab = aa = bb = zero(a)
    for k in range(len(a)):
        ab, aa, bb = ab + a[k] * b[k], aa + a[k] * a[k], bb + b[k] * b[k]
    if ab == 0:
        return ab
    norms = square_root(aa * _FINER) * square_root(bb * _FINER)
    size = min(quotient(abs(ab) * _FINER * _ONE, norms), _ONE)
    return size if ab > 0 else -size
