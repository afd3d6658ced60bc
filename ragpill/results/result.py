"""One verdict, together with what it is about."""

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
        and before.gold_sources == now.gold_sources  # which any check's cause rests on
    }
