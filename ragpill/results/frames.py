"""A run as flat rows, and as DataFrames of them."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from ragpill.results.records import OUTCOMES, Grading
from ragpill.results.run_results import RunResults
from ragpill.results.spending import cost_of, tokens_of
from ragpill.results.summary import attempt_outcome

if TYPE_CHECKING:
    import pandas as pd

CHECK_COLUMNS = (
    *("case_id", "question", "attempt", "check_id", "row", "test_type", "check", "expected", "outcome"),
    *("value", "reason", "output", "tags", "attributes", "metric", "score", "details", "version", "weight"),
    *("sheet", "tab", "duration", "cut_off", "reasoning", "inputs", "tokens", "cost", "first_token"),
    *("cause", "cause_reason"),
)
CASE_COLUMNS = (
    *("case_id", "question", "outcome", "attempts", "attempts_passed", "threshold", "flaky"),
    *("weighted_score", *OUTCOMES, "tags", "attributes", "inputs", "gold_sources", "sources"),
)


def check_rows(run: RunResults) -> Iterator[tuple[Any, ...]]:
    """A row of `CHECK_COLUMNS` for each verdict."""
    for result in run.results():
        case, check, reply, verdict = result.case, result.check, result.reply, result.verdict
        table = run.tables[check.table] if check.row is not None else None
        yield (
            *(case.case_id, case.question, reply.attempt, check.check_id, check.row, check.test_type),
            *(check.check, check.expected, verdict.outcome, verdict.value, verdict.reason, reply.output),
            *(list(check.tags), dict(check.attributes or {}), result.metric, verdict.score, verdict.details),
            *(check.version, check.weight, table and table.path, table and table.tab, reply.duration),
            *(reply.cut_off, reply.reasoning, dict(case.keywords or {})),
            *(tokens_of(reply), cost_of(reply), reply.first_token),
            *(verdict.cause, verdict.cause_reason or None),
        )


def case_rows(run: RunResults) -> Iterator[tuple[Any, ...]]:
    """A row of `CASE_COLUMNS` for each case."""
    for case in run.planned.values():
        gradings = run.graded_attempts(case)
        yield (
            *(
                case.case_id,
                case.question,
                run.case_outcomes[case.case_id],
                len(gradings),
                run.attempts_passed(case),
            ),
            *(case.threshold, run.is_flaky(case), run.weighted_score(case)),
            *run.tally(run.verdicts_of(case)).counts().values(),
            *(list(case.tags), dict(case.attributes or {}), dict(case.keywords or {})),
            *(list(case.gold_sources), _sources(run, gradings)),
        )


def _sources(run: RunResults, gradings: list[Grading]) -> list[dict[str, Any]] | None:
    """The sources of the first failed attempt, or else of the first attempt. `None` if they are not known."""
    shown = min(gradings, key=lambda grading: attempt_outcome(grading.verdicts) != "failed", default=None)
    evidence = run.replies[shown.case_id, shown.attempt].evidence if shown else None
    if evidence is None or evidence.recorded_sources is None or evidence.sources_error:
        return None
    return [{"text": source.text, "metadata": dict(source.metadata)} for source in evidence.recorded_sources]


def checks_frame(run: RunResults) -> "pd.DataFrame":
    import pandas as pd

    return pd.DataFrame(check_rows(run), columns=list(CHECK_COLUMNS))


def cases_frame(run: RunResults) -> "pd.DataFrame":
    import pandas as pd

    return pd.DataFrame(case_rows(run), columns=list(CASE_COLUMNS))
