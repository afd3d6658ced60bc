"""Answers that exist already, in a run or a file, to be checked without calling the app."""

import time
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from msgspec.structs import replace
from pydantic_evals import Case

from ragpill.base.metadata import TestCaseMetadata, case_digest, split_inputs
from ragpill.common.plain import to_text
from ragpill.common.redaction import redact
from ragpill.csv.recorded import read_recorded
from ragpill.errors import RagpillError
from ragpill.results.answers import Evidence
from ragpill.results.records import PlannedCase, Reply, Verdict, with_inputs
from ragpill.results.replies import read_answer
from ragpill.results.returned import Paths, unpack
from ragpill.results.run_results import RunResults, unchanged_checks
from ragpill.results.runfile import masked


class StoredAnswers:
    """Stored replies, looked up by case. Several answers to one question count as its attempts."""

    def __init__(self, task_name: str) -> None:
        self.task_name = task_name
        self.input_columns: dict[str, str] = {}
        self._is_from_a_file = False
        self._run: RunResults | None = None
        self._by_question: defaultdict[tuple[str, str | None], list[Reply | None]] = defaultdict(list)
        self._by_id: dict[str, list[Reply | None]] = {}
        self._by_case: defaultdict[tuple[str, str, str], list[Reply | None]] = defaultdict(list)

    @classmethod
    def of_run(cls, run: RunResults) -> "StoredAnswers":
        answers = cls(f"answers of run {run.run_id}")
        answers._run = run
        for case in run.planned.values():
            replies = [run.replies.get((case.case_id, attempt)) for attempt in range(case.repeat)]
            asked = _key(case.question, case.keywords)
            answers._by_case[case.case_id, asked, case.earlier_turns] = replies
            if not case.earlier_turns:  # a later turn's answer holds only after the same earlier turns
                answers._by_question.setdefault((asked, case.conversation_id), replies)
        return answers

    @classmethod
    def of_file(cls, path: Path, columns: Mapping[str, str] | None = None) -> "StoredAnswers":
        answers = cls(f"answers in {path}")
        for case, reply in read_recorded(path, columns, needs_question=True).rows:
            metadata = case.metadata or TestCaseMetadata()
            asked = _key(*split_inputs(case.inputs, metadata))
            answers._by_question[asked, metadata.conversation_id].append(reply)
            if case_id := to_text(metadata.attributes.get("case_id")):
                answers._by_case[case_id, asked, ""].append(reply)
        answers._is_from_a_file = True
        return answers

    @classmethod
    def of_cases(
        cls, task_name: str, replies: Iterable[tuple[str, str, dict[str, Any], Reply]]
    ) -> "StoredAnswers":
        """Takes the id, the question, the other inputs and the single reply of each case."""
        answers = cls(task_name)
        for case_id, question, keywords, reply in replies:
            answers._by_case[case_id, _key(question, keywords), ""] = [reply]
        return answers

    @classmethod
    def of_questions(
        cls, task_name: str, replies: Iterable[tuple[Case[Any, Any, Any], list[Reply]]]
    ) -> "StoredAnswers":
        """Takes each case of a sheet with all the replies that it got."""
        answers = cls(task_name)
        for case, attempts in replies:
            question, keywords = split_inputs(case.inputs, case.metadata)
            metadata = case.metadata or TestCaseMetadata()
            case_id = metadata.case_id or case_digest(question, metadata.conversation_id, keywords)
            answers._by_id[case_id] = [*attempts]
        return answers

    def _replies(self, case: PlannedCase) -> list[Reply | None]:
        if self._by_id:
            return self._by_id.get(case.case_id, [])
        # Keys are masked in a run's questions, so this question must be masked too before it can match.
        given: list[Any] = [case.question, case.keywords]
        asked = _key(*(redact(given) if self._run else given))
        if case.has_twin or not self._is_from_a_file:
            turns = "" if self._is_from_a_file else case.earlier_turns
            if found := self._by_case.get((case.case_id, asked, turns)):
                return found
        if case.earlier_turns and not self._is_from_a_file:
            return []
        return self._by_question.get((asked, case.conversation_id)) or self._by_question.get(
            (asked, None), []
        )

    def count(self, case: PlannedCase) -> int:
        return len(self._replies(case))

    def reply(self, case: PlannedCase, attempt: int, paths: Paths) -> Reply:
        replies = self._replies(case)
        if attempt < len(replies) and (reply := replies[attempt]):
            reply = replace(reply, case_id=case.case_id, attempt=attempt, time=time.time())
            return _unpacked_with(reply, paths) if any(paths) and not reply.error else reply
        error = f"no answer to this question among the {self.task_name}"
        if case.keywords and not self._run:
            error += (
                f". Its inputs must be there too, in {', '.join(f'input.{name}' for name in case.keywords)}"
            )
        return Reply(case.case_id, attempt, time.time(), None, error=error)

    def standing_verdicts(self, case: PlannedCase, attempt: int) -> list[Verdict]:
        """The verdicts that the answer got in its own run, from the checks that have not changed since."""
        reply, run = self._replies(case)[attempt], self._run
        if not (run and reply and (grading := run.gradings.get((reply.case_id, reply.attempt)))):
            return []
        unchanged = unchanged_checks(run.planned[reply.case_id], masked(case))
        return [verdict for verdict in grading.verdicts if verdict.check_id in unchanged]


def _unpacked_with(reply: Reply, paths: Paths) -> Reply:
    """Takes apart an object that was stored whole, now that the user has given the paths to its parts."""
    try:
        _, read = read_answer(unpack(reply.output, None, paths))
    except RagpillError as error:
        return replace(reply, error=str(error))
    evidence = read.evidence or Evidence()
    evidence.fill_from(reply.evidence or Evidence())
    return replace(reply, output=read.output, output_type=None, output_classes=(), evidence=evidence)


def _key(question: Any, keywords: Mapping[str, Any] | None) -> str:
    """The text to look a question up by. It ignores spacing, and whether an input says TRUE or true."""
    texts = {name: to_text(value) for name, value in sorted((keywords or {}).items())}
    texts = {
        name: text.lower() if text.lower() in ("true", "false") else text for name, text in texts.items()
    }
    return " ".join(unicodedata.normalize("NFC", with_inputs(to_text(question), texts)).split())
