"""What the app spent on a run's answers."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Self

from ragpill.results.answers import Usage
from ragpill.results.records import Reply


def cost_of(reply: Reply) -> float | None:
    return reply.evidence.usage.cost if reply.evidence and reply.evidence.usage else None


def tokens_of(reply: Reply) -> int | None:
    usage = reply.evidence and reply.evidence.usage
    return usage.total_tokens if usage and not usage.has_no_count else None


@dataclass
class Spending:
    """The tokens and cost of some replies. A failed call counts only if it left a record of its tokens."""

    usage: Usage = field(default_factory=Usage)
    known_cost: float = 0
    answers: int = 0
    unpriced: list[Reply] = field(default_factory=list)

    @classmethod
    def of(cls, replies: Iterable[Reply]) -> Self:
        total = cls()
        for reply in replies:
            usage = reply.evidence and reply.evidence.usage
            if usage:
                total.usage.add(usage)
            if usage or not reply.error:
                total.answers += 1
                total.unpriced += [reply] if cost_of(reply) is None else []
        total.known_cost = total.usage.cost or 0
        if total.unpriced:
            total.usage.cost = None
        return total

    @property
    def cost_of_1000(self) -> float | None:
        """What 1,000 answers would cost at this average."""
        return None if self.usage.cost is None else 1000 * self.usage.cost / self.answers
