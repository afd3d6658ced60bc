"""What cases and evaluators say about themselves, and how the two combine."""

from dataclasses import dataclass, field
from typing import Any, ClassVar

from ragpill.common.plain import digest


def case_digest(question: str, conversation_id: str | None) -> str:
    """The id of a case that its author gave none."""
    return digest(question, conversation_id)


@dataclass(kw_only=True, slots=True)
class TestCaseMetadata:
    """A `Case`'s metadata. `None` leaves a value to the evaluator or to the run's settings."""

    __test__: ClassVar[bool] = False  # not for pytest to collect

    expected: bool | None = None
    tags: set[str] = field(default_factory=set)
    attributes: dict[str, Any] = field(default_factory=dict)
    case_id: str | None = None
    repeat: int | None = None
    threshold: float | None = None
    conversation_id: str | None = None


@dataclass(kw_only=True, slots=True)
class EvaluatorMetadata:
    """An evaluator's metadata. A global evaluator is one in `Dataset.evaluators`."""

    expected: bool | None = None
    tags: set[str] = field(default_factory=set)
    attributes: dict[str, Any] = field(default_factory=dict)
    is_global: bool = False


def merge_expected(of_case: bool | None, of_evaluator: bool | None, is_global: bool) -> bool:
    winner, fallback = (of_case, of_evaluator) if is_global else (of_evaluator, of_case)
    if winner is not None:
        return bool(winner)
    return True if fallback is None else bool(fallback)


def merge_metadata(
    case_metadata: TestCaseMetadata | None, evaluator_metadata: EvaluatorMetadata
) -> EvaluatorMetadata:
    """The evaluator wins over its own case, a case wins over a global evaluator, and tags are united."""
    case, own = case_metadata or TestCaseMetadata(), evaluator_metadata
    weaker, stronger = (own.attributes, case.attributes)[:: 1 if own.is_global else -1]
    attributes = dict(weaker)
    for name, value in stronger.items():
        if value is not None or name not in attributes:
            attributes[name] = value
    return EvaluatorMetadata(
        expected=merge_expected(case.expected, own.expected, own.is_global),
        tags={*case.tags, *own.tags},
        attributes=attributes,
        is_global=own.is_global,
    )
