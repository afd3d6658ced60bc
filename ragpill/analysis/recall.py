"""Computes recall against k from the sources that one run retrieved."""

from collections.abc import Iterator
from statistics import fmean
from typing import TYPE_CHECKING, NamedTuple

from ragpill.results.run_results import RunResults

if TYPE_CHECKING:
    from ragpill.evaluators.ranking import RankedDocuments

MOST_K = 100
_FEWEST_TO_DOUBT_NAMES = 3


class RecallCurve(NamedTuple):
    recall: dict[int, float]  # The mean recall at each k.
    answers: int
    left_out: int  # Answers that have gold sources, but whose retrieved sources have no known names.


def _rankings(run: RunResults) -> Iterator["RankedDocuments | None"]:
    """The ranking of each answer that has gold sources, or `None` where its own sources are not known."""
    if not (cases := [case for case in run.planned.values() if case.gold_sources]):
        return
    # Importing the evaluators takes a second, which a report of a run without gold sources is spared.
    from ragpill.evaluators.ranking import RankedDocuments

    for case in cases:
        for attempt in range(case.repeat):
            if reply := run.replies.get((case.case_id, attempt)):
                evidence = reply.evidence
                if reply.error or not evidence or evidence.sources_error or evidence.recorded_sources is None:
                    yield None
                else:
                    ranked = RankedDocuments.of(case.gold_sources, evidence.recorded_sources)
                    yield None if ranked.has_nameless else ranked


def recall_curve(run: RunResults) -> RecallCurve | None:
    """The mean of `Recall` at each k, up to the largest number of documents that any answer had."""
    rankings = list(_rankings(run))
    if not (known := list(filter(None, rankings))):
        return None
    deepest = min(MOST_K, max(1, *(len(ranked.documents) for ranked in known)))
    recall = {k: fmean(ranked.top(k).recall() for ranked in known) for k in range(1, deepest + 1)}
    return RecallCurve(recall, len(known), len(rankings) - len(known))


def names_that_never_meet(run: RunResults) -> tuple[str, str] | None:
    """Gives an example of a gold name and of a retrieved name, if no gold source was ever retrieved.

    In that case the sheet probably spells the names differently from the app.
    """
    misses = []
    for ranked in filter(None, _rankings(run)):
        if ranked.gold_ranks:
            return None
        misses += [(ranked.gold[0], str(ranked.documents[0].name))] if ranked.documents else []
    return misses[0] if len(misses) >= _FEWEST_TO_DOUBT_NAMES else None
