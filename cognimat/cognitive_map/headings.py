"""A log may have other columns, and a map other concepts. Neither may hide a slip of the pen."""

import logging
import re
import unicodedata
from collections.abc import Iterable, Sequence

from cognimat.errors import InputError
from cognimat.spec.table import plain

log = logging.getLogger(__name__)

_UNIT = re.compile(r"\([^()]*\)|\[[^\[\]]*\]")
#: Outside these lengths, one letter makes another word, or the name is a sentence.
_MISSPELT_LETTERS = range(6, 100)
_SHOWN = 8


def check_headings(unused: Sequence[str], unmeasured: Sequence[str]) -> None:
    """`unmeasured` are the concepts that have no column, and of which the spec says nothing."""
    if not (unused and unmeasured):
        return
    headings = {form: heading for heading in unused for form in _near_forms(heading)}
    for name in unmeasured:
        for form in sorted(_near_forms(name) & headings.keys()):
            raise InputError(
                f"has a column {headings[form]!r:.60}, and none for the concept {name!r:.60}; "
                "correct the heading, give the concept its `column`, or set its `measured` to "
                "false",
                key="task.csv",
            )
    log.warning(
        "Not measured, for lack of a column: %s. The log's other columns are: %s.",
        _listed(unmeasured),
        _listed(unused),
    )


def _near_forms(name: str) -> set[str]:
    """Two names share one if they differ only by a letter, a swap, accents, signs or a unit."""
    bare = unicodedata.normalize("NFKD", plain(_UNIT.sub("", name)))
    word = "".join(filter(str.isalnum, bare))
    places = range(len(word)) if len(word) in _MISSPELT_LETTERS else ()
    return {word, *(word[:n] + word[n + 1 :] for n in places if word[n].isalpha())} - {""}


def _listed(names: Iterable[str]) -> str:
    shown = [f"{name!r:.60}" for name in names]
    return ", ".join(shown[:_SHOWN]) + f" and {len(shown) - _SHOWN:,} more" * (len(shown) > _SHOWN)
