"""Decides whether a case passed when the gate asked it again."""

from collections import defaultdict
from collections.abc import Collection, Iterable

from ragpill.results.records import PlannedCase, Try, Verdict
from ragpill.results.summary import case_outcome

_A_PASS = [Verdict("passed", True, "")]


def by_number(tries: Iterable[Try]) -> dict[int, list[Try]]:
    grouped = defaultdict(list)
    for each in tries:
        grouped[each.number].append(each)
    return grouped


def has_passed(case: PlannedCase, answers: Collection[Try], check_ids: Collection[str]) -> bool | None:
    """Whether one try meets the case's threshold on these checks, or `None` while that is still open.

    With no checks to go by, an answer passes if the app gave it without an error.
    """
    attempts = [_verdicts(answer, check_ids) for answer in answers]
    missing = case.repeat - len(attempts)
    best, worst = (
        case_outcome([*attempts, *[rest] * missing], case.repeat, case.threshold) == "passed"
        for rest in (_A_PASS, [Verdict("failed", False, "")])
    )
    return best if best == worst else None


def _verdicts(answer: Try, check_ids: Collection[str]) -> list[Verdict]:
    found = [verdict for verdict in answer.verdicts if verdict.check_id in check_ids]
    has_all = {v.check_id for v in found if not v.lacks_record} >= set(check_ids)
    if answer.reply.error or not has_all:
        return [Verdict("failed", False, "")]
    return found if check_ids else _A_PASS


def passing_try(case: PlannedCase, tries: Iterable[Try], check_ids: Collection[str]) -> int | None:
    """The number of the first try that passed."""
    numbered = by_number(tries).items()
    return next((number for number, answers in numbered if has_passed(case, answers, check_ids)), None)
