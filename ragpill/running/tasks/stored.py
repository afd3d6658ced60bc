"""Answers that exist already, in a run or a file, to be checked without calling the app."""

import time
import unicodedata
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

from msgspec.structs import replace

from ragpill.common.plain import to_text
from ragpill.common.redaction import redact
from ragpill.csv.recorded import read_recorded
from ragpill.results.records import PlannedCase, Reply, Verdict
from ragpill.results.run_results import RunResults, unchanged_checks
from ragpill.results.runfile import masked


class StoredAnswers:
    """Several answers to one question are its attempts."""

    def __init__(self, task_name: str) -> None:
        self.task_name = task_name
        self.input_columns: dict[str, str] = {}
        self._any_turn = False
        self._run: RunResults | None = None
        self._by_question: defaultdict[tuple[str, str | None], list[Reply | None]] = defaultdict(list)
        self._by_case: dict[tuple[str, str, str], list[Reply | None]] = {}

    @classmethod
    def of_run(cls, run: RunResults) -> "StoredAnswers":
        answers = cls(f"answers of run {run.run_id}")
        answers._run = run
        for case in run.planned.values():
            replies = [run.replies.get((case.case_id, attempt)) for attempt in range(case.repeat)]
            answers._by_case[case.case_id, case.question, case.earlier_turns] = replies
            if not case.earlier_turns:  # a later turn's answer holds only after the same earlier turns
                answers._by_question.setdefault((_key(case.question), case.conversation_id), replies)
        return answers

    @classmethod
    def of_file(cls, path: Path) -> "StoredAnswers":
        answers = cls(f"answers in {path}")
        for case, reply in read_recorded(path, needs_question=True).rows:
            conversation = case.metadata and case.metadata.conversation_id
            answers._by_question[_key(to_text(case.inputs)), conversation].append(reply)
        answers._any_turn = True
        return answers

    @classmethod
    def of_cases(cls, task_name: str, replies: Iterable[tuple[str, str, Reply]]) -> "StoredAnswers":
        """From each case's id, its question, and its one reply."""
        answers = cls(task_name)
        answers._by_case = {(case_id, question, ""): [reply] for case_id, question, reply in replies}
        return answers

    def _replies(self, case: PlannedCase) -> list[Reply | None]:
        # A run holds its questions with any key in them masked.
        asked = redact(case.question) if self._run else case.question
        if found := self._by_case.get((case.case_id, asked, case.earlier_turns)):
            return found
        if case.earlier_turns and not self._any_turn:
            return []
        question = _key(asked)
        return self._by_question.get((question, case.conversation_id)) or self._by_question.get(
            (question, None), []
        )

    def count(self, case: PlannedCase) -> int:
        return len(self._replies(case))

    def reply(self, case: PlannedCase, attempt: int) -> Reply:
        replies = self._replies(case)
        if attempt < len(replies) and (reply := replies[attempt]):
            return replace(reply, case_id=case.case_id, attempt=attempt, time=time.time())
        error = f"no answer to this question among the {self.task_name}"
        return Reply(case.case_id, attempt, time.time(), None, error=error)

    def standing_verdicts(self, case: PlannedCase, attempt: int) -> list[Verdict]:
        """For an answer that cannot be checked again: the verdicts of the checks that have not changed."""
        reply, run = self._replies(case)[attempt], self._run
        if not (run and reply and (grading := run.gradings.get((reply.case_id, reply.attempt)))):
            return []
        unchanged = unchanged_checks(run.planned[reply.case_id], masked(case))
        return [verdict for verdict in grading.verdicts if verdict.check_id in unchanged]


def _key(question: str) -> str:
    return " ".join(unicodedata.normalize("NFC", question).split())
