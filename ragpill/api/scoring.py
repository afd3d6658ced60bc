"""`score`: checks recorded answers, with no sheet and no app."""

import os
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Unpack

from pydantic_evals import Case, Dataset

from ragpill.api import concluded, perform
from ragpill.api.runs import Run
from ragpill.base.metadata import TestCaseMetadata
from ragpill.common.plain import digest
from ragpill.csv.formats.tables import TableSource
from ragpill.csv.recorded import read_recorded
from ragpill.errors import UsageError
from ragpill.running.execution import Execution
from ragpill.running.run_options import RunOptions
from ragpill.running.tasks.stored import StoredAnswers, reply_of


def score(
    data: TableSource,
    evaluators: Sequence[Any],
    *,
    columns: Mapping[str, str] | None = None,
    **options: Unpack[RunOptions],
) -> Run:
    """Apply each evaluator to each row of `input`, `output`, `context` and `reference`.

    `data` is a DataFrame, or a JSONL, CSV or workbook file. `columns` maps those names to the table's own.
    """
    return concluded(perform(prepare_scoring(data, evaluators, columns, options)))


def prepare_scoring(
    data: TableSource, evaluators: Sequence[Any], columns: Mapping[str, str] | None, options: RunOptions
) -> Execution:
    if not evaluators:
        raise UsageError("give at least one evaluator.")
    name = Path(data).stem if isinstance(data, str | os.PathLike) else "scores"
    dataset: Dataset[Any, Any, Any] = Dataset(name=name, cases=[], evaluators=evaluators)
    recorded = read_recorded(data, columns, needs_question=False)
    seen: Counter[str] = Counter()
    replies = []
    for row in recorded.rows:
        question = row.question
        seen[question] += 1  # one question may have several recorded answers, each a case of its own
        case_id = digest(question, seen[question])
        metadata = TestCaseMetadata(case_id=case_id, attributes=row.others)
        dataset.cases.append(Case(inputs=row.input, expected_output=row.reference, metadata=metadata))
        replies.append((case_id, question, reply_of(row)))
    answers = StoredAnswers.of_cases(f"answers in {name}", replies)
    answers.input_columns = recorded.roles
    return Execution(dataset, None, options | {"answers": answers, "name": options.get("name") or name})
