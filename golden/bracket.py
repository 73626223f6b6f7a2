"""The bracket: Y = Y1 + (Y2 − Y1)·ρ, between the nearest rule and one on the other side."""

from typing import NamedTuple

from cognimat.golden.jit import Number, Numbers, inline
from cognimat.golden.rounding import Rounder, quotient, round_off, square_root, zero
from cognimat.golden.rules import Rules
from cognimat.spec.situational.design import SLACK, RulesDesign
from cognimat.spec.state import State


class Bracket(NamedTuple):
    situations: Numbers
    resolution: Numbers
    reach: Numbers
    one: int
    blend: Rounder
    squares: Numbers  #: Of each rule's distance from the last situation.

    @classmethod
    def of(cls, design: RulesDesign, state: State) -> "Bracket":
        situations, one = state["rule.situation"], 1 << design.certainty.fraction
        registers = state["resolution"], state["reach"].reshape(1)
        return cls(situations, *registers, one, Rounder.of(design.blend), situations[:, 0].copy())

    def reindex(self, rules: Rules) -> None:
        """It keeps nothing beside the state."""

    def consult(self, rules: Rules, x: Numbers, result: Numbers) -> None:
        rows, outputs, first = self.situations[: rules.used[0]], len(rules.blended), 0
        rules.heard[0], result[outputs] = 0, 1
        if not len(rows):
            return
        for d in range(rows.shape[1]):
            result[outputs + 1] = max(result[outputs + 1], _is_beyond(rows, d, x[d]))
        least = zero(x)
        for r in range(len(rows)):
            square = zero(x)
            for d in range(rows.shape[1]):
                square += (rows[r, d] - x[d]) * (rows[r, d] - x[d])
            self.squares[r] = square
            if square < least or not r:
                first, least = r, square
        near = square_root(least)
        if near > self.reach[0]:
            return

        second = _opposite(rows, first, self.squares, x)
        both = near + square_root(self.squares[second])
        share = quotient(near * self.one, both) if both else both  # ρ
        for j in range(outputs):
            result[j] = y = rules.decision[first, j]
            if rules.blended[j]:
                result[j] += round_off((rules.decision[second, j] - y) * share, self.blend, 0, 0)
        result[outputs], result[outputs + 2], result[outputs + 3] = 0, first, second
        rules.names[0], rules.names[1], rules.heard[0] = first, second, 1 + (first != second)
        rules.weights[0], rules.weights[1] = self.one - share, share

    def locate(self, rules: Rules, x: Numbers) -> tuple[int, bool]:
        for r in range(min(rules.used[0], len(self.situations))):
            near = True
            for d in range(len(self.resolution)):
                near &= abs(self.situations[r, d] - x[d]) <= self.resolution[d]
            if near:
                return r, False
        return -1, False

    def enter(self, slot: int, x: Numbers) -> None:
        for d in range(len(self.resolution)):
            self.situations[slot, d] = x[d]


@inline
def _is_beyond(rows: Numbers, d: int, x: Number) -> bool:
    below = above = False
    for r in range(len(rows)):
        below, above = below | (rows[r, d] - x < SLACK), above | (x - rows[r, d] < SLACK)
        if below and above:
            return False
    return True


@inline
def _opposite(rows: Numbers, first: int, squares: Numbers, x: Numbers) -> int:
    """The nearest of the rules that bracket x with `first` in the most coordinates.

    If no rule does so in more than `first` does by itself, that is `first`.
    """
    second, most, least = first, -1, squares[first]
    for r in range(len(rows)):
        if most < rows.shape[1] or squares[r] < least:
            sides = 0
            for d in range(rows.shape[1]):
                sides += (rows[r, d] - x[d]) * (rows[first, d] - x[d]) <= 0
            if sides > most or (sides == most and squares[r] < least):
                second, most, least = r, sides, squares[r]
    return second
