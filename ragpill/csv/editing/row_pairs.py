"""Finds the rows of a table again after someone has edited, moved, added and deleted some."""

from collections import defaultdict, deque
from collections.abc import Callable, Hashable, Mapping
from functools import partial
from itertools import combinations
from typing import Any, TypeVar

from ragpill.csv.results_layout import authors_headers
from ragpill.results.records import Table

Cells = dict[str, str]  # A row's filled cells, by header.
Old = TypeVar("Old", bound=Hashable)
New = TypeVar("New", bound=Hashable)

_MOST_LOOKALIKES = 200


def named_rows(table: Table) -> dict[int, Cells]:
    """A table's rows by number, without the columns that ragpill added to a results file."""
    names = authors_headers(table.header)
    return {
        number: {name: cell for name, cell in zip(names, cells, strict=False) if name and cell}
        for number, cells in table.rows.items()
    }


def telling_headers(table: Table) -> list[str]:
    """The headers of the question, the test_type and the check, which together identify a row."""
    at = (table.columns.get(name) for name in ("question", "test_type", "check"))
    return ["" if index is None else table.header[index] for index in at]


def content(cells: Cells) -> frozenset[tuple[str, str]]:
    """What a row says, in a form that can be looked up. Empty cells do not count."""
    return frozenset(cell for cell in cells.items() if cell[1])


def differences(first: Cells, second: Cells) -> list[str]:
    """The headers under which two rows differ."""
    return [name for name in first | second if first.get(name) != second.get(name)]


def equal_rows(
    old: Mapping[Old, Cells], new: Mapping[New, Cells], distance: Callable[[Old, New], Any] | None = None
) -> dict[Old, New]:
    """Pairs each old row with a new row that has the same cells.

    Args:
        old: The rows to find again.
        new: The rows that there are now. Each is paired at most once.
        distance: Chooses the nearest among several equal rows. Without it, equal rows pair in order.
    """
    equal: defaultdict[object, deque[New]] = defaultdict(deque)
    for name, cells in new.items():
        equal[content(cells)].append(name)
    pairs = {}
    for old_name, cells in old.items():
        if same := equal.get(content(cells)):
            pairs[old_name] = min(same, key=partial(distance, old_name)) if distance else same[0]
            same.remove(pairs[old_name])
    return pairs


def paired_rows(old: Mapping[Old, Cells], new: Mapping[New, Cells], telling: list[str]) -> dict[Old, New]:
    """Pairs equal rows, and then edited ones. Those pair only if each is the best match of the other.

    Args:
        old: The rows to find again.
        new: The rows that there are now.
        telling: The headers from `telling_headers`. Two rows can match only if they agree in two of these.
    """
    pairs = equal_rows(old, new)
    taken = set(pairs.values())
    old_left = {name: cells for name, cells in old.items() if name not in pairs}
    new_left = {name: cells for name, cells in new.items() if name not in taken}
    back = _best_matches(new_left, old_left, telling)
    forth = _best_matches(old_left, new_left, telling)
    return pairs | {name: other for name, other in forth.items() if back.get(other) == name}


def _best_matches(
    rows: Mapping[Old, Cells], others: Mapping[New, Cells], telling: list[str]
) -> dict[Old, New]:
    """For each row, the one of the `others` that differs in the fewest cells, unless there is a tie."""

    def likenesses(cells: Cells) -> list[object]:
        return list(combinations([(at, cells.get(name)) for at, name in enumerate(telling)], 2))

    alike: defaultdict[object, list[New]] = defaultdict(list)
    for other, cells in others.items():
        for likeness in likenesses(cells):
            alike[likeness].append(other)
    best = {}
    for name, cells in rows.items():
        groups = (group for each in likenesses(cells) if len(group := alike[each]) <= _MOST_LOOKALIKES)
        distance = {other: len(differences(cells, others[other])) for group in groups for other in group}
        least = min(distance.values(), default=0)
        if len(nearest := [other for other in distance if distance[other] == least]) == 1:
            best[name] = nearest[0]
    return best
