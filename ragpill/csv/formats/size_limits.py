"""Refuses a small file that would not fit in memory, before the workbook reader opens its tabs."""

import zipfile
from collections.abc import Mapping

from ragpill.csv.formats.details import Span
from ragpill.csv.formats.grid import (
    MAX_EMPTY_CELLS,
    MAX_REPEATED_BYTES,
    MAX_ROWS,
    MAX_UNPACKED_BYTES,
    TOO_MANY_ROWS,
)
from ragpill.csv.formats.ods import OdsTab
from ragpill.csv.problems import cell_name, place, refusal


def check_unpacked_size(path: str, archive: zipfile.ZipFile) -> None:
    if sum(member.file_size for member in archive.infolist()) > MAX_UNPACKED_BYTES:
        raise refusal(path, f"unpacked, it is larger than the limit of {MAX_UNPACKED_BYTES // 10**6:,} MB.")


def check_spans(path: str, spans: Mapping[str, Span]) -> None:
    """Refuses too many empty cells. The workbook reader allocates every cell from A1 to the last one."""
    if sum(span.empty for span in spans.values()) > MAX_EMPTY_CELLS:
        tab, span = max(spans.items(), key=lambda item: item[1].empty)
        raise refusal(
            place(path, tab),
            f"the tab reaches to {cell_name(span.rows, span.columns - 1)}, which takes the file over the "
            f"limit of {MAX_EMPTY_CELLS:,} empty cells. Delete stray cells far from the table.",
        )


def check_rows(path: str, tab: str, span: Span) -> None:
    if span.rows > MAX_ROWS:
        raise refusal(place(path, tab), TOO_MANY_ROWS)


def check_repeats(path: str, tabs: Mapping[str, OdsTab], written_bytes: int) -> None:
    """Refuses an ods file that says, in a few bytes, that a cell is repeated millions of times."""
    if sum(tab.repeated_bytes for tab in tabs.values()) > written_bytes + MAX_REPEATED_BYTES:
        raise refusal(
            place(path, max(tabs, key=lambda name: tabs[name].repeated_bytes)),
            f"its repeated cells are over the limit of {MAX_REPEATED_BYTES // 10**6} MB. "
            "Delete cells that were filled beyond the table, or save it as xlsx.",
        )
