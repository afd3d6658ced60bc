"""Grades stored answers against the edited sheet, with the same `grade` function that a run uses."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import chain
from typing import Any

from msgspec.structs import replace
from pydantic_evals import Dataset

from ragpill.api.bench.answers import RunAnswers, Stored
from ragpill.base.context import Context, History
from ragpill.common.loops import run_here
from ragpill.common.plain import digest, to_text
from ragpill.errors import UsageError
from ragpill.evaluators.any_of import leaves
from ragpill.evaluators.judged import JudgedCheck
from ragpill.judge import Judge, JudgeSettings, current_judge, judging
from ragpill.results.documents import without_documents
from ragpill.results.records import Check, PlannedCase, Verdict
from ragpill.results.run_results import RunResults
from ragpill.results.summary import case_outcome
from ragpill.running.executors.local import LocalExecutor
from ragpill.running.grading import grade
from ragpill.running.plan import Item, Plan, keep_secrets_of
from ragpill.running.run_options import with_settings
from ragpill.running.stopping import Stop
from ragpill.running.workers import work_through

NEEDS_JUDGE = "The judge has not been asked about this yet."
NEEDS_RUN = "This check compares all answers with each other, so only a whole run can decide it."
# The most verdicts to remember. Each keystroke in a `*` row adds one for every answer.
_MOST_KNOWN = 200_000
_PASSED = Verdict("passed", True, "")


class _NotAsked(BaseException):
    """Stops a check that needs the judge.

    It is not an `Exception`, because a check might catch that and give a verdict without the judge.
    """


class _HeldJudge(Judge):
    """Stands in for the judge until the expert clicks "Ask the judge", so that typing costs nothing."""

    def require(self) -> None:
        raise _NotAsked(NEEDS_JUDGE)


@dataclass(slots=True)
class Attempt:
    stored: Stored
    verdicts: list[Verdict]
    # Why a check has no verdict yet, by the check's id.
    waiting: dict[str, str] = field(default_factory=dict)


@dataclass(slots=True)
class Question:
    item: Item
    attempts: list[Attempt]
    earlier: tuple["Question", ...] = ()  # The turns before it in its conversation.

    @property
    def case(self) -> PlannedCase:
        return self.item.record

    @property
    def outcome(self) -> str:
        """The case's outcome as in a run, or `unanswered`, or `waiting` if it depends on missing verdicts."""
        if not self.attempts:
            return "unanswered"
        is_whole = all(attempt.stored.reply and not attempt.waiting for attempt in self.attempts)
        at_best = [
            a.verdicts if a.stored.reply and not a.waiting else [*a.verdicts, _PASSED] for a in self.attempts
        ]
        outcome = case_outcome(at_best, len(at_best), self.case.threshold)
        return outcome if is_whole or outcome == "failed" else "waiting"

    @property
    def judged_checks(self) -> set[str]:
        pairs = zip(self.item.evaluators, self.case.checks, strict=True)
        return {c.check_id for e, c in pairs if any(isinstance(leaf, JudgedCheck) for leaf in leaves(e))}

    def history(self, attempt: int) -> History:
        history: History = []
        for turn in self.earlier:
            reply = turn.attempts[attempt].stored.reply if attempt < len(turn.attempts) else None
            said = to_text(without_documents(reply.output)[0]) if reply else ""
            history += {"role": "user", "content": turn.case.question}, {"role": "assistant", "content": said}
        return history


class Grader:
    """Gives each check a verdict on the stored answers.

    A check that has not changed keeps its verdict from the run. Any other is graded once for each answer.
    """

    def __init__(self, run: RunResults | None) -> None:
        self.run = run
        # A question's answer comes from the first of these that has one.
        self.sources = [RunAnswers(run)] if run else []
        self.judge = Judge(JudgeSettings())
        self._held = _HeldJudge(self.judge.settings, cache=False)
        self._options = with_settings({})
        # The verdicts that were graded here. `None` means that the judge is needed.
        self._known: dict[tuple[object, ...], list[Verdict] | None] = {}
        self._paid_for: set[tuple[object, ...]] = set()

    @property
    def lacks_the_runs_judge(self) -> bool:
        return bool(self.run and self.run.start.judge_model and not self.judge.model_name)

    def plan(self, dataset: Dataset[Any, Any, Any]) -> Plan:
        return Plan(dataset, self.judge, threshold=self.run.start.threshold if self.run else 1)

    def questions(self, plan: Plan) -> dict[str, Question]:
        """The plan's questions, with the run's verdicts that still apply. `complete` adds the others."""
        questions = {}
        for item in plan.items:
            if plan.uses_judge and self.lacks_the_runs_judge:
                self._keep_judged_versions(item)
            found = next(filter(None, (source.of(item.record) for source in self.sources)), [])
            questions[item.record.case_id] = Question(item, [Attempt(s, s.standing) for s in found])
        for turns in plan.conversations():
            for at, item in enumerate(turns[1:], 1):
                earlier = tuple(questions[turn.record.case_id] for turn in turns[:at])
                questions[item.record.case_id].earlier = earlier
        return questions

    def _keep_judged_versions(self, item: Item) -> None:
        """Keeps the run's judge verdicts valid when no judge is set up, so that reading them needs no key."""
        before = self.run.planned.get(item.record.case_id) if self.run else None
        versions = {check.check_id: check.version for check in before.checks} if before else {}
        judged = Question(item, []).judged_checks
        for check in item.record.checks:
            if check.check_id in judged:
                check.version = versions.get(check.check_id, check.version)

    def complete(self, questions: Collection[Question], *, ask_judge: bool = False) -> None:
        """Grades the checks that have no verdict yet. Only with `ask_judge` is the judge called."""
        if ask_judge:
            self.judge.require()
        if len(self._known) > _MOST_KNOWN:
            self._known = {key: self._known[key] for key in self._paid_for}
        jobs = [
            (question, attempt, missing)
            for question in questions
            for attempt in question.attempts
            if (missing := self._fill(question, attempt, ask_judge))
        ]
        if jobs:
            self._prepare(jobs)
            self._grade_all(jobs, self.judge if ask_judge else self._held)
        for question, attempt, _ in jobs:
            self._fill(question, attempt, False)

    def _fill(self, question: Question, attempt: Attempt, ask_judge: bool) -> list[int]:
        """Gives the attempt the verdicts that are known, and returns the places of the other checks."""
        stored, checks = attempt.stored, question.case.checks
        standing = {verdict.check_id for verdict in stored.standing}
        if stored.reply is None or len(standing) == len(checks):
            return []
        attempt.verdicts, attempt.waiting, missing = [], {}, []
        for at, check in enumerate(checks):
            if check.check_id in standing:
                attempt.verdicts += [v for v in stored.standing if v.check_id == check.check_id]
            elif check.check_id in question.item.column_checks:
                attempt.waiting[check.check_id] = NEEDS_RUN
            else:
                known = self._known.get(key := _verdict_key(question, stored, check))
                attempt.verdicts += known or ()
                if known is None:
                    attempt.waiting[check.check_id] = NEEDS_JUDGE
                is_open = not known or known[0].outcome == "error"
                if key not in self._known or (ask_judge and is_open):
                    missing.append(at)
        return missing

    def _prepare(self, jobs: Sequence[tuple[Question, Attempt, list[int]]]) -> None:
        """Prepares the evaluators. One that cannot work gets an error verdict, and the others still run."""
        faults: dict[int, str | None] = {}
        with judging(self.judge):
            for question, attempt, missing in jobs:
                for at in list(missing):
                    evaluator, check = question.item.evaluators[at], question.case.checks[at]
                    if id(evaluator) not in faults:
                        faults[id(evaluator)] = _fault_in(leaves(evaluator))
                    if fault := faults[id(evaluator)]:
                        verdict = Verdict("error", False, fault, check_id=check.check_id)
                        self._known[_verdict_key(question, attempt.stored, check)] = [verdict]
                        missing.remove(at)

    def _grade_all(self, jobs: Sequence[tuple[Question, Attempt, list[int]]], judge: Judge) -> None:
        stop = Stop()

        async def grade_all() -> None:
            with judging(judge), LocalExecutor(self._options, stop).opened() as executor:
                work = (partial(self._grade, executor, *job) for job in jobs if job[2])
                await work_through(work, self._options["concurrency"], stop)

        run_here(grade_all())
        if stop.is_wanted:
            raise KeyboardInterrupt if stop.is_interrupted or not stop.failure else stop.failure

    async def _grade(
        self, executor: LocalExecutor, question: Question, attempt: Attempt, missing: list[int]
    ) -> None:
        item, stored = question.item, attempt.stored
        assert stored.reply
        checks = [item.record.checks[at] for at in missing]
        part = Item(item.case, replace(item.record, checks=checks), [item.evaluators[at] for at in missing])
        ctx = Context.of(item.case, stored.reply, question.history(stored.attempt))
        grading = await grade(part, ctx, executor)
        for check in checks:
            own = [verdict for verdict in grading.verdicts if verdict.check_id == check.check_id]
            is_held = any(v.outcome == "error" and NEEDS_JUDGE in v.reason for v in own)
            self._known[_verdict_key(question, stored, check)] = None if is_held else own
            if current_judge() is self.judge:
                self._paid_for.add(_verdict_key(question, stored, check))


def _fault_in(evaluators: Sequence[Any]) -> str | None:
    try:
        for evaluator in evaluators:
            keep_secrets_of(getattr(evaluator, "inner", evaluator))
            # A missing judge is reported when the expert asks for it.
            if not isinstance(evaluator, JudgedCheck):
                evaluator.prepare()
    except UsageError as error:
        return str(error)
    return None


def _verdict_key(question: Question, stored: Stored, check: Check) -> tuple[object, ...]:
    """Everything that a verdict depends on, as the key under which it is remembered."""
    case = question.case
    rest = digest(
        case.asked, case.reference, case.gold_sources, case.attributes, check.attributes, check.tags
    )
    return stored.run.run_id, case.case_id, stored.attempt, check.check_id, check.is_global, rest


def rows_of(plan: Plan, check: Check) -> Iterator[tuple[str, int]]:
    """The tab and number of each row that a check is made of."""
    own = [] if check.member_rows or check.row is None else [(check.table, check.row)]
    return ((plan.tables[table].tab, row) for table, row in chain(check.member_rows, own))
