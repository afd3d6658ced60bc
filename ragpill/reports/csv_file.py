"""Writes a run as `.csv`: the author's rows, each repeated for every answer that it checked."""

import csv
from collections.abc import Sequence
from pathlib import Path

from ragpill.analysis.differences import Differences
from ragpill.common.plain import printable
from ragpill.csv.results_layout import ASKED, ATTEMPT, KEY, guarded
from ragpill.reports.sealing import BLANK_SEAL
from ragpill.reports.sheet_rows import ResultRows, fit
from ragpill.results.run_results import Result, RunResults


def as_text_cell(cell: str) -> str:
    return guarded(printable(fit(cell)))


def write_run(run: RunResults, comparison: Differences | None, path: Path) -> None:
    rows = ResultRows(run, comparison)
    pages = list(rows.pages())
    header = list(dict.fromkeys(name for page in pages for name in page.header))
    key, seal = rows.header.index(KEY), BLANK_SEAL
    # Without a byte order mark, Excel misreads UTF-8.
    with path.open("w", encoding="utf-8-sig", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(map(as_text_cell, [*header, ASKED, ATTEMPT, *rows.header]))
        for page in pages:
            places = [page.header.index(name) if name in page.header else None for name in header]
            for line in page.lines:
                own = ["" if at is None else as_text_cell(line.cells[at]) for at in places]
                results: Sequence[Result | None] = line.results
                for result in results or [None]:
                    asked = [result.case.label(), str(result.reply.attempt + 1)] if result else ["", ""]
                    cells = rows.cells(result)
                    if seal:
                        cells[key], seal = f"{cells[key]}/{seal}", ""
                    writer.writerow([*own, *map(as_text_cell, [*asked, *cells])])
