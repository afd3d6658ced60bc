"""`.csv`: the author's rows, each repeated for every answer that it checked."""

import csv
import re
from collections.abc import Sequence
from pathlib import Path

from ragpill.analysis.differences import Differences
from ragpill.common.plain import printable
from ragpill.reports.sheet_rows import ResultRows, fit
from ragpill.results.run_results import Result, RunResults

_READ_AS_FORMULA = re.compile(r"\s*[=+\-@＝＋－＠](?!\d+(?:[.,]\d+)?$)")


def as_text_cell(cell: str) -> str:
    cell = printable(fit(cell))
    return f"'{cell}" if _READ_AS_FORMULA.match(cell) else cell


def write_run(run: RunResults, comparison: Differences | None, path: Path) -> None:
    rows = ResultRows(run, comparison)
    pages = list(rows.pages())
    header = list(dict.fromkeys(name for page in pages for name in page.header))
    with path.open("w", encoding="utf-8-sig", newline="") as file:  # without the mark, Excel misreads UTF-8
        writer = csv.writer(file)
        writer.writerow(map(as_text_cell, [*header, "Asked", "Attempt", *rows.header]))
        for page in pages:
            places = [page.header.index(name) if name in page.header else None for name in header]
            for line in page.lines:
                own = ["" if at is None else as_text_cell(line.cells[at]) for at in places]
                results: Sequence[Result | None] = line.results
                for result in results or [None]:
                    asked = [result.case.label(), str(result.reply.attempt + 1)] if result else ["", ""]
                    writer.writerow([*own, *map(as_text_cell, [*asked, *rows.cells(result)])])
