"""Reads a table from a path, a URL or a DataFrame, whatever its format."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

from ragpill.csv.formats.grid import (
    MAX_FILE_BYTES,
    MAX_ROWS,
    TOO_LARGE,
    TOO_MANY_ROWS,
    Grid,
    cell_text,
    trimmed,
)
from ragpill.csv.formats.links import is_url, name_of
from ragpill.csv.formats.text_file import read_text_file
from ragpill.csv.formats.workbook import is_workbook, read_workbook
from ragpill.csv.problems import refusal
from ragpill.errors import UsageError, did_you_mean

if TYPE_CHECKING:
    import pandas as pd

TableSource: TypeAlias = "str | os.PathLike[str] | pd.DataFrame"


def read_grids(
    source: TableSource,
    header_score: Callable[[list[str]], int],
    *,
    tab: str | None = None,
    encoding: str | None = None,
) -> list[Grid]:
    """Returns a grid for each tab. The format is told from the file's content, not from its extension.

    Args:
        source: A path, a URL or a DataFrame.
        header_score: Rates how much a row looks like the header, which decides a text file's separator.
        tab: Read only this tab of a workbook.
        encoding: A text file's encoding. By default it is detected.
    """
    if not isinstance(source, str | os.PathLike):
        if not hasattr(source, "itertuples"):
            raise UsageError(f"a sheet is a path, a URL or a DataFrame, not a {type(source).__name__}.")
        return [_read_frame(source)]
    return grids_in(name_of(source), read_bytes(source), header_score, tab=tab, encoding=encoding)


def grids_in(
    path: str,
    data: bytes,
    header_score: Callable[[list[str]], int],
    *,
    tab: str | None = None,
    encoding: str | None = None,
) -> list[Grid]:
    """Does the same as `read_grids` for a file whose bytes have been read already."""
    grids = (
        read_workbook(path, data, tab)
        if is_workbook(data)
        else [read_text_file(path, data, encoding, header_score)]
    )
    for grid in grids:
        grid.saved_file = data
    return grids


def read_bytes(source: str | os.PathLike[str]) -> bytes:
    if not is_url(source):
        return _read_file(Path(source))
    from ragpill.csv.formats.download import download  # imported here, since it is slow to import

    return download(os.fspath(source))


def _read_file(path: Path) -> bytes:
    try:
        with path.expanduser().open("rb") as file:
            data = (
                b""
                if (size := os.fstat(file.fileno()).st_size) > MAX_FILE_BYTES
                else file.read(size or MAX_FILE_BYTES)
            )
    except FileNotFoundError:
        near = did_you_mean(path.name, (other.name for other in path.parent.glob("*")))
        raise refusal(str(path), f"there is no such file.{near}") from None
    except OSError as error:
        raise refusal(str(path), f"cannot read it: {error.strerror}.") from None
    if size > MAX_FILE_BYTES:
        raise refusal(str(path), TOO_LARGE)
    if not data:
        raise refusal(str(path), "the file is empty.")
    return data


def frame_rows(frame: "pd.DataFrame") -> tuple[list[str], list[list[Any]]]:
    """The header and the values, with `None` for what is missing. A named index counts as a column."""
    if any(name is not None and name not in frame.columns for name in frame.index.names):
        frame = frame.reset_index()
    values = frame.astype(object).where(frame.notna(), None).to_numpy().tolist()
    return [str(name) for name in frame.columns], values


def _read_frame(frame: "pd.DataFrame") -> Grid:
    if len(frame) > MAX_ROWS:
        raise refusal("DataFrame", TOO_MANY_ROWS)
    header, rows = frame_rows(frame)
    return Grid("", "", [trimmed([cell_text(value) for value in row]) for row in [header, *rows]])
