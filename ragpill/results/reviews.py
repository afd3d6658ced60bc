"""Experts' verdicts, stored beside the run whose results they were given on."""

from pathlib import Path
from typing import Any

import msgspec

from ragpill.common.files import locking, replacing
from ragpill.common.plain import digest
from ragpill.errors import UsageError
from ragpill.results.runfile import REVIEWS_FILE, RUN_FILE

REVIEWS_FORMAT = 1


class Review(msgspec.Struct):
    case_id: str
    attempt: int
    check_id: str
    name: str
    answer_digest: str  # a review holds for this answer in any run, and for no other answer
    passes: bool
    comment: str
    time: float

    @property
    def key(self) -> tuple[str, int, str, str]:
        return self.case_id, self.attempt, self.check_id, self.name


class _File(msgspec.Struct):
    format: int
    reviews: list[Review]


def answer_digest(output: Any) -> str:
    return digest(output)[:8]


def read_reviews(run_file: Path) -> list[Review]:
    path = run_file.with_name(REVIEWS_FILE)
    try:
        stored = (
            msgspec.json.decode(path.read_bytes(), type=_File) if path.exists() else _File(REVIEWS_FORMAT, [])
        )
    except msgspec.DecodeError as error:
        raise UsageError(f"{path} is damaged, or needs a newer ragpill: {error}") from None
    if stored.format > REVIEWS_FORMAT:
        raise UsageError(f"{path} has format {stored.format}, which needs a newer ragpill.")
    return stored.reviews


def reviewed_run_files() -> list[Path]:
    """Of local runs and of fetched ones."""
    from ragpill.settings import home

    return [path.with_name(RUN_FILE) for path in home().glob(f"*/*/{REVIEWS_FILE}")]


def add_reviews(run_file: Path, reviews: list[Review]) -> None:
    """A newer review of the same result replaces the older."""
    path = run_file.with_name(REVIEWS_FILE)
    with locking(path.with_suffix(".lock")):
        merged = {review.key: review for review in (*read_reviews(run_file), *reviews)}
        with replacing(path) as draft:
            draft.write_bytes(msgspec.json.encode(_File(REVIEWS_FORMAT, list(merged.values()))))
