"""Keeps a report from replacing a sheet, recorded answers, or verdicts that nobody has read back."""

from pathlib import Path

from ragpill.analysis.reviewed_file import entries_in, parse_entry, read_result_grids
from ragpill.csv.formats.grid import Grid
from ragpill.csv.problems import Problem, SheetError
from ragpill.errors import UsageError
from ragpill.results.reviews import read_reviews, reviewed_run_files

# A board's workbook has this in its first cell, and its CSV as the last header.
BOARD_MARK = "ragpill board"
BOARD_TABS = ("Board", "Tags", "Questions")


def _is_a_board(grids: list[Grid]) -> bool:
    """A board to which someone has added a tab, or a column after a CSV's last, is their work."""
    if not (grids and grids[0].rows and all(grid.tab in ("", *BOARD_TABS) for grid in grids)):
        return False
    first = grids[0].rows[0]
    return (
        first == [BOARD_MARK] if grids[0].tab else [*first[:2], *first[-1:]] == ["name", "run_id", BOARD_MARK]
    )


def refuse_to_overwrite(path: Path) -> None:
    if not path.stat().st_size:
        return
    try:
        grids = read_result_grids(path)
    except SheetError:
        grids = []
    entries = entries_in(grids)
    if entries is None:
        if _is_a_board(grids):
            return
        raise UsageError(
            f"{path} cannot be read as ragpill's results, so it is not overwritten. Choose another name."
        )
    reviews = (
        review for run_file in (reviewed_run_files() if entries else ()) for review in read_reviews(run_file)
    )
    stored = {(review.key, review.answer_digest, review.passes) for review in reviews}
    for entry in entries:
        parsed = parse_entry(entry)
        if (
            not isinstance(parsed, Problem)
            and (parsed[1].key, parsed[1].answer_digest, parsed[1].passes) in stored
        ):
            continue
        raise UsageError(
            f"{path} has a verdict, or a comment without one, that is not stored ({entry.place}). "
            f"Run `ragpill review {path}` first, or choose another name."
        )
