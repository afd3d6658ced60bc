"""What cases and evaluators say about themselves, and how the two combine."""

import ast
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, ClassVar

import msgspec

from ragpill.common.plain import digest, to_plain, to_text
from ragpill.errors import UsageError
from ragpill.results.records import is_gold_header


def case_digest(question: str, conversation_id: str | None, keywords: Mapping[str, Any] | None) -> str:
    """The id for a case whose author gave it no `case_id`."""
    return digest(question, conversation_id, keywords) if keywords else digest(question, conversation_id)


@dataclass(kw_only=True, slots=True)
class TestCaseMetadata:
    """A `Case`'s metadata. `None` leaves a value to the evaluator or to the run's options.

    Attributes:
        expected: Whether the conditions of the case's checks should hold.
        tags: Words to group the case's results by.
        attributes: Other values that are kept with its results.
        case_id: Pairs the case across runs, even if its question is reworded.
        repeat: How many times to ask.
        threshold: The share of those attempts that must pass.
        conversation_id: Cases with the same one are asked in order, as one conversation.
        named_inputs: The case's `inputs` are a dict of the `question` and of the task's keyword arguments.
        gold_sources: The names of the documents that answer the question. `*` stands for any text.
    """

    __test__: ClassVar[bool] = False  # keeps pytest from collecting this as a test class

    expected: bool | None = None
    tags: set[str] = field(default_factory=set)
    attributes: dict[str, Any] = field(default_factory=dict)
    case_id: str | None = None
    repeat: int | None = None
    threshold: float | None = None
    conversation_id: str | None = None
    named_inputs: bool = False
    gold_sources: list[str] = field(default_factory=list)


def read_gold_sources(given: object) -> tuple[str, ...]:
    """Reads the names of gold sources, and sorts them, since their order means nothing.

    They may be given one to a line, as a list, or as the text of a list in the way JSON or pandas writes it.
    """
    if isinstance(given, str) and given.startswith("["):
        with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            given = ast.literal_eval(given)
    plain = to_plain(given)
    # pandas holds whole numbers as floats in a column that has gaps.
    items = (
        int(item) if isinstance(item, float) and item.is_integer() else item
        for item in (plain if isinstance(plain, list) else [plain])
    )
    names = (line.strip() for item in items for line in to_text(item).splitlines())
    return tuple(sorted({name.casefold(): name for name in names if name}.values()))


def gold_sources_of(metadata: TestCaseMetadata | None) -> tuple[str, ...]:
    """A case's gold sources. If the case is from a table of recorded answers, they are in its attributes."""
    if metadata is None:
        return ()
    if metadata.gold_sources:
        return read_gold_sources(metadata.gold_sources)
    for header, cell in metadata.attributes.items():
        if is_gold_header(header):
            return read_gold_sources(cell)
    return ()


def split_inputs(inputs: Any, metadata: object) -> tuple[Any, dict[str, Any]]:
    """A case's question, and the keyword arguments that go with it."""
    if not (isinstance(metadata, TestCaseMetadata) and metadata.named_inputs):
        return inputs, {}
    if not isinstance(inputs, Mapping) or "question" not in inputs:
        raise UsageError("with named_inputs, a case's inputs must be a dict that has the key 'question'.")
    return inputs["question"], {name: value for name, value in inputs.items() if name != "question"}


def read_case_metadata(given: object) -> TestCaseMetadata | None:
    """A case's metadata as a `TestCaseMetadata`, or `None` if it is of the user's own kind.

    `Dataset.from_file` loads a saved `TestCaseMetadata` as a dict, so such a dict is converted back.
    """
    if isinstance(given, TestCaseMetadata):
        return given
    if not isinstance(given, dict) or not isinstance(given.get("expected", ""), bool | None):
        return None
    unknown = given.keys() - TestCaseMetadata.__dataclass_fields__.keys()
    if unknown and not given.keys() >= {"tags", "attributes"}:
        return None  # this is the user's own dict, which happens to have the key `expected`
    for name in unknown:
        raise UsageError(f"a case's metadata has the unknown key {name!r}. Put it under 'attributes'.")
    try:
        return msgspec.convert(given, TestCaseMetadata)
    except msgspec.ValidationError as error:
        raise UsageError(f"a case's metadata is not valid: {error}.") from None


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
    """Combines the metadata of a case with that of one evaluator.

    Where both set a value, an evaluator wins over its own case, and a case wins over a global evaluator.
    The tags of both are kept.

    Args:
        case_metadata: The case's metadata, such as `ctx.metadata`.
        evaluator_metadata: The evaluator's metadata, such as `self.metadata`.
    """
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
