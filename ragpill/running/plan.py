"""Turns a `Dataset` into the cases and checks of a run, and gives each its stable id."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import chain
from typing import Any

from msgspec.structs import replace
from pydantic import SecretStr
from pydantic_evals import Case, Dataset

from ragpill.base import BaseEvaluator, Origin
from ragpill.base.metadata import (
    TestCaseMetadata,
    case_digest,
    gold_sources_of,
    merge_metadata,
    read_case_metadata,
    split_inputs,
)
from ragpill.common.limits import MAX_REPEAT
from ragpill.common.plain import digest, to_plain, to_text
from ragpill.common.redaction import keep_secret, masked_params
from ragpill.csv.problems import Problem, SheetError, place
from ragpill.errors import UsageError, did_you_mean
from ragpill.evaluators.adapters.columns import ColumnFunction
from ragpill.evaluators.adapters.foreign import ForeignEvaluator, as_base_evaluator
from ragpill.evaluators.any_of import AnyOf, leaves
from ragpill.evaluators.judged import JudgedCheck
from ragpill.judge import Judge, judging
from ragpill.results.records import Check, Choice, PlannedCase, Table, with_inputs
from ragpill.running.choosing import chosen_ids

_NO_METADATA = TestCaseMetadata()
_HOLD_NO_SECRET = frozenset({str, bool, int, float, set, type(None), Origin})


@dataclass(slots=True)
class Item:
    """A case to run. `evaluators` are in the order of `record.checks`."""

    case: Case[Any, Any, Any]
    record: PlannedCase
    evaluators: list[BaseEvaluator]
    column_checks: Collection[str] = ()  # the ids of the checks that need all the answers


class Plan:
    """What a run will ask and check. Running it changes nothing in it, so it can be run again."""

    def __init__(
        self,
        dataset: Dataset[Any, Any, Any],
        judge: Judge,
        *,
        repeat: int = 1,
        threshold: float = 1,
        tags: Collection[str] = (),
        only_cases: Collection[str] | None = None,
        chosen_by: Choice | None = None,
        failed: Collection[str] | None = None,
        stored_attempts: Callable[[PlannedCase], int] | None = None,
    ) -> None:
        """Plans the dataset's cases, and leaves out those that the filters exclude.

        When stored answers are checked, `stored_attempts` says how many of them a case has.
        `failed` has the ids of the cases that failed in the run that `chosen_by` names.
        """
        self.judge, self.repeat, self.threshold, self.tags = judge, repeat, threshold, tuple(tags)
        self.name, self.report_evaluators = dataset.name, list(dataset.report_evaluators)
        self.tables: list[Table] = []
        self.saved_files: dict[str, bytes] = {}
        self._table_index: dict[int, int] = {}
        self._globals = [as_base_evaluator(evaluator) for evaluator in dataset.evaluators]
        with judging(judge):  # a judged check's version includes the judge's
            self.items = [self._item(case) for case in dataset.cases]
        if not self.items:
            raise UsageError("the dataset has no cases.")
        self._tell_apart_cases()
        self._mark_twins()
        self._link_turns()
        if tags:
            self._keep_tags(set(tags))
        all_cases = len(self.items)
        self.chosen_by = chosen_by
        if chosen_by:
            only_cases = chosen_ids([item.record for item in self.items], chosen_by, failed)
        if only_cases is not None:
            self._keep(only_cases)
        self.has_only_some_cases = only_cases is not None and len(only_cases) < all_cases
        if stored_attempts:
            for item in self.items:
                item.record.repeat = stored_attempts(item.record) or item.record.repeat
        self._leaves = list(
            {id(leaf): leaf for i in self.items for e in i.evaluators for leaf in leaves(e)}.values()
        )
        kinds = set(map(type, self._leaves))
        self.uses_judge = any(issubclass(kind, JudgedCheck) for kind in kinds)
        if any(issubclass(kind, ColumnFunction) for kind in kinds):
            self._find_column_checks()

    def prepare(self) -> None:
        """Finds problems that would break a check whatever the answer, before the app is called."""
        with judging(self.judge):
            for leaf in self._leaves:
                leaf.prepare()
                keep_secrets_of(leaf.inner if isinstance(leaf, ForeignEvaluator) else leaf)
        if problems := self.unfit_references():
            raise SheetError(problems)

    def unfit_references(self) -> list[Problem]:
        with judging(self.judge):
            return list(dict.fromkeys(self._unfit_references())) if self.uses_judge else []

    def _unfit_references(self) -> Iterator[Problem]:
        for item in self.items:
            for leaf in chain(*map(leaves, item.evaluators)):
                try:
                    if isinstance(leaf, JudgedCheck):
                        leaf.prepare_for(item.case.expected_output)
                except UsageError as error:
                    origin = leaf.origin
                    row = origin and place(origin.table.path, origin.table.tab, origin.row)
                    yield Problem(row or repr(item.record.label(60)), str(error))

    def _find_column_checks(self) -> None:
        for item in self.items:
            item.column_checks = {
                check.check_id
                for evaluator, check in zip(item.evaluators, item.record.checks, strict=True)
                if any(isinstance(leaf, ColumnFunction) for leaf in leaves(evaluator))
            }

    def conversations(self) -> list[list[Item]]:
        """Each conversation's turns in order. Any other case is a conversation of one turn."""
        turns: defaultdict[object, list[Item]] = defaultdict(list)
        for index, item in enumerate(self.items):
            turns[item.record.conversation_id or index].append(item)
        return list(turns.values())

    def _keep(self, case_ids: Collection[str]) -> None:
        """Leave out the other cases. Turns that lead up to a kept one are still asked, with no checks."""
        dropped = set()
        for turns in self.conversations():
            needed = False
            for item in reversed(turns):
                if item.record.case_id in case_ids:
                    needed = True
                elif needed:
                    item.record.checks, item.evaluators = [], []
                else:
                    dropped.add(item.record.case_id)
        self.items = [item for item in self.items if item.record.case_id not in dropped]

    def _item(self, case: Case[Any, Any, Any]) -> Item:
        metadata = read_case_metadata(case.metadata) or _NO_METADATA
        has_reference = case.expected_output is not None
        own = [as_base_evaluator(evaluator) for evaluator in case.evaluators]
        checks = [self._check(evaluator, metadata, False, has_reference) for evaluator in own]
        checks += [self._check(evaluator, metadata, True, has_reference) for evaluator in self._globals]
        asked, keywords = split_inputs(case.inputs, metadata)
        question, keywords = to_text(asked), keywords and to_plain(keywords)
        if keywords:
            # Only the side effect is wanted here: an input with a name such as `api_key` is registered as a
            # secret.
            masked_params(keywords)
        record = PlannedCase(
            case_id=to_text(metadata.case_id) or case_digest(question, metadata.conversation_id, keywords),
            question=question,
            checks=_tell_apart_checks(checks),
            inputs=None if isinstance(case.inputs, str) else to_plain(case.inputs),
            keywords=keywords if metadata.named_inputs else None,
            reference=to_plain(case.expected_output),
            tags=_sorted(*metadata.tags),
            attributes=to_plain(metadata.attributes) if metadata.attributes else None,
            repeat=self.repeat if metadata.repeat is None else to_plain(metadata.repeat),
            threshold=float(self.threshold if metadata.threshold is None else metadata.threshold),
            conversation_id=None if metadata.conversation_id is None else to_text(metadata.conversation_id),
            name=None if case.name == question else to_text(case.name),
            metadata=to_plain(case.metadata) if metadata is _NO_METADATA else None,
            gold_sources=gold_sources_of(metadata),
        )
        if not (
            type(record.repeat) is int and 1 <= record.repeat <= MAX_REPEAT and 0 < record.threshold <= 1
        ):
            raise UsageError(
                f"{question!r} needs a whole repeat from 1 to {MAX_REPEAT}, and a threshold in (0, 1]."
            )
        return Item(case, record, own + self._globals)

    def _check(
        self, evaluator: BaseEvaluator, case: TestCaseMetadata, is_global: bool, has_reference: bool
    ) -> Check:
        test_type, check = evaluator.describe()
        key = test_type, check, evaluator.expectation(case, is_global)
        tags: Collection[str] = evaluator.tags
        attributes = evaluator.attributes
        if case.tags or case.attributes:
            metadata = evaluator.metadata
            metadata.is_global = is_global
            merged = merge_metadata(case, metadata)
            tags, attributes = merged.tags, merged.attributes
        if not 0 <= evaluator.weight < math.inf:
            raise UsageError(
                f"{test_type} has the weight {evaluator.weight}, but it takes a number of 0 or more."
            )
        rows = [*self._rows(evaluator)]
        table, row = rows[0] if rows else (0, None)
        return Check(
            _check_id(*key),
            *key,
            row=row,
            table=table,
            tags=_sorted(*tags),
            attributes=to_plain(attributes) if attributes else None,
            weight=float(evaluator.weight),
            is_global=is_global,
            version=to_text(evaluator.get_evaluator_version()) or None,
            reads_reference=has_reference and any(leaf.reads_reference for leaf in leaves(evaluator)),
            member_rows=tuple(rows) if type(evaluator) is AnyOf else (),
            reads_gold_sources=evaluator.reads_gold_sources
            or (type(evaluator) is AnyOf and any(leaf.reads_gold_sources for leaf in leaves(evaluator))),
        )

    def _rows(self, evaluator: BaseEvaluator) -> Iterator[tuple[int, int]]:
        for leaf in [evaluator] if evaluator.origin else leaves(evaluator):
            if origin := leaf.origin:
                if id(origin.table) not in self._table_index:
                    self._table_index[id(origin.table)] = len(self.tables)
                    self.tables.append(origin.table)
                    if origin.table.path:
                        self.saved_files[origin.table.path] = origin.saved_file
                yield self._table_index[id(origin.table)], origin.row

    def _tell_apart_cases(self) -> None:
        """Makes case ids unique, since a dataset that is built in code may ask one question twice.

        The name of each such case goes into its id, or its checks do if it has no name.
        """
        records = [item.record for item in self.items]
        if len({record.case_id for record in records}) < len(records):
            marks = [item.case.name or sorted(c.check_id for c in item.record.checks) for item in self.items]
            for record, case_id in zip(records, _unique([r.case_id for r in records], marks), strict=True):
                record.case_id = case_id

    def _mark_twins(self) -> None:
        named = [item.record for item in self.items if item.record.name == item.record.case_id]
        asks = Counter((record.label(), record.conversation_id) for record in named)
        for record in named:
            record.has_twin = asks[record.label(), record.conversation_id] > 1

    def _link_turns(self) -> None:
        for turns in self.conversations():
            if len(turns) > 1:
                repeat, earlier = max(item.record.repeat for item in turns), ""
                for item in turns:
                    item.record.repeat, item.record.earlier_turns = repeat, earlier
                    earlier = digest(earlier, with_inputs(item.record.question, item.record.keywords))

    def _keep_tags(self, wanted: set[str]) -> None:
        known = {tag for item in self.items for check in item.record.checks for tag in check.tags}
        for tag in sorted(wanted - known):
            hint = did_you_mean(tag, known) or f" The tags are: {', '.join(sorted(known)[:30]) or 'none'}."
            raise UsageError(f"no check has the tag {tag!r}.{hint}")
        chosen = set()
        for item in self.items:
            pairs = list(zip(item.record.checks, item.evaluators, strict=True))
            if any(not wanted.isdisjoint(check.tags) for check, _ in pairs):
                chosen.add(item.record.case_id)
                pairs = [(c, e) for c, e in pairs if c.is_global or not wanted.isdisjoint(c.tags)]
                item.record.checks, item.evaluators = [c for c, _ in pairs], [e for _, e in pairs]
        self._keep(chosen)


def sheets_of(dataset: Dataset[Any, Any, Any]) -> tuple[str, ...]:
    """The files that a dataset was loaded from."""
    given = chain(*(case.evaluators for case in dataset.cases), dataset.evaluators)
    evaluators = (evaluator for evaluator in given if isinstance(evaluator, BaseEvaluator))
    origins = (part.origin for evaluator in evaluators for part in (evaluator, *leaves(evaluator)))
    return tuple(dict.fromkeys(origin.table.path for origin in origins if origin and origin.table.path))


# These two are cached to save memory: checks with the same id or the same tags then share one object.
_check_id = lru_cache(maxsize=1024)(digest)


@lru_cache(maxsize=1024)
def _sorted(*tags: str) -> tuple[str, ...]:
    return tuple(sorted(map(to_text, tags)))


def _tell_apart_checks(checks: list[Check]) -> list[Check]:
    """Makes a case's check ids unique. Where rows share an id, their tags and extra columns go into it."""
    ids = [check.check_id for check in checks]
    if len(set(ids)) == len(ids):
        return checks
    marks = [(check.attributes, check.tags, check.is_global) for check in checks]
    return [replace(c, check_id=new) for c, new in zip(checks, _unique(ids, marks), strict=True)]


def _unique(ids: list[str], marks: Sequence[Any]) -> Iterator[str]:
    counts = Counter(ids)
    seen: Counter[str] = Counter()
    for known, mark in zip(ids, marks, strict=True):
        if counts[known] == 1:
            yield known
        else:
            marked = digest(known, mark)
            seen[marked] += 1
            yield digest(marked, seen[marked])


def keep_secrets_of(value: object, depth: int = 0) -> None:
    """Registers each `SecretStr` in an evaluator for masking, since its errors or reasons may quote it."""
    if isinstance(value, SecretStr):
        keep_secret(value.get_secret_value())
    elif depth < 4 and (depth == 0 or isinstance(value, dict | list) or hasattr(value, "model_fields_set")):
        holder = value if isinstance(value, dict | list) else getattr(value, "__dict__", {})
        for item in holder.values() if isinstance(holder, dict) else holder:
            if type(item) not in _HOLD_NO_SECRET:
                keep_secrets_of(item, depth + 1)
