"""`score`: checks recorded answers, with no sheet and no app."""

import os
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Unpack

from pydantic_evals import Dataset

from ragpill.api.performing import concluded, perform, prepare
from ragpill.api.runs import Run
from ragpill.base.metadata import TestCaseMetadata, split_inputs
from ragpill.common.loops import run_here
from ragpill.common.options import explaining
from ragpill.common.plain import digest, to_text
from ragpill.csv.formats.links import name_of
from ragpill.csv.formats.tables import TableSource
from ragpill.csv.recorded import read_recorded
from ragpill.errors import UsageError
from ragpill.results.records import with_inputs
from ragpill.running.execution import Execution
from ragpill.running.run_options import RunOptions
from ragpill.running.tasks.stored import StoredAnswers
from ragpill.running.tasks.traced import are_traces, read_traced


@explaining(
    RunOptions,
    without=("task_factory", "answers", "columns", "body", "arguments", "answer_path", "sources_path"),
)
def score(
    data: "TableSource | list[Any]",
    evaluators: Sequence[Any],
    **options: Unpack[RunOptions],
) -> Run:
    """Apply each evaluator to each recorded answer, with no sheet and no app.

    Args:
        data: A DataFrame, or a JSONL, CSV or workbook file. It has the column `output`, and may have
            `input`, `context` and `reference`. Or what `mlflow.search_traces` returns.
        evaluators: The checks, such as `[Contains(value="30 days"), my_function]`.
        columns: The table's own headers for those columns, such as `{"output": "response"}`.
    """
    return concluded(run_here(perform(prepare_scoring(data, evaluators, options.get("columns"), options))))


def prepare_scoring(
    data: Any, evaluators: Sequence[Any], columns: Mapping[str, str] | None, options: RunOptions
) -> Execution:
    if not evaluators:
        raise UsageError("give at least one evaluator.")
    name = Path(name_of(data)).stem if isinstance(data, str | os.PathLike) else "scores"
    dataset: Dataset[Any, Any, Any] = Dataset(name=name, cases=[], evaluators=evaluators)
    recorded = (
        read_traced(data, columns) if are_traces(data) else read_recorded(data, columns, needs_question=False)
    )
    seen: Counter[str] = Counter()
    replies = []
    for case, reply in recorded.rows:
        question, keywords = split_inputs(case.inputs, case.metadata)
        asked = with_inputs(to_text(question), keywords)
        seen[asked] += 1  # one question may have several recorded answers, each a case of its own
        case_id = digest(asked, seen[asked])
        case.metadata = TestCaseMetadata(
            case_id=case_id,
            attributes=case.metadata.attributes if case.metadata else {},
            named_inputs=bool(keywords),
        )
        dataset.cases.append(case)
        replies.append((case_id, to_text(question), keywords, reply))
    answers = StoredAnswers.of_cases(f"answers in {name}", replies)
    answers.input_columns = recorded.roles
    return prepare(dataset, None, options | {"name": options.get("name") or name}, answers=answers)
