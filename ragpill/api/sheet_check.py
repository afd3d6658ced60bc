"""`check_testset`, which describes a sheet, finds its problems, and tries its rows on their own examples."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Unpack

from pydantic_evals import Case

from ragpill.base import BaseEvaluator
from ragpill.common.options import explaining
from ragpill.common.plain import counted
from ragpill.csv.formats.tables import TableSource
from ragpill.csv.formats.text_file import SEPARATORS
from ragpill.csv.header import Tab
from ragpill.csv.problems import Problem, SheetError
from ragpill.csv.rows import GLOBAL, Row
from ragpill.csv.sheet_options import SheetOptions
from ragpill.csv.testset import Loaded, load_sheets
from ragpill.errors import RagpillError, UsageError
from ragpill.evaluators import LLMJudge
from ragpill.evaluators.adapters.columns import ColumnFunction
from ragpill.evaluators.any_of import leaves
from ragpill.evaluators.built_in import quoted
from ragpill.evaluators.judged import JudgedCheck, RulesThenJudge
from ragpill.evaluators.pattern import Pattern
from ragpill.evaluators.registry import Factory
from ragpill.judge import Judge, JudgeSettings, judging
from ragpill.reading.characters import fold
from ragpill.results.records import is_gold_header
from ragpill.results.summary import worst_outcome
from ragpill.running.plan import Plan
from ragpill.running.run_options import with_settings
from ragpill.running.trying import try_out

_EXAMPLE_COLUMNS = ["good_answer", "bad_answer"]
_UNLIKE_TEXTS = ("x", "7", "Any other answer.")


@dataclass
class SheetReport:
    """What `check_testset` found. Print it to read it.

    Attributes:
        problems: What keeps the sheet from running.
        warnings: What is allowed, but is probably a mistake.
        sources: A line on each file or tab that was read.
        app_calls: How many times a run would call the app.
        judge_calls: The most requests that a run would send to the judge.
        wrong_examples: The good answers that their row did not pass, and the bad ones that it did not fail.
        untried_examples: The examples that could not be tried, each with the reason.
    """

    problems: list[Problem]
    warnings: list[Problem]
    sources: list[str]
    cases: int
    checks_by_type: dict[str, int]
    global_checks: int
    app_calls: int = 0
    judge_calls: int = 0
    examples_tried: int = 0
    wrong_examples: list[Problem] = field(default_factory=list)
    untried_examples: list[Problem] = field(default_factory=list)

    @property
    def ok(self) -> bool:
        """Whether the sheet can be run, and every example that was tried came out right."""
        return not self.problems and not self.wrong_examples

    def __str__(self) -> str:
        lines = [str(SheetError(self.problems)), ""] if self.problems else []
        lines += self.sources
        if self.cases:
            checks = counted(sum(self.checks_by_type.values()), "check")
            lines.append(f"{counted(self.cases, 'case')} and {checks}, of which {self.global_checks} global:")
            lines += (f"  {count:>6,}  {name}" for name, count in self.checks_by_type.items())
        if not self.problems:
            judge = (
                f"at most {counted(self.judge_calls, 'judge call')}" if self.judge_calls else "0 judge calls"
            )
            lines.append(f"A run makes {counted(self.app_calls, 'app call')} and {judge}.")
        if self.examples_tried:
            lines.append(
                f"{self.examples_tried - len(self.wrong_examples)} of "
                f"{counted(self.examples_tried, 'example')} came out right."
            )
        for title, found in (
            ("Examples that came out wrong", self.wrong_examples),
            ("Examples that were not tried", self.untried_examples),
            ("Warnings", self.warnings),
        ):
            lines += ["", f"{title}:", *(f"  {item}" for item in found)] if found else []
        return "\n".join(lines)


@explaining(SheetOptions)
def check_testset(
    csv_path: "TableSource | Sequence[TableSource]",
    evaluator_classes: Mapping[str, Factory] | None = None,
    *,
    judge: bool | JudgeSettings = False,
    **options: Unpack[SheetOptions],
) -> SheetReport:
    """Find what is wrong with a sheet, and try its rows on their own examples. No app is called.

    Args:
        csv_path: A CSV, TSV, xlsx, xls or ods file, a DataFrame, or a list of them.
        evaluator_classes: The evaluators that `test_type` can name, in place of the built-in ones.
        judge: Whether to try the examples of the judge's rows too, or the judge to try them with.
    """
    loaded = load_sheets(csv_path, evaluator_classes, options)
    report = SheetReport(
        problems=loaded.problems,
        warnings=[*loaded.warnings, *_doubtful_rows(loaded), *_similar_questions(loaded)],
        sources=[
            *map(_describe, loaded.tabs),
            *(f"{tab}: not read, as it has no header" for tab in loaded.unread_tabs),
        ],
        cases=len(loaded.dataset.cases),
        checks_by_type=dict(Counter(row.evaluator.describe()[0] for row in loaded.rows).most_common()),
        global_checks=sum(row.question == GLOBAL for row in loaded.rows),
    )
    its_judge = Judge(judge if isinstance(judge, JudgeSettings) else JudgeSettings())
    if not loaded.problems:
        plan = Plan(loaded.dataset, its_judge, repeat=with_settings({})["repeat"])
        report.problems += plan.unfit_references()
        for item in plan.items:
            report.app_calls += item.record.repeat
            calls = _judge_calls(item.evaluators, its_judge)
            report.judge_calls += item.record.repeat * calls
    no_judge = Judge(its_judge.settings.model_copy(update={"model": None}))
    _try_examples(loaded, report, its_judge if judge else no_judge, with_judge=bool(judge))
    return report


def _describe(tab: Tab) -> str:
    grid = tab.grid
    how = (
        f" ({grid.encoding}, {SEPARATORS.get(grid.separator, repr(grid.separator))}-separated)"
        if grid.separator
        else ""
    )
    others = [header for header in tab.extras if not is_gold_header(header)]
    extras = f"; extra columns: {', '.join(others)}" if others else ""
    inputs = f"; inputs: {', '.join(tab.inputs)}" if tab.inputs else ""
    return f"{grid.place()}{how}: {counted(len(tab.table.rows), 'row')}{inputs}{extras}"


def _judge_calls(evaluators: list[BaseEvaluator], judge: Judge) -> int:
    """The most requests that these checks send for one answer. Rubrics that see the same texts share one."""
    judged = [leaf for evaluator in evaluators for leaf in leaves(evaluator) if isinstance(leaf, JudgedCheck)]
    rubrics: defaultdict[object, set[str]] = defaultdict(set)
    for leaf in judged:
        if isinstance(leaf, LLMJudge):
            for vote in range(leaf.votes):
                rubrics[leaf.include_input, leaf.include_reference, leaf.include_sources, vote].add(
                    leaf.rubric
                )
    not_asking = LLMJudge if judge.model_name else LLMJudge | RulesThenJudge
    others = sum(not isinstance(leaf, not_asking) for leaf in judged)
    return others + sum(math.ceil(len(batch) / judge.settings.batch_size) for batch in rubrics.values())


def _doubtful_rows(loaded: Loaded) -> Iterator[Problem]:
    """Warns of rows that repeat or contradict each other, and of patterns that match anything."""
    for_all: dict[object, Row] = {}
    for rows in [[row for row in loaded.rows if row.question == GLOBAL], *loaded.case_rows]:
        seen = for_all if rows and rows[0].question == GLOBAL else dict(for_all)
        for row in rows:
            evaluator = row.evaluator
            first = seen.setdefault(evaluator.describe(), row)
            if first is not row and "any_of" not in row.optional | first.optional:
                if (first.evaluator.expected is False) != (evaluator.expected is False):
                    yield Problem(
                        row.place("expected"),
                        f"this contradicts {first.place('expected')}: both cannot pass.",
                    )
                elif first.evaluator.attributes == evaluator.attributes:
                    yield Problem(
                        row.place("check"),
                        f"this is a duplicate of {first.place('check')}, and counts twice.",
                    )
            if _matches_anything(evaluator):
                yield Problem(
                    row.place("check"), f"the pattern {quoted(evaluator.describe()[1])} matches anything."
                )


def _matches_anything(evaluator: BaseEvaluator) -> bool:
    pattern = getattr(evaluator, "compiled", None)
    try:
        # A pattern that only rules something out, `^(?!.*sorry)`, is meant to match nearly anything.
        return (
            isinstance(pattern, Pattern)
            and "(?!" not in pattern.text
            and all(pattern.find(text) is not None for text in _UNLIKE_TEXTS)
        )
    except RagpillError:
        return False


def _similar_questions(loaded: Loaded) -> Iterator[Problem]:
    seen: dict[str, Row] = {}
    for row, *_ in loaded.case_rows:
        first = seen.setdefault(fold(row.question).replace(" ", ""), row)
        if first.question != row.question:
            message = (
                f"this differs from {first.place('question')} only in case or spacing, but is asked apart."
            )
            yield Problem(row.place("question"), message)
        elif first.inputs and not row.inputs:
            message = (
                f"this has none of the inputs of {first.place('question')}, so it is asked apart, "
                "without them. If it checks the same answer, repeat them."
            )
            yield Problem(row.place("question"), message)


def _needs_the_judge(check: BaseEvaluator, case: Case[Any, Any, Any] | None, judge: Judge) -> bool:
    if not isinstance(check, RulesThenJudge):
        return isinstance(check, JudgedCheck)
    try:
        with judging(judge):
            check.prepare_for(case and case.expected_output)
    except UsageError:
        return True
    return False


def _try_examples(loaded: Loaded, report: SheetReport, judge: Judge, *, with_judge: bool) -> None:
    case_of = {
        id(row): case
        for case, rows in zip(loaded.dataset.cases, loaded.case_rows, strict=True)
        for row in rows
    }
    tried: list[tuple[Row, str]] = []
    for row in loaded.rows:
        for column in filter(row.optional.__contains__, _EXAMPLE_COLUMNS):
            parts = leaves(row.evaluator)
            is_column = any(isinstance(part, ColumnFunction) for part in parts)
            if is_column or (
                not with_judge and any(_needs_the_judge(part, case_of.get(id(row)), judge) for part in parts)
            ):
                why = "it needs all the answers" if is_column else "it needs the judge (--judge)"
                report.untried_examples.append(Problem(row.place(column), why))
            else:
                tried.append((row, column))
    trials = [
        (row.evaluator, case_of.get(id(row)) or Case(inputs=""), row.optional[name]) for row, name in tried
    ]
    for (row, column), verdicts in zip(tried, try_out(trials, judge), strict=True):
        outcome, reason = worst_outcome(verdicts), "; ".join(verdict.reason for verdict in verdicts)
        if outcome in ("skipped", "measured") or any(verdict.lacks_record for verdict in verdicts):
            report.untried_examples.append(
                Problem(row.place(column), "an answer's text alone cannot pass or fail this row")
            )
            continue
        report.examples_tried += 1
        if outcome != ("passed" if column == "good_answer" else "failed"):
            what = "gave an error" if outcome == "error" else outcome
            report.wrong_examples.append(Problem(row.place(column), f"the {column} {what}: {reason}"))
