"""What custom functions return, and the bounds that turn a measurement into a pass or a fail."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from decimal import Decimal
from numbers import Real
from typing import Any

from pydantic_evals.evaluators import EvaluationReason

from ragpill.base.parameters import Parameter
from ragpill.base.verdicts import Finding, Found
from ragpill.common.plain import shorten, to_text
from ragpill.errors import RagpillError, UsageError
from ragpill.judge import Ruling


@dataclass(kw_only=True, slots=True)
class Score:
    """A result with its explanation. Give exactly one of `passed`, `number`, `label` and `structured`.

    Attributes:
        passed: Whether the condition holds.
        number: A measurement. It passes or fails only if the row gives `min` or `max`.
        label: A category. It passes or fails only if the row gives `one_of`.
        structured: Any data, which is kept under `details`.
        explanation: The reason that reports show.
    """

    passed: bool | None = None
    number: float | None = None
    label: str | None = None
    structured: Any = None
    explanation: str = ""

    def __post_init__(self) -> None:
        given = (self.passed, self.number, self.label, self.structured)
        if sum(value is not None for value in given) != 1:
            raise UsageError("a Score takes exactly one of passed, number, label and structured")
        if self.passed is not None and self.passed not in (True, False):
            raise UsageError(f"a Score's passed must be True or False, not {shorten(repr(self.passed))}")


BOUND_PARAMETERS = {
    name: Parameter(name, annotation, required=False, json_only=True)
    for name, annotation in (
        ("min", float | dict[str, float]),
        ("max", float | dict[str, float]),
        ("one_of", list[str] | dict[str, list[str]]),
    )
}


@dataclass(frozen=True)
class Bounds:
    """A row's `min`, `max` and `one_of`. Each is one value for all results, or a dict by result name."""

    min: float | dict[str, float] | None = None
    max: float | dict[str, float] | None = None
    one_of: list[str] | dict[str, list[str]] | None = None
    higher_is_better: bool = True

    def __post_init__(self) -> None:
        if isinstance(self.min, float) and isinstance(self.max, float) and self.min > self.max:
            raise UsageError("'min' is above 'max'.")

    def apply(self, returned: Any) -> Found:
        """Turns what a function returned into findings, which pass or fail where a bound applies.

        A bound that applies to no result is an error. The row would otherwise look as if it had been checked.
        """
        if type(returned) is bool and (self.min, self.max, self.one_of) == (None, None, None):
            return EvaluationReason(returned, "it holds" if returned else "it does not hold")
        named = returned if isinstance(returned, Mapping) and returned else {"": returned}
        unused = {
            (kind, name)
            for kind in BOUND_PARAMETERS
            if (bound := getattr(self, kind)) is not None
            for name in (bound if isinstance(bound, dict) else [None])
        }
        found = {name: self._finding(name, item, unused) for name, item in named.items()}
        errors = [item for item in found.values() if isinstance(item, Exception)]
        if errors and "" in found:
            raise errors[0]
        if unused and not errors:
            kind, name = min(unused, key=str)
            target = "the result" if name is None else f"a result named {name!r}"
            raise RagpillError(f"{kind!r} does not apply to {target}: got {shorten(to_text(returned))}")
        return found.get("", found)  # type: ignore[return-value]

    def _bound(self, kind: str, name: str, unused: set[Any]) -> Any:
        bound = getattr(self, kind)
        unused.discard((kind, name if isinstance(bound, dict) else None))
        return bound.get(name) if isinstance(bound, dict) else bound

    def _finding(self, name: str, item: Any, unused: set[Any]) -> EvaluationReason | Exception:
        value, why = _unwrap(item)
        if isinstance(item, Score) and item.structured is not None:
            return Finding("structured", why or shorten(to_text(value), 200), details=value)
        if isinstance(value, bool):
            return EvaluationReason(value, why or ("it holds" if value else "it does not hold"))
        if isinstance(value, str):
            allowed = self._bound("one_of", name, unused)
            if allowed is None:
                return EvaluationReason(value, why)
            reason = f"{value!r} is {'' if value in allowed else 'not '}one of {', '.join(allowed)}"
            return Finding(value in allowed, f"{reason}: {why}" if why else reason, details={"label": value})
        if not isinstance(value, Real | Decimal) or not math.isfinite(value):
            return RagpillError(
                f"the function returned {shorten(repr(value))}. Return a bool, a finite number, a label, "
                "a Score or a dict of them, or raise SkipCheck"
            )
        number = float(value)
        low, high = self._bound("min", name, unused), self._bound("max", name, unused)
        if low is None and high is None:
            return Finding(value if isinstance(value, int) else number, why, number, self.higher_is_better)
        too_low, too_high = low is not None and number < low, high is not None and number > high
        side = f"below {low:g}" if too_low else f"above {high:g}" if too_high else "within the bounds"
        reason = f"{number:g} is {side}" + (f": {why}" if why else "")
        return Finding(not (too_low or too_high), reason, number, self.higher_is_better)


def _unwrap(item: Any) -> tuple[Any, str]:
    """Returns a result's value as a plain Python value, and its explanation."""
    value, why = item, ""
    if isinstance(item, Score):
        value = next(v for v in (item.passed, item.number, item.label, item.structured) if v is not None)
        value, why = value if item.passed is None else bool(value), item.explanation
    elif isinstance(item, Ruling):
        value, why = item
    elif isinstance(item, EvaluationReason):
        value, why = item.value, item.reason or ""
    return value.item() if getattr(value, "ndim", None) == 0 else value, why
