"""Shows runs, comparisons and boards: in the terminal, in notebooks, and as files."""

import os
from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from typing import Any

from ragpill.analysis.board import Ranking
from ragpill.analysis.differences import Differences
from ragpill.common.files import replacing
from ragpill.errors import UsageError
from ragpill.reports.sealing import seal
from ragpill.results.run_results import RunResults

# Each module has `write_run(run, comparison, path)`, and may have `write_comparison(comparison, path)`.
# The module of the same name in `board` has `write_board(board, path)`.
_MODULES = {
    ".json": "json_file",
    ".csv": "csv_file",
    ".xlsx": "xlsx_file",
    ".html": "html",
    ".md": "markdown",
    ".xml": "junit",
}
_EDITABLE = (".csv", ".xlsx")


def check_destination(path: Path) -> None:
    """Raises `UsageError` if a report cannot be written to this path, or would replace someone's work."""
    if path.suffix.lower() not in _MODULES:
        raise UsageError(
            f"cannot tell the format of {path}. End its name with one of: {', '.join(_MODULES)}."
        )
    folder = next(parent for parent in path.absolute().parents if parent.exists())
    if path.is_dir() or not folder.is_dir() or not os.access(folder, os.W_OK):
        raise UsageError(f"cannot write to {path}.")
    if path.suffix.lower() in _EDITABLE and path.exists():
        from ragpill.reports.overwriting import refuse_to_overwrite

        refuse_to_overwrite(path)


def save_run(run: RunResults, path: Path, comparison: Differences | None = None) -> Path:
    """Writes a run's report, with the `comparison` if one is given, and returns its path."""
    return _save(path, lambda module, draft: module.write_run(run, comparison, draft))


def save_comparison(comparison: Differences, path: Path) -> Path:
    """Writes a comparison. A format that has no layout for one gets the new run with its changes marked."""

    def write(module: Any, draft: Path) -> None:
        if hasattr(module, "write_comparison"):
            module.write_comparison(comparison, draft)
        else:
            module.write_run(comparison.new, comparison, draft)

    return _save(path, write)


def save_board(board: Ranking, path: Path) -> Path:
    return _save(path, lambda module, draft: module.write_board(board, draft), f"{__name__}.board")


def _save(path: Path, write: Callable[[Any, Path], None], package: str = __name__) -> Path:
    check_destination(path)
    module = import_module(f"{package}.{_MODULES[path.suffix.lower()]}")
    path.parent.mkdir(parents=True, exist_ok=True)
    with replacing(path) as draft:
        write(module, draft)
        if path.suffix.lower() in _EDITABLE:
            seal(draft)
            if path.exists():
                from ragpill.reports.overwriting import keep_if_edited

                keep_if_edited(path)
    return path
