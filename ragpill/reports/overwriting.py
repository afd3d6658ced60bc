"""Keeps a report from replacing a sheet, recorded answers, or verdicts that nobody has read back."""

from pathlib import Path

from ragpill.analysis.reviewed_file import entries_in, parse_entry, read_result_grids
from ragpill.csv.problems import Problem, SheetError
from ragpill.errors import UsageError
from ragpill.results.reviews import read_reviews, reviewed_run_files


def refuse_to_overwrite(path: Path) -> None:
    if not path.stat().st_size:
        return
    try:
        entries = entries_in(read_result_grids(path))
    except SheetError:
        entries = None
    if entries is None:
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
