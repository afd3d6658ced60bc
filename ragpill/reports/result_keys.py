"""The hidden key that says which result a line is about, however the file is sorted or filtered."""

from typing import NamedTuple, Self
from urllib.parse import quote, unquote

from ragpill.common.plain import digest
from ragpill.results.result import Result
from ragpill.results.reviews import answer_digest, key_of


class LineKey(NamedTuple):
    run_id: str
    case_id: str  # This is empty if the line sums up several questions.
    attempt: int
    check_id: str
    name: str
    answer: str  # A digest of the answer.
    filled_in: str = ""  # A digest of the verdict and comment that ragpill wrote into the line, if any.

    @classmethod
    def of(cls, run_id: str, result: Result) -> Self:
        return cls(run_id, *key_of(result), answer_digest(result.reply.output))

    @classmethod
    def parse(cls, text: str) -> Self | None:
        parts = text.split("/")
        if len(parts) < 7 or not parts[3].isdecimal():
            return None
        _, run_id, case_id, attempt, check_id, name, answer, *more = parts
        return cls(run_id, unquote(case_id), int(attempt), check_id, unquote(name), answer, "".join(more[:1]))

    def __str__(self) -> str:
        case_id, name = quote(self.case_id, safe=""), quote(self.name, safe="")
        key = f"run/{self.run_id}/{case_id}/{self.attempt}/{self.check_id}/{name}/{self.answer}"
        return f"{key}/{self.filled_in}" if self.filled_in else key


def review_digest(verdict: str, comment: str) -> str:
    return digest(verdict, comment.split())[:8] if verdict or comment else ""
