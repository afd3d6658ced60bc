"""Keeps a report from replacing a sheet, recorded answers, or verdicts that nobody has read back."""

from pathlib import Path

from ragpill.csv.grid import HEADER_WITHIN_ROWS
from ragpill.csv.problems import Problem, SheetError
from ragpill.errors import UsageError
from ragpill.results.reviews import read_reviews
from ragpill.results.store import find_run_file
from ragpill.reviewing.reading import entries_in, parse_entry, read_result_grids


def refuse_to_overwrite(path: Path) -> None:
    try:
        grids = read_result_grids(path)
    except SheetError:
        return  # empty, or no table
    entries = entries_in(grids)
    if entries is None:
        if any(len(row) > 1 for grid in grids for row in grid.rows[:HEADER_WITHIN_ROWS]):
            raise UsageError(
                f"{path} is a table that ragpill did not write, and is never overwritten. "
                f"Choose another name."
            )
        return
    stored: dict[str, set[object]] = {}
    for entry in entries:
        parsed = parse_entry(entry)
        if not isinstance(parsed, Problem):
            run_id, review = parsed
            if run_id not in stored:
                run_file = find_run_file(run_id)
                stored[run_id] = {
                    (known.key, known.passes) for known in (read_reviews(run_file) if run_file else ())
                }
            if (review.key, review.passes) in stored[run_id]:
                continue
        raise UsageError(
            f"{path} has a verdict or comment that is not stored ({entry.place}). "
            f"Run `ragpill review {path}` first, or choose another name."
        )
