"""`load_testset`: sheets in, a `Dataset` out."""

import os
import re
import shlex
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Unpack

from pydantic_evals import Dataset

from ragpill.base import BaseEvaluator
from ragpill.base.parameters import shared_settings
from ragpill.common.options import refuse_unknown
from ragpill.common.plain import shorten
from ragpill.csv.any_table import JSON_SUFFIXES, path_of
from ragpill.csv.cases import CaseBuilder
from ragpill.csv.formats.grid import HEADER_WITHIN_ROWS
from ragpill.csv.formats.links import is_url, name_of
from ragpill.csv.formats.tables import TableSource, read_grids
from ragpill.csv.header import STANDARD, Columns, Tab
from ragpill.csv.importing.roles import looks_like_a_table
from ragpill.csv.problems import Problem, SheetError, SheetWarning, place, refusal
from ragpill.csv.rows import Row, RowReader
from ragpill.csv.sheet_options import SheetOptions
from ragpill.errors import UsageError
from ragpill.evaluators.registry import Factory, Registry, default_evaluator_classes

__all__ = ["SheetError", "SheetWarning", "default_evaluator_classes", "evaluator_types", "load_testset"]


@dataclass
class Loaded:
    """All that was made of the sheets. The dataset is whole only if there are no problems."""

    dataset: Dataset[Any, Any, Any]
    tabs: list[Tab] = field(default_factory=list)
    unread_tabs: list[str] = field(default_factory=list)
    rows: list[Row] = field(default_factory=list)
    case_rows: list[list[Row]] = field(default_factory=list)  # in the order of the dataset's cases
    problems: list[Problem] = field(default_factory=list)
    warnings: list[Problem] = field(default_factory=list)


def load_testset(
    csv_path: "TableSource | Sequence[TableSource]",
    evaluator_classes: Mapping[str, Factory] | None = None,
    **options: Unpack[SheetOptions],
) -> Dataset[Any, Any, Any]:
    """Does the work of `ragpill.load_testset`, which explains the arguments."""
    loaded = load_sheets(csv_path, evaluator_classes, options)
    if loaded.problems:
        raise SheetError(loaded.problems)
    if loaded.warnings:
        warnings.warn("\n".join(map(str, loaded.warnings)), SheetWarning, stacklevel=3)
    return loaded.dataset


def evaluator_types(*evaluators: Any, sandboxed: Sequence[str | Path] = ()) -> list[type[BaseEvaluator]]:
    """The `custom_evaluator_types` with which `Dataset.from_file` reads a saved testset.

    They are the built-in checks, those of installed packs, and the ones given here.

    Args:
        *evaluators: Your own evaluators, or the files or modules that define them.
        sandboxed: Files to run in a sandbox, as in `load_testset`.
    """
    factories = (registration.factory for registration in Registry(None, evaluators, sandboxed).entries())
    types = (factory if isinstance(factory, type) else factory.evaluator_type() for factory in factories)
    return list({kind.get_serialization_name(): kind for kind in types}.values())


def load_sheets(given: Any, classes: Mapping[str, Factory] | None, options: SheetOptions) -> Loaded:
    refuse_unknown(options, SheetOptions)
    if options.get("blank_question") not in (None, "global", "above"):
        raise UsageError("blank_question takes 'global' or 'above'.")
    sources = list(given) if isinstance(given, list | tuple) else [given]
    paths = [name_of(source) for source in sources if isinstance(source, str | os.PathLike)]
    if len({Path(path).resolve() for path in paths}) < len(paths):
        raise UsageError("the same sheet is given twice.")
    shared_settings.cache_clear()
    loaded = Loaded(Dataset[Any, Any, Any](name=Path(paths[0]).stem if paths else "testset", cases=[]))
    reader = RowReader(
        Registry(classes, options.get("evaluators") or (), options.get("sandboxed") or ()),
        options.get("blank_question"),
        options.get("skip_unknown_evaluators", False),
        loaded.problems,
        loaded.warnings,
    )
    for source in sources:
        try:
            _find_tabs(source, options, loaded)
        except SheetError as error:
            loaded.problems += error.problems
    loaded.rows = [row for tab in loaded.tabs for row in reader.read(tab)]
    builder = CaseBuilder(loaded.problems, loaded.warnings)
    loaded.case_rows = builder.group(loaded.rows)
    loaded.dataset.cases += builder.cases(loaded.case_rows)
    loaded.dataset.evaluators += builder.global_evaluators(loaded.rows)
    if not loaded.problems and not loaded.dataset.cases:
        what = "global checks only, and no question" if loaded.rows else "no checks"
        loaded.problems.append(
            Problem(place(", ".join(paths)), f"it has {what}. Add a row for each check, below the header.")
        )
    loaded.problems.sort(key=_reading_order)
    return loaded


def read_tabs(source: TableSource, options: SheetOptions) -> list[Tab]:
    """A sheet's cells, whether or not they make valid checks."""
    loaded = Loaded(Dataset[Any, Any, Any](name="", cases=[]))
    _find_tabs(source, options, loaded)
    if loaded.problems:
        raise SheetError(loaded.problems)
    return loaded.tabs


def _find_tabs(source: TableSource, options: SheetOptions, loaded: Loaded) -> None:
    given: Mapping[str, Any] = options
    columns = Columns({name: given[f"{name}_column"] for name in STANDARD if f"{name}_column" in given})
    if path_of(source).lower().endswith(JSON_SUFFIXES):
        raise refusal(path_of(source), f"a sheet cannot be JSON. {_import_it(source)}")
    grids = read_grids(source, columns.score, tab=options.get("sheet"), encoding=options.get("encoding"))
    header_rows = [columns.header_row(grid) for grid in grids]
    if not any(header_rows):
        first = next((row for grid in grids for row in grid.rows if row), [])
        question = given.get("question_column", "Question")
        message = (
            f"no row has the headers {question!r} and {columns.headers['test_type']!r}. "
            f"The first row is: {shorten(' | '.join(first), 120) or 'empty'}"
        )
        if any(looks_like_a_table(row) for grid in grids for row in grid.rows[:HEADER_WITHIN_ROWS]):
            message += f". {_import_it(source)}"
        loaded.problems.append(Problem(place(grids[0].path if grids else path_of(source)), message))
    for grid, header_row in zip(grids, header_rows, strict=True):
        if header_row is None:
            loaded.unread_tabs.append(grid.place())
        elif tab := columns.read(grid, header_row, loaded.problems, loaded.warnings):
            loaded.tabs.append(tab)


def _import_it(source: TableSource) -> str:
    path = "URL" if is_url(source) else path_of(source)  # its name may lack what a download needs
    command = (
        f"ragpill import {shlex.quote(path)} --out testset.xlsx" if path else "ragpill.import_table(frame)"
    )
    return f"To make a sheet of a table of questions and gold answers: {command}"


def _reading_order(problem: Problem) -> tuple[str, int]:
    cell = re.search(r"[:!](?:[A-Z]+|row )(\d+)$", problem.place)
    return (problem.place[: cell.start()], int(cell[1])) if cell else (problem.place, 0)
