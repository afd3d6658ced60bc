"""Turns what an evaluator found into verdicts, each with one of the five outcomes."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Real
from typing import Any

from pydantic_evals.evaluators import EvaluationReason

from ragpill.common.plain import shorten, to_plain, to_text
from ragpill.errors import (
    NoAnswer,
    NoEvidence,
    NoEvidenceEitherWay,
    RagpillError,
    SkipCheck,
    StopRun,
    describe_error,
)
from ragpill.results.emptiness import is_hollow
from ragpill.results.records import NO_EVIDENCE, Reply, Verdict

# What `run` returns. An exception in place of a named result makes that one result an error or a skip.
Found = EvaluationReason | Mapping[str, EvaluationReason | Exception]


@dataclass
class Finding(EvaluationReason):
    """An `EvaluationReason` with more to record: a number beside a pass or fail, or data for a reader."""

    score: float | None = None
    higher_is_better: bool = True
    details: Any = None


def verdicts_from(found: object, expected: bool, when_unwanted: str) -> list[Verdict]:
    """The verdicts for what `run()` returned or raised. A `StopRun` is raised again."""
    if isinstance(found, StopRun):
        raise found
    try:
        if isinstance(found, Mapping) and found:
            return [_verdict(item, expected, when_unwanted, to_text(name)) for name, item in found.items()]
        return [_verdict(found, expected, when_unwanted, "")]
    except Exception as error:  # an odd value, such as a number too large for a float
        return [_verdict(error, expected, when_unwanted, "")]


def doubt_passes(verdicts: list[Verdict], reply: Reply) -> None:
    """Takes back passes that depend on something being absent, if the answer is cut off or empty data."""
    for verdict in verdicts:
        if verdict.outcome == "passed" and reply.cut_off:
            verdict.outcome, verdict.value = "error", False
            verdict.reason = "the answer was cut off at the token limit, so what it does not say is not known"
        elif verdict.outcome == "passed" and is_hollow(reply.output):
            verdict.outcome, verdict.value = "failed", False
            verdict.reason = f"the app gave no answer: {shorten(to_text(reply.output))} has nothing in it"


def _verdict(found: object, expected: bool, when_unwanted: str, name: str) -> Verdict:
    if not isinstance(found, EvaluationReason):
        return _verdict_without_value(found, expected, name)
    value: Any = found.value
    if type(value) is not bool and getattr(value, "ndim", None) == 0:
        value = value.item()  # a numpy scalar
    reason = to_text(found.reason)
    if isinstance(value, bool):
        if not expected:
            ending = when_unwanted if value else "as expected"
            reason = f"{reason.rstrip('.') or ('it holds' if value else 'it does not hold')}, {ending}"
        verdict = Verdict("passed" if value == expected else "failed", value == expected, reason, name)
    elif isinstance(value, str):
        verdict = Verdict("measured", to_text(value), reason, name)
    elif isinstance(value, Real) and math.isfinite(value):
        verdict = Verdict(
            "measured", int(value) if isinstance(value, int) else float(value), reason, name, float(value)
        )
    else:
        problem = (
            f"the evaluator's value is {shorten(repr(value))}; it must be a bool, a finite number or a label"
        )
        return Verdict("error", False, to_text(problem), name)
    if isinstance(found, Finding):
        if found.score is not None and math.isfinite(found.score):
            verdict.score = float(found.score)
        verdict.higher_is_better = bool(found.higher_is_better)
        verdict.details = to_plain(found.details)
    return verdict


def _verdict_without_value(found: object, expected: bool, name: str) -> Verdict:
    if isinstance(found, NoAnswer):
        return Verdict("failed", False, to_text(str(found)), name)
    if isinstance(found, NoEvidence):
        if expected and not isinstance(found, NoEvidenceEitherWay):
            return Verdict("failed", False, to_text(str(found)), name, details=NO_EVIDENCE)
        return Verdict("skipped", None, to_text(str(found)), name, details=NO_EVIDENCE)
    if isinstance(found, SkipCheck):
        return Verdict("skipped", None, to_text(str(found)) or "does not apply", name)
    if not isinstance(found, BaseException):
        found = RagpillError(
            f"run() returned {shorten(repr(found))}. Write: return EvaluationReason(value=True, reason='why')"
        )
    details = to_plain(getattr(found, "details", None)) if isinstance(found, RagpillError) else None
    return Verdict("error", False, to_text(describe_error(found)), name, details=details)
