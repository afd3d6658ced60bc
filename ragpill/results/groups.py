"""Pass rates by tag and by attribute."""

from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from ragpill.common.plain import to_text
from ragpill.results.records import Check, Verdict, is_gold_header
from ragpill.results.run_results import RunResults
from ragpill.results.summary import Tally

# An attribute with more values than this, or longer ones, is free text or an id. It is not used for grouping.
MAX_ATTRIBUTE_VALUES = 30
MAX_VALUE_LENGTH = 60


class Group(NamedTuple):
    """One value of an attribute, or a tag if `attribute` is `None`."""

    attribute: str | None
    value: str

    def __str__(self) -> str:
        return self.value if self.attribute is None else f"{self.attribute}={self.value}"


def grouping_attributes(checks: Iterable[Check]) -> set[str]:
    """The attributes that sort checks into a few kinds."""
    values: defaultdict[str, set[str]] = defaultdict(set)
    for check in checks:
        for name, value in (check.attributes or {}).items():
            if len(values[name]) <= MAX_ATTRIBUTE_VALUES:
                values[name].add(to_text(value))
    return {
        name
        for name, seen in values.items()
        if len(seen) <= MAX_ATTRIBUTE_VALUES
        and max(map(len, seen)) <= MAX_VALUE_LENGTH
        and not is_gold_header(name)
    }


def groups_of(check: Check, attributes: set[str]) -> list[Group]:
    groups = [Group(None, tag) for tag in check.tags]
    for name, value in (check.attributes or {}).items():
        if name in attributes and (text := to_text(value)):
            groups.append(Group(name, text))
    return groups


def tallies_by_group(run: RunResults) -> dict[Group, Tally]:
    """The tally of each group. Tags come first and then attributes, each in alphabetical order."""
    attributes = grouping_attributes(check for case in run.planned.values() for check in case.checks)
    verdicts: defaultdict[Group, list[Verdict]] = defaultdict(list)
    for result in run.results():
        for group in groups_of(result.check, attributes):
            verdicts[group].append(result.verdict)
    return {g: run.tally(verdicts[g]) for g in sorted(verdicts, key=lambda g: (g.attribute or "", g.value))}


def weakest_first(run: RunResults) -> list[tuple[str, Tally]]:
    """The name and tally of each group that has a pass rate, with the lowest rate first."""
    rated = [(str(group), tally) for group, tally in tallies_by_group(run).items() if tally.decided]
    return sorted(rated, key=lambda item: item[1].pass_rate or 0)
