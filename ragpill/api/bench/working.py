"""Loads and grades the sheet with its unsaved edits: all of it, or a part on which to try one more edit."""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping

from ragpill.api.bench.draft import Change, RowKey
from ragpill.api.bench.editing import Rows
from ragpill.api.bench.grader import Grader, Question, rows_of
from ragpill.api.bench.sheet import global_keys
from ragpill.errors import UsageError
from ragpill.results.summary import worst_outcome


class Working:
    """The edited sheet's questions. With `only`, just those rows are loaded.

    Nothing is graded until `Grader.complete` is called.
    """

    def __init__(self, rows: Rows, grader: Grader, only: Collection[RowKey] | None = None) -> None:
        self.rows, self._grader, sheet = rows, grader, rows.sheet
        is_as_read = only is None and not rows.changes and not sheet.loaded.problems
        loaded = sheet.loaded if is_as_read else sheet.with_changes(rows.changes, only)
        self.problems, self.warnings = loaded.problems, loaded.warnings
        self.plan = grader.plan(loaded.dataset) if loaded.dataset.cases else None
        self.questions = grader.questions(self.plan) if self.plan else {}
        self._case_rows = dict(zip(self.questions, loaded.case_rows, strict=True))
        self._global_keys = global_keys(loaded)
        self.problems += self.plan.unfit_references() if self.plan and grader.judge.model_name else []

    def question(self, case_id: str) -> Question:
        if case_id not in self.questions:
            raise UsageError("This question is no longer in the sheet.")
        return self.questions[case_id]

    def keys_of(self, case_id: str | None) -> list[RowKey]:
        return [(row.tab.table.tab, row.number) for row in self._case_rows.get(case_id or "", ())]

    def case_with(self, key: RowKey) -> str | None:
        return next((case_id for case_id in self.questions if key in self.keys_of(case_id)), None)

    def trying(self, step: Iterable[Change], questions: Iterable[Question]) -> "Working":
        """These questions, with their earlier turns, as they would be after one more step."""
        added: Mapping[RowKey, Change] = {change.key: change for change in step}
        turns = {turn.case.case_id for question in questions for turn in (*question.earlier, question)}
        only = {*self._global_keys, *added, *(key for case_id in turns for key in self.keys_of(case_id))}
        rows = Rows(self.rows.sheet, {**self.rows.changes, **added}, self.rows.registry)
        return Working(rows, self._grader, only)

    def messages_on(self, key: RowKey, known: "Working") -> list[str]:
        """The messages of the problems on this row, and of any other problem that `known` does not have."""
        row_of = self.rows.sheet.row_of
        return [p.message for p in self.problems if row_of(p) == key or p not in known.problems]

    def outcomes_of(self, key: RowKey, question: Question) -> list[str | None]:
        """The row's outcome on each answer, or `None` where it does not apply or has no verdict yet."""
        plan = self.plan
        ids = {check.check_id for check in question.case.checks if plan and key in rows_of(plan, check)}
        own = ([v for v in attempt.verdicts if v.check_id in ids] for attempt in question.attempts)
        return [worst_outcome(verdicts) if verdicts else None for verdicts in own]

    def effect_of(self, step: list[Change], questions: list[Question]) -> dict[str, int]:
        """Counts these questions' answers by the outcome of the step's row, and by how that has changed."""
        after, key = self.trying(step, questions), step[0].key
        pairs = [(q, after.questions[q.case.case_id]) for q in questions if q.case.case_id in after.questions]
        self._grader.complete([now for _, now in pairs])
        counts: Counter[str] = Counter()
        for before, now in pairs:
            outcomes = zip(self.outcomes_of(key, before), after.outcomes_of(key, now), strict=True)
            for attempt, (was, becomes) in zip(now.attempts, outcomes, strict=True):
                if attempt.stored.reply:
                    counts["answers"] += 1
                    counts[becomes or "waiting"] += 1
                    fails, failed = becomes in ("failed", "error"), was in ("failed", "error")
                    counts["newly_failing"] += fails and not failed
                    counts["no_longer_failing"] += bool(becomes) and failed and not fails
        return dict(counts)
