"""What the rules make of an answer and one reference."""

from typing import NamedTuple

from ragpill.evaluators.built_in import quoted
from ragpill.reading.stance import stance_on
from ragpill.reading.views import Span


class Match(NamedTuple):
    """The better of two matches sorts last. Where it is not `is_sure`, a judge decides if there is one."""

    holds: bool
    is_sure: bool
    reason: str
    is_close: bool = False  # it does not hold, though the answer has a part of the reference

    @property
    def rank(self) -> tuple[bool, bool, bool]:
        return self.holds, self.is_sure == self.holds, self.is_close


def asserted(text: str, places: list[Span], *, is_sure: bool = True, how: str = "") -> Match:
    """A match if the text stands by at least one of these mentions of the reference."""
    stances = [stance_on(text, *place) for place in places[:50]]
    found = quoted(text[slice(*places[stances.index(None) if None in stances else 0])])
    if None in stances:
        return Match(True, is_sure and "denied" not in stances, f"found {found}{how}")
    return Match(False, False, f"the answer has {found}, but it is {stances[0]}")
