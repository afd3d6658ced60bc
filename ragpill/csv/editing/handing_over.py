"""Keeps a question's reference, gold sources and other settings when the row that holds them is deleted.

Such a cell may be filled in on any one row of its question. An extra column is different: it describes
its own row's check, so it goes with the row.
"""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence

from ragpill.csv.editing.row_pairs import Cells
from ragpill.csv.header import Tab, is_of_a_case


def cells_to_hand_over(leaving: Cells, staying: Sequence[Cells], names: Mapping[str, str] = {}) -> Cells:
    """The cells of a row that describe its whole question, and that none of the question's other rows has.

    Args:
        leaving: The row that is deleted, or that no longer belongs to the question.
        staying: The question's other rows.
        names: The standard name of each column whose header is spelled differently.
    """
    return {
        header: text
        for header, text in leaving.items()
        if text and staying and is_of_a_case(names.get(header, header))
        if not any(cells.get(header) for cells in staying)
    }


def handed_over(
    tab: Tab, rows: dict[int, Cells], deleted: Collection[int], *, blank_is_above: bool
) -> Iterator[tuple[int, Cells]]:
    """Yields the number of each row that takes over cells from a deleted row, with those cells.

    Args:
        tab: The tab that the rows are in.
        rows: All its rows by number, with the other edits applied. The cells are added to these too.
        deleted: The numbers of the rows that are deleted.
        blank_is_above: Whether an empty question stands for the question above it.
    """
    headers = {name: tab.table.header[at] for name, at in tab.table.columns.items()}
    names = {header: name for name, header in headers.items()}
    asking = [headers["question"], *(tab.table.header[at] for at in tab.inputs.values())]
    labels = [headers[name] for name in ("case_id", "conversation_id") if name in headers]
    asked: dict[int, tuple[str | None, ...]] = {}
    staying: defaultdict[object, list[int]] = defaultdict(list)
    above: tuple[str | None, ...] = ()
    leaving = set(deleted)
    for number, cells in rows.items():
        if headers["question"] in cells or not blank_is_above:
            above = tuple(map(cells.get, asking))
        asked[number] = above
        if number not in leaving:
            staying[above].append(number)
    for number in deleted:
        gone = rows[number]
        siblings = [
            other
            for other in staying[asked[number]]
            if all(rows[other].get(name) in (None, gone.get(name)) for name in labels)
        ]
        if cells := cells_to_hand_over(gone, [rows[other] for other in siblings], names):
            rows[siblings[0]] = rows[siblings[0]] | cells
            yield siblings[0], cells
