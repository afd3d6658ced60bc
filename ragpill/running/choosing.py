"""Chooses the cases of a filtered run."""

from collections.abc import Collection

from ragpill.errors import UsageError
from ragpill.reading.characters import fold
from ragpill.results.records import Choice, PlannedCase


def chosen_ids(cases: list[PlannedCase], choice: Choice, failed: Collection[str] | None) -> set[str]:
    """The ids of the cases that `choice` selects. `failed` has those that failed in the run that it names."""
    if choice.limit is not None and (type(choice.limit) is not int or choice.limit < 1):
        raise UsageError("the limit must be a whole number of 1 or more.")
    if choice.texts:
        labels = {case.case_id: fold(case.label()) for case in cases}
        matching: set[str] = set()
        for text in choice.texts:
            sought = fold(text)
            found = {text} if text in labels else {key for key, label in labels.items() if sought in label}
            if not found:
                raise UsageError(f"no case has {text!r} in its question, or as its id.")
            matching |= found
        cases = [case for case in cases if case.case_id in matching]
    if failed is not None:
        cases = [case for case in cases if case.case_id in failed]
        if not cases:
            raise UsageError(f"none of these cases failed in run {choice.failed_in}.")
    return {case.case_id for case in cases[: choice.limit]}
