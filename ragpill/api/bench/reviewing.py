"""Reads and stores the expert's own verdicts. These are the same reviews that `ragpill review` stores."""

import time
from collections.abc import Collection, Iterator
from pathlib import Path

from ragpill.api.bench.grader import Attempt, Question
from ragpill.common.redaction import redact
from ragpill.errors import UsageError
from ragpill.results.records import Grading, Verdict
from ragpill.results.reviews import Review, add_reviews, answer_digest, reviewed_run_files, reviews_for
from ragpill.results.run_results import RunResults
from ragpill.results.runfile import REVIEWS_FILE


class Reviews:
    """The reviews that apply to these questions' answers, whichever run they were given on."""

    def __init__(self, questions: Collection[Question], run: RunResults | None) -> None:
        self._run = run
        self._by_case: dict[str, dict[tuple[int, str, str], Review]] = {}
        if run and _has_reviews(run.path):
            self._find(questions)

    def _find(self, questions: Collection[Question]) -> None:
        found = reviews_for(_as_a_run(questions, self._run)) if self._run else {}
        for (case_id, attempt, check_id, name), review in found.items():
            self._by_case.setdefault(case_id, {})[attempt, check_id, name] = review

    def of(self, question: Question, attempt: Attempt, verdict: Verdict) -> Review | None:
        own = self._by_case.get(question.case.case_id, {})
        return own.get((attempt.stored.attempt, verdict.check_id, verdict.name))

    def given(self, question: Question) -> Iterator[tuple[Verdict, Review]]:
        """Each of the question's results on which the expert has given a verdict."""
        for attempt in question.attempts if question.case.case_id in self._by_case else ():
            for verdict in attempt.verdicts:
                if (review := self.of(question, attempt, verdict)) and review.passes is not None:
                    yield verdict, review

    def add(self, question: Question, result: str, passes: bool | None, comment: str) -> None:
        """Stores a review of the result that `result_name` calls `result`."""
        for attempt in question.attempts:
            stored = attempt.stored
            for verdict in attempt.verdicts:
                if stored.reply and result_name(attempt, verdict) == result:
                    key = stored.attempt, verdict.check_id, verdict.name
                    answer, case_id = answer_digest(stored.reply.output), question.case.case_id
                    review = Review(case_id, *key, answer, passes, redact(comment.strip()), time.time())
                    add_reviews(stored.run.path, [review])
                    self._by_case.pop(case_id, None)
                    self._find([question])  # The review also applies to other attempts with the same answer.
                    return
        raise UsageError("This check or its answer has changed since the page showed it. Reload the page.")


def result_name(attempt: Attempt, verdict: Verdict) -> str:
    """Names a result for the page.

    The name includes a digest of the answer, so that a verdict cannot land on an answer that the expert has
    not seen.
    """
    reply = attempt.stored.reply
    return (
        f"{attempt.stored.attempt}/{reply and answer_digest(reply.output)}/{verdict.check_id}/{verdict.name}"
    )


def disagree(verdict: Verdict, review: Review | None) -> bool:
    """Whether the expert's verdict is the opposite of the check's."""
    is_decided = verdict.outcome in ("passed", "failed")
    return bool(review and is_decided and review.passes is (verdict.outcome == "failed"))


def _has_reviews(run_file: Path) -> bool:
    return bool(reviewed_run_files()) or run_file.with_name(REVIEWS_FILE).exists()


def _as_a_run(questions: Collection[Question], like: RunResults) -> RunResults:
    """Builds the results that a run of the edited sheet on these answers would have."""
    run = RunResults(like.path, like.start)
    for question in questions:
        case = question.case
        case.repeat = len(question.attempts) or case.repeat
        run.planned[case.case_id] = case
        for attempt in question.attempts:
            if reply := attempt.stored.reply:
                run.replies[case.case_id, reply.attempt] = reply
                run.gradings[case.case_id, reply.attempt] = Grading(
                    case.case_id, reply.attempt, attempt.verdicts
                )
    return run
