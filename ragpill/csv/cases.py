"""Groups rows into cases."""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field
from itertools import groupby
from operator import itemgetter
from typing import Any

from pydantic_evals import Case

from ragpill.base import BaseEvaluator
from ragpill.base.metadata import TestCaseMetadata
from ragpill.common.plain import shorten
from ragpill.csv.gold import GoldColumn
from ragpill.csv.header import OF_A_CASE
from ragpill.csv.problems import Problem
from ragpill.csv.rows import GLOBAL, Row
from ragpill.evaluators.any_of import AnyOf
from ragpill.results.records import with_inputs


@dataclass
class CaseBuilder:
    problems: list[Problem]
    warnings: list[Problem]
    _gold: GoldColumn = field(init=False)  # from all rows, so `group` must come first

    def global_evaluators(self, rows: list[Row]) -> list[BaseEvaluator]:
        self._gold.check_global_rows(rows, self.problems, self.warnings)
        rows = [row for row in rows if row.question == GLOBAL]
        for row in rows:
            for name in row.optional.keys() & set(OF_A_CASE):
                message = f"{name} belongs to one question, but this row is for all of them. Empty the cell."
                self.problems.append(Problem(row.place(name), message))
        return self._evaluators(rows)

    def group(self, rows: list[Row]) -> list[list[Row]]:
        """The rows of each case, in order of first appearance."""
        self._gold = GoldColumn(rows)
        rows = [row for row in rows if row.question != GLOBAL]
        conversations = self._labels(rows, "conversation_id", "conversations", [row.asked for row in rows])
        turns = [(row.asked, conversation) for row, conversation in zip(rows, conversations, strict=True)]
        case_ids = self._labels(rows, "case_id", "cases", turns)
        cases: defaultdict[object, list[Row]] = defaultdict(list)
        latest_turn: dict[str, object] = {}
        for row, conversation, case_id in zip(rows, conversations, case_ids, strict=True):
            case = row.asked, conversation, case_id
            if conversation:
                if case in cases and latest_turn[conversation] != case:
                    message = (
                        "this question came earlier in the conversation, so the row checks that turn. "
                        "To ask it again, give each turn its own case_id."
                    )
                    self.warnings.append(Problem(row.place("question"), message))
                latest_turn[conversation] = case
            cases[case].append(row)
        return list(cases.values())

    def _labels(self, rows: list[Row], column: str, what: str, asks: Sequence[Hashable]) -> list[str | None]:
        """Each row's value in `column`. An empty cell takes that of the other rows that ask the same."""
        known: defaultdict[Hashable, set[str]] = defaultdict(set)
        for row, asked in zip(rows, asks, strict=True):
            if column in row.optional:
                known[asked].add(row.optional[column])
        if not known:
            return [None] * len(rows)
        labels: list[str | None] = []
        for asked, group in groupby(zip(rows, asks, strict=True), key=itemgetter(1)):
            neighbours = [row for row, _ in group]
            nearby = {row.optional[column] for row in neighbours if column in row.optional}
            for row in neighbours:
                candidates = {row.optional[column]} if column in row.optional else nearby or known[asked]
                if len(candidates) > 1:
                    choices = ", ".join(sorted(candidates)[:5])
                    message = f"this question is in several {what}. Say which: {choices}."
                    self.problems.append(Problem(row.place(column), message))
                labels.append(min(candidates, default=None))
        return labels

    def cases(self, groups: list[list[Row]]) -> list[Case[Any, Any, Any]]:
        cases, names = [], set()
        first_with_id: dict[str, Row] = {}
        for rows in groups:
            values = {}
            if any(row.optional for row in rows):
                values = {
                    name: value for name in OF_A_CASE if (value := self._one_value(rows, name)) is not None
                }
            question, reference = rows[0].question, values.pop("reference", None)
            for row in rows:
                if reference is None and row.evaluator.needs_reference:
                    message = "check is empty. Fill it in, or give this question a 'reference'."
                    self.problems.append(Problem(row.place("check"), message))
            if (
                "case_id" in values
                and (first := first_with_id.setdefault(values["case_id"], rows[0])) is not rows[0]
            ):
                message = (
                    f"case_id {values['case_id']!r} is also that of another "
                    f"question ({first.place('question')})."
                )
                self.problems.append(
                    Problem(next(r for r in rows if "case_id" in r.optional).place("case_id"), message)
                )
            inputs = dict(rows[0].inputs)
            name = values.get("case_id") or with_inputs(question, inputs)
            if name in names:
                name = f"{name} ({values.get('conversation_id') or rows[0].place('question')})"
            names.add(name)
            tags, attributes = _shared([row.evaluator for row in rows])
            attributes |= {f"input.{argument}": value for argument, value in inputs.items()}
            values["gold_sources"] = self._gold.of_case(rows, self.problems)
            is_named = bool(rows[0].tab.inputs)
            case: Case[Any, Any, Any] = Case(
                name=name,
                inputs={"question": question, **inputs} if is_named else question,
                metadata=TestCaseMetadata(tags=tags, attributes=attributes, named_inputs=is_named, **values),
                expected_output=reference,
            )
            case.evaluators += self._evaluators(rows)
            cases.append(case)
        return cases

    def _one_value(self, rows: list[Row], name: str) -> Any:
        filled = [row for row in rows if name in row.optional]
        for row in filled[1:]:
            if row.optional[name] != filled[0].optional[name]:
                mine, other = (shorten(str(r.optional[name]), 40) for r in (row, filled[0]))
                message = f"{name} is {mine!r} here, but {other!r} at {filled[0].place(name)}. Keep one."
                self.problems.append(Problem(row.place(name), message))
        return filled[0].optional[name] if filled else None

    def _evaluators(self, rows: list[Row]) -> list[BaseEvaluator]:
        alternatives: defaultdict[object, list[Row]] = defaultdict(list)
        for index, row in enumerate(rows):
            alternatives[row.optional["any_of"].casefold() if "any_of" in row.optional else index].append(row)
        return [
            group[0].evaluator if len(group) == 1 else self._any_of(group) for group in alternatives.values()
        ]

    def _any_of(self, rows: list[Row]) -> AnyOf:
        members, weight = [row.evaluator for row in rows], self._one_value(rows, "weight")
        return AnyOf(
            members=members,
            tags={tag for member in members for tag in member.tags},
            attributes=_shared(members)[1],
            weight=1 if weight is None else weight,
        )


def _shared(evaluators: list[BaseEvaluator]) -> tuple[set[str], dict[str, Any]]:
    """The tags, and the attributes with their values, that all have."""
    tags, attributes = set(evaluators[0].tags), dict(evaluators[0].attributes)
    for other in evaluators[1:]:
        tags &= other.tags
        if attributes:
            attributes = {
                n: v for n, v in attributes.items() if n in other.attributes and other.attributes[n] == v
            }
    return tags, attributes
