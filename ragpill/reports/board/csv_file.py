"""Writes a board as `.csv`, with a line for each run."""

import csv
from pathlib import Path

from ragpill.analysis.board import Ranking
from ragpill.common.plain import to_text
from ragpill.reports.board import sentences, tables
from ragpill.reports.csv_file import as_text_cell
from ragpill.reports.overwriting import BOARD_MARK


def write_board(board: Ranking, path: Path) -> None:
    records = tables.records(board)
    # A CSV file has no room for text above its table, so the remarks go into the first run's line.
    remarks = " ".join(sentences.remarks(board))
    # Without a byte order mark, Excel misreads UTF-8.
    with path.open("w", encoding="utf-8-sig", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(map(as_text_cell, [*records[0], BOARD_MARK]))
        for number, record in enumerate(records):
            cells = [*record.values(), "" if number else remarks]
            writer.writerow(
                cell if isinstance(cell, float) else as_text_cell(to_text(cell)) for cell in cells
            )
