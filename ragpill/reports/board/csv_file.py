"""`.csv`: a line for each run."""

import csv
from pathlib import Path

from ragpill.analysis.board import Ranking
from ragpill.common.plain import to_text
from ragpill.reports.board import sentences, tables
from ragpill.reports.csv_file import _as_text
from ragpill.reports.overwriting import BOARD_MARK


def write_board(board: Ranking, path: Path) -> None:
    records = tables.records(board)
    # A table has no place above it for what its reader must know, so the first line carries that.
    remarks = " ".join([f"{sentences.headline(board)}.", sentences.basis(board), *sentences.notices(board)])
    with path.open("w", encoding="utf-8-sig", newline="") as file:  # without the mark, Excel misreads UTF-8
        writer = csv.writer(file)
        writer.writerow(map(_as_text, [*records[0], BOARD_MARK]))
        for number, record in enumerate(records):
            cells = [*record.values(), "" if number else remarks]
            writer.writerow(cell if isinstance(cell, float) else _as_text(to_text(cell)) for cell in cells)
