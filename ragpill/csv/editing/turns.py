"""Refuses edits that would reorder a conversation.

A turn's place is that of its first row, so deleting that row can move the turn.
"""

from collections import defaultdict
from collections.abc import Iterable

from ragpill.common.plain import shorten
from ragpill.csv.editing.changes import Changes
from ragpill.csv.header import Tab
from ragpill.errors import UsageError


def refuse_to_move_turns(tab: Tab, changes: Changes) -> None:
    if "conversation_id" not in tab.table.columns:
        return
    numbers = list(tab.table.rows)
    placed = [((n, 0), changes.row(n)) for n in numbers if n not in changes.deleted]
    end = len(tab.grid.rows)
    placed += (((after if after and tab.grid.separator else end, 1), cells) for after, cells in changes.added)
    before = _turns(tab, tab.table.rows.values())
    after = _turns(tab, (cells for _, cells in sorted(placed, key=lambda pair: pair[0])))
    for conversation, turns in before.items():
        staying = [turn for turn in turns if turn in after[conversation]]
        for was, now in zip(staying, (turn for turn in after[conversation] if turn in turns), strict=True):
            if was != now:
                raise UsageError(
                    f"without its first row, the turn {shorten(was)!r} would come later in the conversation "
                    f"{conversation!r}. Edit that row instead of deleting it."
                )


def _turns(tab: Tab, rows: Iterable[list[str]]) -> defaultdict[str, dict[str, None]]:
    """Each conversation's questions, in order."""
    at = tab.table.columns["question"], tab.table.columns["conversation_id"]
    cells = [["".join(row[column : column + 1]) for column in at] for row in rows]
    known = {question: conversation for question, conversation in cells if conversation}
    turns: defaultdict[str, dict[str, None]] = defaultdict(dict)
    for question, conversation in cells:
        if question and question in known:
            turns[conversation or known[question]][question] = None
    return turns
