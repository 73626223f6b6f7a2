"""The keys for speed in hardware: a pipelined learner, and a chip full of them."""

from typing import Annotated

from pydantic import Field

from cognimat.spec.schema import MAX_MEMBERS, Hardware, flatten
from cognimat.spec.section import OneOrMore, Section


class LearnerHardware(Hardware):
    pipelined: bool | None = None


_ONE_EACH = Field(min_length=1, max_length=MAX_MEMBERS)
_Rates = Annotated[list[Annotated[float, Field(ge=0, le=16)]], OneOrMore, _ONE_EACH]
_Shares = Annotated[list[Annotated[float, Field(ge=0, le=1)]], OneOrMore, _ONE_EACH]


class Varied(Section):
    """Each list has an entry for each learner, and stands over the key of the same name."""

    alpha: _Rates | None = None
    lambda_: _Shares | None = Field(default=None, alias="lambda")


class Population(Section):
    size: int = Field(ge=2, le=MAX_MEMBERS)
    critic: Varied | None = None
    actor: Varied | None = None

    def varied(self) -> dict[str, list[float]]:
        """By dotted key, such as ``critic.alpha``."""
        return flatten(self.model_dump(by_alias=True, exclude_none=True, exclude={"size"}))

    def settings(self, learner: int) -> dict[str, float]:
        return {key: values[learner] for key, values in self.varied().items()}
