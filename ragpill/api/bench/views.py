"""Describes questions for the page, as plain data."""

from collections.abc import Iterable, Iterator
from typing import Any

import msgspec

from ragpill.api.bench.answers import RunAnswers
from ragpill.api.bench.editing import Rows
from ragpill.api.bench.forms import check_in_words, without_escapes
from ragpill.api.bench.grader import NEEDS_JUDGE, Attempt, Question, rows_of
from ragpill.api.bench.reviewing import Reviews, disagree, result_name
from ragpill.common.plain import to_text
from ragpill.reading.characters import fold
from ragpill.reports.answer_view import Span, answer_nodes, marks_of, source_marks_of
from ragpill.results.records import Check, Reply, Verdict
from ragpill.results.result import Result
from ragpill.running.plan import Plan

Data = dict[str, Any]
PAGE_SIZE = 100


class Filter(msgspec.Struct):
    outcome: str = ""  # A question's outcome, or `error`, `disagree` or `unreviewed`.
    tag: str = ""
    cause: str = ""
    search: str = ""
    start: int = 0


def listing(questions: Iterable[Question], wanted: Filter, reviews: Reviews) -> Data:
    words = fold(wanted.search).split()
    found = [q for q in questions if _meets(q, wanted, reviews) and (not words or _has_words(q, words))]
    page = found[wanted.start : wanted.start + PAGE_SIZE]
    return {"count": len(found), "questions": [_line(question, reviews) for question in page]}


def _meets(question: Question, wanted: Filter, reviews: Reviews) -> bool:
    """Whether a question passes the filter. With a tag, only the checks that have this tag count."""
    if wanted.tag:
        ids = {check.check_id for check in question.case.checks if wanted.tag in check.tags}
        if not ids:
            return False
        attempts = [
            Attempt(
                a.stored,
                [verdict for verdict in a.verdicts if verdict.check_id in ids],
                {check_id: why for check_id, why in a.waiting.items() if check_id in ids},
            )
            for a in question.attempts
        ]
        question = Question(question.item, attempts)
    verdicts = [verdict for attempt in question.attempts for verdict in attempt.verdicts]
    if wanted.cause and not any(verdict.cause == wanted.cause for verdict in verdicts):
        return False
    if wanted.outcome == "error":
        return any(verdict.outcome == "error" for verdict in verdicts)
    if wanted.outcome == "disagree":
        return any(disagree(*pair) for pair in reviews.given(question))
    if wanted.outcome == "unreviewed":
        return bool(verdicts) and not any(reviews.given(question))
    return not wanted.outcome or wanted.outcome == question.outcome


def _has_words(question: Question, words: list[str]) -> bool:
    answers = (a.stored.reply.shown_answer for a in question.attempts if a.stored.reply)
    text = fold(" ".join([question.case.label(), *answers]))
    return all(word in text for word in words)


def _line(question: Question, reviews: Reviews) -> Data:
    given = list(reviews.given(question))
    return {
        "id": question.case.case_id,
        "label": question.case.label(160),
        "outcome": question.outcome,
        "is_reviewed": bool(given),
        "disagrees": any(disagree(*pair) for pair in given),
    }


class Detail:
    """One question with all its answers."""

    def __init__(self, question: Question, plan: Plan, rows: Rows, reviews: Reviews) -> None:
        self._question, self._plan, self._rows, self._reviews = question, plan, rows, reviews
        self._checks = {check.check_id: self._check(check) for check in question.case.checks}

    def data(self, baseline: RunAnswers | None) -> Data:
        question, case = self._question, self._question.case
        before = [stored.reply for stored in baseline.of(case) if stored.reply] if baseline else []
        return _line(question, self._reviews) | {
            "label": case.label(),
            "reference": to_text(case.reference),
            "threshold": case.threshold,
            "checks": list(self._checks.values()),
            "attempts": [self._attempt(attempt, before) for attempt in question.attempts],
        }

    def _check(self, check: Check) -> Data:
        keys = list(rows_of(self._plan, check))
        rows = []
        for key in keys:
            form, cells = self._rows.form(key), self._rows.cells(key)
            kind, words = check_in_words(self._rows.registry, cells["test_type"], cells.get("check", ""))
            is_new = self._rows.sheet.cells(key) is None
            place = "new row" if is_new else f"{key[0] * (len(self._rows.sheet.tabs) > 1)} row {key[1]}"
            is_unsaved = key in self._rows.changes
            rows.append(
                {"kind": kind, "words": words, "place": place.strip(), "is_unsaved": is_unsaved}
                | {"form": msgspec.to_builtins(form)}
            )
        return {"id": check.check_id, "tags": check.tags, "is_global": check.is_global, "rows": rows}

    def _attempt(self, attempt: Attempt, baseline: list[Reply]) -> Data:
        question, stored, reply = self._question, attempt.stored, attempt.stored.reply
        if reply is None:
            return {"answer": None, "results": [], "waiting": {}}
        checks = {check.check_id: check for check in question.case.checks}
        results = [Result(question.case, checks[v.check_id], reply, v) for v in attempt.verdicts]
        marks = [self._with_plain_label(mark, result) for result in results for mark in marks_of(result)]
        history = question.history(stored.attempt)
        before = baseline[min(stored.attempt, len(baseline) - 1)] if baseline else None
        return {
            "answer": answer_nodes(reply.shown_answer, marks),
            "error": reply.error,
            "run": stored.run.run_id,
            "sources": self._sources(reply, results),
            "sources_error": reply.evidence and reply.evidence.sources_error,
            "turns": [{"role": turn["role"], "nodes": answer_nodes(turn["content"])} for turn in history],
            "baseline": before
            and {
                "nodes": answer_nodes(before.error or before.shown_answer),
                "is_same": (before.output, before.error) == (reply.output, reply.error),
            },
            "results": [self._result(attempt, verdict) for verdict in attempt.verdicts],
            "waiting": {
                check_id: {"why": why, "needs_judge": why == NEEDS_JUDGE}
                for check_id, why in attempt.waiting.items()
            },
        }

    def _with_plain_label(self, mark: Span, result: Result) -> Span:
        row = self._checks[result.check.check_id]["rows"][0]
        return mark._replace(check=f"{row['kind']}: {row['words']}")

    def _sources(self, reply: Reply, results: list[Result]) -> list[Data] | None:
        sources = reply.evidence.recorded_sources if reply.evidence else None
        return None if sources is None else list(self._each_source(sources, results))

    def _each_source(self, sources: Iterable[Any], results: list[Result]) -> Iterator[Data]:
        for source in sources:
            marks = [
                self._with_plain_label(m, result)
                for result in results
                for m in source_marks_of(result, source.text)
            ]
            details = ", ".join(f"{name}: {to_text(value)}" for name, value in source.metadata.items())
            yield {"details": details[:300], "nodes": answer_nodes(source.text, marks)}

    def _result(self, attempt: Attempt, verdict: Verdict) -> Data:
        review = self._reviews.of(self._question, attempt, verdict)
        values = self._checks[verdict.check_id]["rows"][0]["form"]["check"]["values"]
        return {
            "id": result_name(attempt, verdict),
            "check": verdict.check_id,
            "name": verdict.name,
            "outcome": verdict.outcome,
            "value": verdict.value,
            "reason": without_escapes(verdict.reason, values),
            "cause": verdict.cause,
            "cause_reason": without_escapes(verdict.cause_reason, values),
            "may_ask_judge_again": verdict.outcome == "error"
            and verdict.check_id in self._question.judged_checks
            and verdict not in attempt.stored.standing,
            "passes": review.passes if review else None,
            "comment": review.comment if review else "",
            "disagrees": disagree(verdict, review),
        }
