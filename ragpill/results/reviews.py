"""Experts' verdicts and comments, stored beside the run whose results they were given on."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import msgspec

from ragpill.common.files import locking, replacing
from ragpill.common.plain import digest
from ragpill.errors import UsageError
from ragpill.results.result import Result, edited_from
from ragpill.results.run_results import RunResults
from ragpill.results.runfile import REVIEWS_FILE, RUN_FILE
from ragpill.results.summary import Tally

REVIEWS_FORMAT = 2

ResultKey = tuple[str, int, str, str]  # the case, the attempt, the check, and the verdict's name


class Review(msgspec.Struct):
    """An expert's verdict or comment on one result. A review that has neither withdraws the earlier ones."""

    case_id: str  # empty for a comment on a row that checked several questions
    attempt: int
    check_id: str
    name: str
    answer_digest: str  # a review holds for this answer in any run, and for no other answer
    passes: bool | None
    comment: str
    time: float

    @property
    def key(self) -> ResultKey:
        return self.case_id, self.attempt, self.check_id, self.name

    @property
    def is_withdrawn(self) -> bool:
        return self.passes is None and not self.comment


class _File(msgspec.Struct):
    format: int
    reviews: list[Review]
    # Digests of the edits in this run's results files that `ragpill review` has already dealt with.
    taken_in: set[str] = set()


def answer_digest(output: Any) -> str:
    return digest(output)[:8]


def key_of(result: Result) -> ResultKey:
    return result.case.case_id, result.reply.attempt, result.check.check_id, result.verdict.name


def _read(run_file: Path) -> _File:
    path = run_file.with_name(REVIEWS_FILE)
    try:
        stored = (
            msgspec.json.decode(path.read_bytes(), type=_File) if path.exists() else _File(REVIEWS_FORMAT, [])
        )
    except msgspec.DecodeError as error:
        raise UsageError(f"{path} is damaged, or needs a newer ragpill: {error}") from None
    if stored.format > REVIEWS_FORMAT:
        raise UsageError(f"{path} has format {stored.format}, which needs a newer ragpill.")
    return stored


def read_reviews(run_file: Path) -> list[Review]:
    return _read(run_file).reviews


def changes_taken_in(run_file: Path) -> set[str]:
    return _read(run_file).taken_in


def reviewed_run_files() -> list[Path]:
    """The run files that have reviews, both of local runs and of runs fetched from MLflow."""
    from ragpill.settings import home

    return [path.with_name(RUN_FILE) for path in home().glob(f"*/*/{REVIEWS_FILE}")]


def add_reviews(run_file: Path, reviews: list[Review], taken_in: Iterable[str] = ()) -> None:
    """Stores reviews beside the run file. A newer review of the same result replaces the older one."""
    path = run_file.with_name(REVIEWS_FILE)
    with locking(path.with_suffix(".lock")):
        stored = _read(run_file)
        merged = {review.key: review for review in (*stored.reviews, *reviews)}
        both = _File(REVIEWS_FORMAT, list(merged.values()), stored.taken_in.union(taken_in))
        with replacing(path) as draft:
            draft.write_bytes(msgspec.json.encode(both))


def reviewed_results(run: RunResults) -> Iterator[tuple[Result, Review]]:
    """Each result with the newest review of the same answer, whichever run that was given on."""
    by_answer: defaultdict[tuple[str, str, str, str], list[Review]] = defaultdict(list)
    for run_file in {run.path, *reviewed_run_files()}:
        for check_id, review in _reviews_that_apply(run, run_file):
            by_answer[review.case_id, review.answer_digest, check_id, review.name].append(review)
    cases = {key[0] for key in by_answer}
    for result in run.results(case for case_id, case in run.planned.items() if case_id in cases):
        case_id, attempt, check_id, name = key_of(result)
        if reviews := by_answer.get((case_id, answer_digest(result.reply.output), check_id, name)):
            review = max(reviews, key=lambda review: (review.attempt == attempt, review.time))
            if not review.is_withdrawn:
                yield result, review


def reviews_for(run: RunResults) -> dict[ResultKey, Review]:
    return {key_of(result): review for result, review in reviewed_results(run)}


def comments_on_whole_rows(run: RunResults) -> dict[str, Review]:
    """The latest comment on each whole row, by check id.

    Such a comment is not about one answer, so it applies for as long as the row's check stays the same.
    """
    reviews = (r for run_file in {run.path, *reviewed_run_files()} for r in read_reviews(run_file))
    whole = sorted((review for review in reviews if not review.case_id), key=lambda review: review.time)
    return {review.check_id: review for review in whole}


def reviewed_tally(run: RunResults) -> tuple[Tally, int]:
    """The run's tally with the experts' verdicts in place of the checks', and how many they gave."""
    counts, verdicts = run.summary.counts(), set()
    for result, review in reviewed_results(run):
        if review.passes is not None:
            counts[result.verdict.outcome] -= 1
            counts["passed" if review.passes else "failed"] += 1
            verdicts.add(review.key)
    return Tally(**counts), len(verdicts)


def _reviews_that_apply(run: RunResults, run_file: Path) -> Iterator[tuple[str, Review]]:
    """Yields each review stored beside `run_file` that applies to `run`, with the id of its check in `run`.

    That id differs from the review's own if the check has been reworded since.
    """
    reviewed: RunResults | None = None
    renamed: dict[str, dict[str, str]] = {}
    for review in read_reviews(run_file):
        if review.case_id not in run.planned:
            continue
        checks = run.planned[review.case_id].checks
        if any(check.check_id == review.check_id for check in checks):
            yield review.check_id, review
            continue
        if not run_file.exists():
            continue
        reviewed = reviewed or RunResults.read(run_file)
        if review.case_id not in renamed and (earlier := reviewed.planned.get(review.case_id)):
            before, now = {c.check_id for c in earlier.checks}, {c.check_id for c in checks}
            edits = edited_from(
                [c for c in earlier.checks if c.check_id not in now],
                [c for c in checks if c.check_id not in before],
            )
            renamed[review.case_id] = {old: new for new, old in edits.items()}
        if check_id := renamed.get(review.case_id, {}).get(review.check_id):
            yield check_id, review
