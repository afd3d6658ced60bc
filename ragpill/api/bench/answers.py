"""Finds the stored answers to a sheet's questions, and the run to take them from."""

from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from ragpill.results.records import PlannedCase, Reply, Verdict
from ragpill.results.returned import Paths
from ragpill.results.run_results import RunResults, unchanged_checks
from ragpill.results.stored_runs import stored_runs
from ragpill.running.tasks.stored import StoredAnswers


class Stored(NamedTuple):
    """One attempt's reply, with the verdicts of the checks that have not changed since."""

    run: RunResults
    attempt: int
    reply: Reply | None
    standing: list[Verdict]


class RunAnswers:
    """Looks up one run's answers to the cases of a sheet that may have been edited since."""

    def __init__(self, run: RunResults) -> None:
        self.run = run

    @cached_property
    def _by_question(self) -> StoredAnswers:
        return StoredAnswers.of_run(self.run)

    def of(self, case: PlannedCase) -> list[Stored]:
        """The case's stored attempts, or an empty list if the run has no answer to it."""
        run, before = self.run, self.run.planned.get(case.case_id)
        if before and before.asked == case.asked:
            unchanged, found = unchanged_checks(before, case), []
            for attempt in range(before.repeat):
                grading = run.gradings.get((case.case_id, attempt))
                standing = [v for v in grading.verdicts if v.check_id in unchanged] if grading else []
                found.append(Stored(run, attempt, run.replies.get((case.case_id, attempt)), standing))
            return found if any(stored.reply for stored in found) else []
        # The case's id may have changed, as when it got a case_id. Look it up by its question, as `ragpill
        # run --answers` does.
        answers = self._by_question
        return [
            Stored(run, n, answers.reply(case, n, Paths()), answers.standing_verdicts(case, n))
            for n in range(answers.count(case))
        ]


def latest_run_of(sheet: str) -> Path | None:
    """The file of the sheet's newest run. A finished run of the whole sheet is preferred to any other."""

    def is_this(other: str) -> bool:
        return other == sheet or Path(other).resolve() == Path(sheet).resolve()

    runs = [run for run in stored_runs() if any(map(is_this, run.start.sheets))]
    whole = [r for r in runs if r.is_finished and not (r.start.only_some_cases or r.start.only_tags)]
    return next((run.path for run in (*whole, *runs)), None)
