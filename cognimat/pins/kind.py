"""What ``[io]`` changes in any kind: it is checked, and its test plant is the task."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from typing import TYPE_CHECKING, Any

from cognimat.errors import InputError
from cognimat.kinds import PER_STEP, Kind
from cognimat.spec.schema import Spec
from cognimat.spec.state import State
from cognimat.spec.task import SCORE_SEED

if TYPE_CHECKING:
    from cognimat.golden.cog import Backend
    from cognimat.tasks.session import Session

#: A candidate of a search is tried for this share of the score's steps.
_TRIAL_SHARE = 0.1


def _tested(spec: Spec) -> bool:
    return bool(spec.io and spec.io.test_plant)


def _session(spec: Spec, cog: "Backend") -> "Session":
    from cognimat.pins.design import design_of
    from cognimat.tasks.rig import RigSession

    return RigSession(cog, design_of(spec))


def _score_steps(spec: Spec) -> int:
    assert spec.io
    assert spec.io.test_plant
    return spec.io.test_plant.score_steps


def _reward_per_step(spec: Spec, model: "Backend", *, explore: bool) -> float:
    """Every seed is scored on the same set points."""
    model.switch(learn=False, explore=explore)
    steps = _score_steps(spec)
    return (
        _session(spec.model_copy(update={"seed": SCORE_SEED}), model).advance(steps).rewards / steps
    )


def fitness(spec: Spec, model: "Backend") -> Callable[[], tuple[float, int]]:
    """It tries `model` from rest, on set points that the score does not use."""
    session, steps = _session(spec, model), max(1, int(_TRIAL_SHARE * _score_steps(spec)))
    at_rest = session.save()

    def trial() -> tuple[float, int]:
        session.restore(at_rest)
        return session.advance(steps).rewards / steps, steps

    return trial


def _check(spec: Spec) -> None:
    from cognimat.boards.catalogue import find_board
    from cognimat.boards.connectors import check_pins
    from cognimat.pins.design import design_of

    assert spec.io
    if spec.hardware.has_plant:
        raise InputError(
            "[io] takes its samples from the pins; leave this key out", key="hardware.source"
        )
    check_pins(spec.io, find_board(spec.hardware.board))
    if spec.io.test_plant and not spec.io.encoder:
        raise InputError(
            "the motor needs an encoder; add an [io.encoder.NAME]", key="io.test_plant"
        )
    design_of(spec)


if TYPE_CHECKING:
    _Base = Any
else:
    _Base = Kind


class OnPins(_Base):  # type: ignore[misc]
    """`find_kind` puts this before each kind's own class."""

    def resolve(self, spec: Spec) -> Any:
        spec = super().resolve(spec)
        if spec.io:
            spec = spec.changed({"io": spec.io.model_dump(exclude_none=True)})
            own = getattr(getattr(spec, "task", None), "source", super().has_task(spec))
            if _tested(spec) and own:
                raise InputError(
                    "[task] is something to learn from too; keep one", key="io.test_plant"
                )
            _check(spec)
        return spec

    def has_task(self, spec: Spec) -> bool:
        return _tested(spec) or super().has_task(spec)

    def session(self, spec: Spec, cog: "Backend") -> AbstractContextManager["Session"]:
        return nullcontext(_session(spec, cog)) if _tested(spec) else super().session(spec, cog)

    def score(self, spec: Spec, state: State, *, fixed: bool, quick: bool = False) -> Any:
        if not _tested(spec):
            return super().score(spec, state, fixed=fixed, quick=quick)
        model = self.holding(spec, state, fixed=fixed)
        return _reward_per_step(spec, model, explore=spec.scored_exploring)

    def baseline(self, spec: Spec) -> Any:
        if not _tested(spec):
            return super().baseline(spec)
        return _reward_per_step(spec, self.model(spec, fixed=True), explore=True)

    def fitness(self, spec: Spec, model: "Backend") -> Any:
        return nullcontext(fitness(spec, model)) if _tested(spec) else super().fitness(spec, model)

    def advice_for(self, spec: Spec, state: State) -> Any:
        """A signal that is fed twice, once close up, is meant to leave that input's range."""
        inputs = spec.io.inputs if spec.io and isinstance(spec.io.inputs, list) else []
        if len(set(inputs)) < len(inputs):
            state = {name: codes * (name != "clipped") for name, codes in state.items()}
        return super().advice_for(spec, state)

    def curve_of(self, spec: Spec) -> Any:
        return PER_STEP if _tested(spec) else super().curve_of(spec)

    def facts(self, spec: Spec) -> Any:
        if not spec.io:
            return super().facts(spec)
        pins = {"Pins": ", ".join(f"{key} on {place}" for key, place, _ in spec.io.pins())}
        return super().facts(spec) | pins | ({"Task": "the test motor"} if _tested(spec) else {})
