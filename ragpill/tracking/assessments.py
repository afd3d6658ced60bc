"""Turns an attempt's verdicts into MLflow assessments, in a form that its Compare view shows correctly.

That view has some habits that decide the form:

- It makes a column of each name, and sorts them. So the other verdicts get names that sort after `passed`.
- It leaves an assessment that carries an error out of its rates.
- It shows an assessment that has no value as an error.
- It has no rate for a column that mixes true and false with other values.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, TypeVar

from mlflow.entities import Assessment, AssessmentSource, Expectation, Feedback

from ragpill.common.plain import digest, shorten, to_text
from ragpill.results.kinds import all_passed, measurement
from ragpill.results.records import Check, PlannedCase, Reply
from ragpill.results.reviews import Review
from ragpill.results.run_results import Result
from ragpill.results.summary import WORST_FIRST, worst_outcome
from ragpill.tracking.ids import assessment_id
from ragpill.tracking.text import storable, storable_data

T = TypeVar("T")

_LONGEST_KIND = 100
_LONGEST_TEXT = 10_000  # the checks of one assessment share this many characters
_SHORT_TEXT = 300
_BY_CODE = AssessmentSource("CODE", "ragpill")
_BY_EXPERT = AssessmentSource("HUMAN", "ragpill review")


class Assessor:
    """Makes the assessments of one trace. `place` says where a check is in the sheet."""

    def __init__(self, run_id: str, trace_id: str, judge: str | None, place: Callable[[Check], str]) -> None:
        self._run_id, self._trace_id, self._judge, self._place = run_id, trace_id, judge, place

    def assess(
        self, case: PlannedCase, reply: Reply, results: Sequence[Result], reviews: Sequence[Review]
    ) -> list[Assessment]:
        found = [*self._overall(reply, results)]
        for name, group in _grouped((_column(result), result) for result in results).items():
            found.append(self._of_a_kind(name, group, reply.time))
        by_key = {(result.check.check_id, result.verdict.name): result for result in results}
        reviewed = [(by_key[r.check_id, r.name], r) for r in reviews if (r.check_id, r.name) in by_key]
        judged = [(result, review) for result, review in reviewed if review.passes is not None]
        for kind, pairs in _grouped((_kind(pair[0].check), pair) for pair in judged).items():
            found.append(self._review(f"review: {kind}", pairs))
        if remarks := [(result, r) for result, r in reviewed if r.passes is None and r.comment]:
            found.append(self._comments(remarks))
        if case.reference not in (None, ""):
            # MLflow's own scorers look for the reference under this name.
            reference = storable(to_text(case.reference), _LONGEST_TEXT)
            source = AssessmentSource("HUMAN", "ragpill sheet")
            found.append(self._make(Expectation, "expected_response", source, reply.time, {}, reference))
        return found

    def _overall(self, reply: Reply, results: Sequence[Result]) -> Iterator[Assessment]:
        """Yields the `passed` assessment.

        An attempt in which no verdict counts gets none, and so stays out of the rate.
        """
        verdicts = [result.verdict for result in results]
        if (has_passed := all_passed(verdicts)) is None:
            return
        if reply.error:
            why = f"The app failed: {storable(reply.error, _LONGEST_TEXT)}"
        else:
            unmet = [result for result in results if result.verdict.outcome in ("failed", "error")]
            why = self._listed(unmet, _SHORT_TEXT) if unmet else "No check failed."
        about = {"outcome": [worst_outcome(verdicts)], "cause": [verdict.cause for verdict in verdicts]}
        yield self._make(Feedback, "passed", _BY_CODE, reply.time, about, has_passed, why)

    def _of_a_kind(self, name: str, results: Sequence[Result], time: float) -> Assessment:
        verdicts = [result.verdict for result in results]
        outcome = worst_outcome(verdicts)
        value: object
        if outcome == "skipped":
            value = ", ".join(sorted({_kind(result.check) for result in results}))
        else:
            value = measurement(verdicts) if outcome == "measured" else all_passed(verdicts)
        source, judge = _BY_CODE, self._judge
        if judge and outcome != "skipped" and any(judge in (r.check.version or "") for r in results):
            source = AssessmentSource("LLM_JUDGE", storable(judge, 250))
        about = _about(results) | {"outcome": [outcome], "score": [v.score for v in verdicts]}
        about["cause"] = [verdict.cause for verdict in verdicts]
        why = self._listed(results, max(_SHORT_TEXT, _LONGEST_TEXT // len(results)))
        return self._make(Feedback, name, source, time, about, storable_data(value, _LONGEST_TEXT), why)

    def _review(self, name: str, pairs: Sequence[tuple[Result, Review]]) -> Assessment:
        """One assessment for the expert's verdicts on one kind of check.

        It has a name of its own, or MLflow would mix those verdicts into the checks' rates.
        """
        reviews, longest = [review for _, review in pairs], max(_SHORT_TEXT, _LONGEST_TEXT // len(pairs))
        why = storable(reviews[0].comment, longest)
        if len(pairs) > 1:
            why = "\n\n".join(
                self._entry("pass" if review.passes else "fail", result, review.comment, longest)
                for result, review in pairs
            )
        return self._make(
            Feedback,
            name,
            _BY_EXPERT,
            max(review.time for review in reviews),
            _about([result for result, _ in pairs]),
            all(review.passes for review in reviews),
            why or None,
        )

    def _comments(self, pairs: Sequence[tuple[Result, Review]]) -> Assessment:
        """One assessment for the expert's comments that came without a verdict."""
        text = storable("\n".join(review.comment for _, review in pairs), _LONGEST_TEXT)
        latest, about = max(review.time for _, review in pairs), _about([result for result, _ in pairs])
        return self._make(Feedback, "review comment", _BY_EXPERT, latest, about, text)

    def _listed(self, results: Sequence[Result], longest: int) -> str:
        return "\n\n".join(
            self._entry(_outcome_text(result), result, result.verdict.reason, longest) + _cause_text(result)
            for result in sorted(results, key=lambda result: WORST_FIRST.index(result.verdict.outcome))
        )

    def _entry(self, outcome: str, result: Result, reason: str, longest: int) -> str:
        """One result in Markdown, such as: **failed**, row 7, not Contains `refund`: the answer has it."""
        check = result.check
        words = [
            "" if check.expected else "not",
            check.test_type,
            check.check and _verbatim(shorten(check.check, longest)),
            result.verdict.name and f"/ {_verbatim(shorten(result.verdict.name, longest))}",
        ]
        head = ", ".join(filter(None, [f"**{outcome}**", self._place(check), " ".join(filter(None, words))]))
        return storable(f"{head}: {reason[:longest]}" if reason else head)

    def _make(
        self,
        kind: type[Feedback | Expectation],
        name: str,
        source: AssessmentSource,
        time: float,
        about: dict[str, Any],
        value: Any,
        why: str | None = None,
    ) -> Assessment:
        metadata = {
            key: storable(text, 250)
            for key, values in about.items()
            if (text := ", ".join(dict.fromkeys(str(value) for value in values if value is not None)))
        }
        assessment = kind(
            name=name,
            value=value,
            source=source,
            trace_id=self._trace_id,
            metadata=metadata | {"mlflow.assessment.sourceRunId": self._run_id},
            create_time_ms=int(time * 1000),
            last_update_time_ms=int(time * 1000),
            rationale=why,
        )
        assessment.assessment_id = assessment_id(self._trace_id, name, source.source_type)
        return assessment


def _column(result: Result) -> str:
    """The name of the assessment that a result goes into, which is its column in MLflow.

    A result that passes or fails goes under its check's kind even if it has a name. An error of that check
    has no name, and must land in the same column.
    """
    verdict = result.verdict
    if verdict.outcome == "skipped":
        return "skipped"
    if verdict.outcome != "measured":
        return f"test: {_kind(result.check)}"
    name = _fit_for_a_name(verdict.name) if verdict.name else _kind(result.check)
    return f"score: {name}" + ("" if verdict.higher_is_better else " (lower is better)")


def _kind(check: Check) -> str:
    return _fit_for_a_name(check.test_type.removesuffix("Evaluator") or check.test_type)


def _fit_for_a_name(text: str) -> str:
    """Makes text fit for an assessment's name.

    Dots are replaced, since MLflow's filters read them as a path. Text that is cut gets a digest, so that two
    long names stay distinct.
    """
    name = storable(text.replace(".", "·"), _LONGEST_KIND)
    return name if len(text) <= _LONGEST_KIND else f"{name}-{digest(text)[:6]}"


def _outcome_text(result: Result) -> str:
    verdict = result.verdict
    if verdict.outcome == "measured":
        return f"measured {shorten(str(verdict.value), _SHORT_TEXT)}"
    return verdict.outcome if verdict.score is None else f"{verdict.outcome} ({verdict.score:g})"


def _cause_text(result: Result) -> str:
    verdict = result.verdict
    text = f" (cause: {verdict.cause}, since {verdict.cause_reason})"
    return storable(text) if verdict.has_known_cause else ""


def _about(results: Sequence[Result]) -> dict[str, Any]:
    return {key: [getattr(r.check, key) for r in results] for key in ("check_id", "row", "version")}


def _verbatim(text: str) -> str:
    """Formats text as Markdown code, so that a pattern keeps its stars and backslashes."""
    if "`" not in text:
        return f"`{text}`"
    fence = "`" * (max(map(len, re.findall("`+", text))) + 1)
    return f"{fence} {text} {fence}"


def _grouped(pairs: Iterable[tuple[str, T]]) -> dict[str, list[T]]:
    groups: defaultdict[str, list[T]] = defaultdict(list)
    for key, item in pairs:
        groups[key].append(item)
    return groups
