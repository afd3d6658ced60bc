"""Asks the cases that newly fail again, until each passes or its tries are used up."""

from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass
from functools import partial

from msgspec.structs import replace

from ragpill.base.metadata import read_case_metadata
from ragpill.results.records import APP_CHECK, RunRecord, Try, Verdict
from ragpill.results.run_results import RunResults
from ragpill.results.summary import attempt_outcome
from ragpill.results.tries import by_number, has_passed
from ragpill.running.asking import Asker
from ragpill.running.grading import grade
from ragpill.running.plan import Item
from ragpill.running.workers import Job

_ANSWERED = Verdict("passed", True, "the app answered", check_id=APP_CHECK.check_id)
_ANOTHER_TURN_FAILED = {"outcome": "failed", "value": False, "reason": "another turn of this try failed"}


@dataclass(kw_only=True)
class Confirming:
    """Tries that the run already holds, from before a resume, are not made again."""

    asker: Asker
    run: RunResults
    record: Callable[[list[RunRecord]], None]
    doubts: Mapping[str, Collection[str]]  # for each case, the ids of the checks that it must pass

    def jobs(self) -> Iterator[Job]:
        for turns in self.asker.plan.conversations():
            if doubted := [item for item in turns if self._is_in_doubt(item)]:
                yield partial(self._confirm, turns, doubted)

    def _is_in_doubt(self, item: Item) -> bool:
        if item.record.case_id not in self.doubts:
            return False
        own = read_case_metadata(item.case.metadata)
        if own and (own.repeat is not None or own.threshold is not None):
            return False  # its author has said how often it must pass
        # A column evaluator cannot check one answer alone.
        return not any(verdict.outcome != "passed" for verdict in self._of_columns(item))

    def _of_columns(self, item: Item) -> list[Verdict]:
        wanted = self.doubts[item.record.case_id]
        verdicts = self.run.verdicts_of(item.record)
        return [v for v in verdicts if v.check_id in item.column_checks and v.check_id in wanted]

    async def _confirm(self, turns: list[Item], doubted: list[Item]) -> None:
        for number in range(self.run.start.confirm):
            while undecided := [item for item in doubted if self._outcome(item, number) is None]:
                await self._ask(turns, undecided, number)
            doubted = [item for item in doubted if not self._outcome(item, number)]

    def _answers(self, item: Item, number: int) -> list[Try]:
        checked = (each for each in self.run.tries.get(item.record.case_id, ()) if each.verdicts)
        return by_number(checked).get(number, [])

    def _outcome(self, item: Item, number: int) -> bool | None:
        return has_passed(item.record, self._answers(item, number), self.doubts[item.record.case_id])

    async def _ask(self, turns: list[Item], undecided: list[Item], number: int) -> None:
        """One pass through the whole conversation. It counts only if no turn that should pass fails."""
        talk, asked, has_broken = await self.asker.new_conversation(), [], False
        for item in turns:
            is_counted = any(item is each for each in undecided)
            ctx, _ = await self.asker.answer(item, len(self._answers(item, number)), talk)
            asked.append(found := Try(number, ctx.reply, []))
            if (
                is_counted
                or item.record.case_id in self.doubts
                or self.run.case_outcome(item.record) == "passed"
            ):
                grading = await grade(self._with_doubted_checks(item), ctx, self.asker.executor)
                has_broken |= attempt_outcome(grading.verdicts) == "failed"
                found.judge_usage = grading.judge_usage
                found.verdicts = (
                    ([*grading.verdicts, *self._of_columns(item)] or [_ANSWERED]) if is_counted else []
                )
            self.asker.note_turn(talk, item, ctx.reply)
        for found in asked if has_broken else ():
            if attempt_outcome(found.verdicts) == "passed":
                found.verdicts = [replace(verdict, **_ANOTHER_TURN_FAILED) for verdict in found.verdicts]
        self.asker.stop.raise_if_wanted()  # a check that Ctrl-C cut short has not failed
        self.record([*asked])

    def _with_doubted_checks(self, item: Item) -> Item:
        """The other checks cannot change the gate, and may cost calls to the judge."""
        wanted = self.doubts.get(item.record.case_id, {check.check_id for check in item.record.checks})
        pairs = [
            (c, e) for c, e in zip(item.record.checks, item.evaluators, strict=True) if c.check_id in wanted
        ]
        record = replace(item.record, checks=[check for check, _ in pairs])
        return Item(item.case, record, [evaluator for _, evaluator in pairs], item.column_checks)
