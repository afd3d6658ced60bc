"""A question's reference and the like may stand on any one of its rows, and must not be deleted with it."""

from collections import defaultdict
from collections.abc import Collection, Iterator

from ragpill.csv.editing.row_pairs import Cells
from ragpill.csv.header import Tab, is_of_a_case


def handed_over(
    tab: Tab, rows: dict[int, Cells], deleted: Collection[int], *, blank_is_above: bool
) -> Iterator[tuple[int, Cells]]:
    """The cells to give to rows that stay. `rows` already have the other edits."""
    headers = {name: tab.table.header[at] for name, at in tab.table.columns.items()}
    shared = [header for name, header in (headers | {h: h for h in tab.extras}).items() if is_of_a_case(name)]
    asking = [headers["question"], *(tab.table.header[at] for at in tab.inputs.values())]
    labels = [headers[name] for name in ("case_id", "conversation_id") if name in headers]
    asked: dict[int, tuple[str | None, ...]] = {}
    staying: defaultdict[object, list[int]] = defaultdict(list)
    above: tuple[str | None, ...] = ()
    for number, cells in rows.items():
        if headers["question"] in cells or not blank_is_above:
            above = tuple(map(cells.get, asking))
        asked[number] = above
        if number not in deleted:
            staying[above].append(number)
    for number in deleted:
        gone = rows[number]
        siblings = [
            other
            for other in staying[asked[number]]
            if all(rows[other].get(name) in (None, gone.get(name)) for name in labels)
        ]
        alone = {h: gone[h] for h in shared if h in gone and not any(h in rows[other] for other in siblings)}
        if siblings and alone:
            rows[siblings[0]] = rows[siblings[0]] | alone
            yield siblings[0], alone
