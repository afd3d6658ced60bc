"""One verdict, together with what it is about."""

from difflib import SequenceMatcher

import msgspec

from ragpill.results.records import APP_CHECK, Check, Grading, PlannedCase, Reply, Verdict


class Result(msgspec.Struct, gc=False):
    """One verdict, with the case, check and reply that it is about."""

    case: PlannedCase
    check: Check
    reply: Reply
    verdict: Verdict

    @property
    def answer(self) -> str:
        return self.reply.shown_answer

    @property
    def metric(self) -> str:
        return self.verdict.name or self.check.test_type


def results_of(case: PlannedCase, reply: Reply, grading: Grading) -> list[Result]:
    checks = {check.check_id: check for check in case.checks}
    return [
        Result(case, checks.get(verdict.check_id, APP_CHECK), reply, verdict) for verdict in grading.verdicts
    ]


def unchanged_checks(before: PlannedCase, now: PlannedCase) -> set[str]:
    """The ids of the checks whose earlier verdicts on an answer still stand."""
    meant = {check.check_id: (check.version, check.attributes) for check in before.checks}
    return {
        check.check_id
        for check in now.checks
        if meant.get(check.check_id) == (check.version, check.attributes)
        and before.reference == now.reference
        and before.gold_sources == now.gold_sources  # any check's cause depends on these
    }


def edited_from(gone: list[Check], come: list[Check]) -> dict[str, str]:
    """Finds which of a case's new checks look like edits of its removed ones. Maps each new id to the old."""
    candidates = []
    for now in come[:50]:
        for before in gone[:50]:
            is_same_kind, is_same_text = before.test_type == now.test_type, before.check == now.check != ""
            if before.is_global == now.is_global and (is_same_kind or is_same_text):
                is_only_one = len(gone) == len(come) == 1
                likeness = (
                    1 if is_only_one else SequenceMatcher(None, before.check[:200], now.check[:200]).ratio()
                )
                candidates.append((-likeness, now.check_id, before.check_id))
    earlier: dict[str, str] = {}
    for _, new_id, old_id in sorted(candidates):
        if new_id not in earlier and old_id not in earlier.values():
            earlier[new_id] = old_id
    return earlier
