"""The bracket: Y = Y1 + (Y2 − Y1)·ρ, between the nearest rule and one on the other side."""

from typing import NamedTuple

import numpy as np

from cognimat.golden.jit import Number, Numbers, inline
from cognimat.golden.rounding import Rounder, quotient, round_off, square_root
from cognimat.golden.rules import Rules
from cognimat.spec.situational.design import SLACK, RulesDesign
from cognimat.spec.state import State


class Bracket(NamedTuple):
    """Each loop runs along one column of all the rules, so that it can be vectorised."""

    columns: Numbers  #: The situations, by input and rule.
    resolution: Numbers
    reach: Numbers
    one: int
    blend: Rounder
    squares: Numbers  #: Of each rule's distance from the last situation.
    sides: Numbers  #: In how many coordinates each rule brackets it with the nearest.

    @classmethod
    def of(cls, design: RulesDesign, state: State) -> "Bracket":
        columns = state["rule.situation"].T.copy()
        state["rule.situation"] = columns.T
        return cls(
            columns,
            state["resolution"],
            state["reach"].reshape(1),
            1 << design.certainty.fraction,
            Rounder.of(design.blend),
            columns[0].copy(),
            np.zeros(design.capacity, np.int64),
        )

    def reindex(self, rules: Rules) -> None:
        """It keeps nothing beside the state."""

    def consult(self, rules: Rules, x: Numbers, result: Numbers) -> None:
        squares, sides = self.squares[: rules.used[0]], self.sides[: rules.used[0]]
        outputs = len(rules.blended)
        rules.heard[0], result[outputs] = 0, 1
        if not len(squares):
            return
        for r in range(len(squares)):
            squares[r] = sides[r] = 0
        for d in range(len(self.columns)):
            column, at = self.columns[d][: len(squares)], x[d]
            result[outputs + 1] = max(result[outputs + 1], _is_beyond(column, at))
            for r in range(len(column)):
                squares[r] += (column[r] - at) * (column[r] - at)
        first = _nearest(squares, sides)
        near = square_root(squares[first])
        if near > self.reach[0]:
            return

        for d in range(len(self.columns)):
            column, at, side = self.columns[d], x[d], self.columns[d, first] - x[d]
            for r in range(len(sides)):
                sides[r] += (column[r] - at) * side <= 0
        second = _nearest(squares, sides)  # `first` itself, if no rule is on another side
        both = near + square_root(squares[second])
        share = quotient(near * self.one, both) if both else both  # ρ
        for j in range(outputs):
            result[j] = y = rules.decision[first, j]
            if rules.blended[j]:
                result[j] += round_off((rules.decision[second, j] - y) * share, self.blend, 0, 0)
        result[outputs], result[outputs + 2], result[outputs + 3] = 0, first, second
        rules.names[0], rules.names[1], rules.heard[0] = first, second, 1 + (first != second)
        rules.weights[0], rules.weights[1] = self.one - share, share

    def locate(self, rules: Rules, x: Numbers) -> tuple[int, bool]:
        for r in range(min(rules.used[0], len(self.squares))):
            near = True
            for d in range(len(self.resolution)):
                near &= abs(self.columns[d, r] - x[d]) <= self.resolution[d]
            if near:
                return r, False
        return -1, False

    def enter(self, slot: int, x: Numbers) -> None:
        for d in range(len(self.resolution)):
            self.columns[d, slot] = x[d]


@inline
def _is_beyond(column: Numbers, x: Number) -> bool:
    below = above = False
    for r in range(len(column)):
        below, above = below | (column[r] - x < SLACK), above | (x - column[r] < SLACK)
        if below and above:
            return False
    return True


@inline
def _nearest(squares: Numbers, sides: Numbers) -> int:
    """The first of the nearest, among the rules with the most `sides`."""
    most, far = 0, squares[0]
    for r in range(len(sides)):
        most, far = max(most, sides[r]), max(far, squares[r])
    least = far
    for r in range(len(sides)):
        least = min(least, squares[r] if sides[r] == most else far)
    for r in range(len(sides)):
        if squares[r] == least and sides[r] == most:
            return r
    return 0
