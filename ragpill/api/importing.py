"""`import_table`: a sheet from what a team has already."""

import os
import warnings
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from ragpill.api.sheet_files import fit_cells, refuse_unfit_path, write_sheet
from ragpill.common.redaction import keep_environment_secrets
from ragpill.csv.formats.tables import TableSource
from ragpill.csv.importing.draft import Draft
from ragpill.csv.importing.table import draft_of_table
from ragpill.csv.problems import SheetWarning

if TYPE_CHECKING:
    import pandas as pd


def import_table(
    source: TableSource, out: str | os.PathLike[str] | None = None, columns: Mapping[str, str] | None = None
) -> "pd.DataFrame":
    """Make a sheet of a table of questions and gold answers, as a DataFrame that `load_testset` takes.

    It warns of rows that were left out or may be misread. `sheet.attrs["notes"]` says what was understood.

    Args:
        source: A DataFrame, or a CSV, workbook, JSONL or JSON file.
        out: A new .xlsx or .csv file to write the sheet to.
        columns: The table's own headers, such as `{"reference": "solution"}`. The roles are `question`,
            `reference`, `gold_sources`, `tags`, `case_id` and `conversation_id`.
    """
    return _handed_over(sheet_of_table(source, _path(out), columns))


def sheet_of_table(source: TableSource, out: Path | None, columns: Mapping[str, str] | None) -> Draft:
    _begin(out)
    draft = draft_of_table(source, columns)
    fit_cells(draft, out)
    if out:
        write_sheet(out, draft.header, draft.rows)
    return draft


def _path(out: str | os.PathLike[str] | None) -> Path | None:
    return None if out is None else Path(out).expanduser()


def _begin(out: Path | None) -> None:
    if out:
        refuse_unfit_path(out)
    keep_environment_secrets()


def _handed_over(draft: Draft) -> "pd.DataFrame":
    import pandas as pd

    if draft.warnings:
        warnings.warn("\n".join(draft.warnings), SheetWarning, stacklevel=3)
    sheet = pd.DataFrame(draft.rows, columns=draft.header)
    sheet.attrs["notes"] = draft.notes
    return sheet
