"""`load_testset`: the first call of most scripts, and so the place to start MLflow."""

import sys
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, Unpack

from ragpill.common.options import explaining
from ragpill.csv.sheet_options import SheetOptions
from ragpill.tracking import start_early

if TYPE_CHECKING:
    from pydantic_evals import Dataset

    from ragpill.csv.formats.tables import TableSource
    from ragpill.evaluators.registry import Factory


@explaining(SheetOptions)
def load_testset(
    csv_path: "TableSource | Sequence[TableSource]",
    evaluator_classes: "Mapping[str, Factory] | None" = None,
    **options: Unpack[SheetOptions],
) -> "Dataset[Any, Any, Any]":
    """Read a sheet into a pydantic-evals `Dataset`. Raises `SheetError`, which lists every problem.

    Args:
        csv_path: A CSV, TSV, xlsx, xls or ods file, its http(s) URL, a link to a Google Sheet,
            a DataFrame, or a list of them.
        evaluator_classes: The evaluators that `test_type` can name, in place of the built-in ones.
            To add to those, pass `default_evaluator_classes | {"Mine": Mine}`, or use `evaluators`.
    """
    if "pydantic_evals" not in sys.modules:  # It and MLflow each take a second to import, so both start now.
        start_early()
    from ragpill.csv import testset

    return testset.load_testset(csv_path, evaluator_classes, **options)
