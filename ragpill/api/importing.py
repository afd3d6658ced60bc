"""`import_table` and `import_traces`, which make a sheet from data that a team already has."""

import os
import warnings
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from ragpill.api.performing import concluded, perform, prepare
from ragpill.api.runs import Run
from ragpill.api.sheet_files import fit_cells, refuse_unfit_path, write_sheet
from ragpill.common.loops import run_here
from ragpill.common.redaction import keep_environment_secrets
from ragpill.csv.formats.tables import TableSource
from ragpill.csv.importing.draft import Draft
from ragpill.csv.importing.table import draft_of_table
from ragpill.csv.problems import SheetError, SheetWarning
from ragpill.csv.testset import load_sheets
from ragpill.errors import UsageError
from ragpill.results.records import Reply
from ragpill.running.run_options import RunOptions
from ragpill.running.tasks.stored import StoredAnswers
from ragpill.running.traffic import Traffic
from ragpill.tracking import Tracker

if TYPE_CHECKING:
    import pandas as pd


def import_table(
    source: TableSource, out: str | os.PathLike[str] | None = None, columns: Mapping[str, str] | None = None
) -> "pd.DataFrame":
    """Make a sheet from a table of questions and gold answers.

    The sheet is returned as a DataFrame that `load_testset` takes. Its `attrs["notes"]` says how the table
    was understood. A `SheetWarning` names the rows that were left out or may be misread.

    Args:
        source: A DataFrame, or a CSV, workbook, JSONL or JSON file.
        out: A new .xlsx or .csv file to write the sheet to.
        columns: The table's own header for each role, such as `{"reference": "solution"}`. The roles are
            `question`, `reference`, `gold_sources`, `tags`, `case_id` and `conversation_id`.
    """
    return _as_frame_with_warnings(sheet_of_table(source, _path(out), columns))


def import_traces(
    experiment: str,
    out: str | os.PathLike[str] | None = None,
    columns: Mapping[str, str] | None = None,
    *,
    filter_string: str | None = None,
    limit: int | None = None,
) -> "tuple[pd.DataFrame, Run]":
    """Make a sheet of the distinct questions in MLflow's traces, and a stored run of their answers.

    `evaluate_sync(load_testset(sheet), answers=run)` then checks those answers without calling the app. A
    `SheetWarning` counts the traces that were left out.

    Args:
        experiment: The experiment's name or id, in the store that MLFLOW_TRACKING_URI names.
        out: A new .xlsx or .csv file to write the sheet to.
        columns: The names of the MLflow expectations that hold the `reference` and the `gold_sources`.
        filter_string: Import only the traces that match this filter, as in `mlflow.search_traces`.
        limit: Import only this many traces, the newest ones.
    """
    draft, run = sheet_of_traces(str(experiment), _path(out), columns, filter_string, limit)
    return _as_frame_with_warnings(draft), run


def sheet_of_table(source: TableSource, out: Path | None, columns: Mapping[str, str] | None) -> Draft:
    _prepare_import(out)
    draft = draft_of_table(source, columns)
    fit_cells(draft, out)
    if out:
        write_sheet(out, draft.header, draft.rows)
    return draft


def sheet_of_traces(
    experiment: str,
    out: Path | None,
    columns: Mapping[str, str] | None,
    filter_string: str | None,
    limit: int | None,
) -> tuple[Draft, Run]:
    _prepare_import(out)
    if limit is not None and limit < 1:
        raise UsageError("limit takes a number of 1 or more.")
    traffic = Traffic(columns)
    with Tracker() as tracker:
        for trace, turn in tracker.read(experiment, filter_string, limit):
            traffic.add(trace, turn)
    draft = traffic.draft()
    fit_cells(draft, out)
    run = _stored_run(draft, traffic.replies, f"traces of {experiment}")
    if out:
        write_sheet(out, draft.header, draft.rows)
    return draft, run


def _stored_run(draft: Draft, replies: list[list[Reply]], name: str) -> Run:
    """Stores the replies as a run. Its only check is NotEmpty, so that importing never needs a judge."""
    import pandas as pd

    questions = pd.DataFrame(draft.rows[: len(replies)], columns=draft.header).assign(test_type="NotEmpty")
    loaded = load_sheets(questions, None, {})
    if loaded.problems:
        raise SheetError(loaded.problems)
    answers = StoredAnswers.of_questions(name, zip(loaded.dataset.cases, replies, strict=True))
    options: RunOptions = {"name": name, "mlflow": False, "quiet": True}
    return concluded(run_here(perform(prepare(loaded.dataset, None, options, answers=answers))))


def _path(out: str | os.PathLike[str] | None) -> Path | None:
    return None if out is None else Path(out).expanduser()


def _prepare_import(out: Path | None) -> None:
    if out:
        refuse_unfit_path(out)
    keep_environment_secrets()


def _as_frame_with_warnings(draft: Draft) -> "pd.DataFrame":
    import pandas as pd

    if draft.warnings:
        warnings.warn("\n".join(draft.warnings), SheetWarning, stacklevel=3)
    sheet = pd.DataFrame(draft.rows, columns=draft.header)
    sheet.attrs["notes"] = draft.notes
    return sheet
