"""Turns the cards of an HTML page into the data that `templates/page.js` draws."""

from collections.abc import Mapping, Sequence
from typing import Any

import msgspec
from markupsafe import Markup

from ragpill.common.plain import shorten, to_text
from ragpill.reports import wording
from ragpill.results.groups import grouping_attributes, groups_of
from ragpill.results.records import PlannedCase, Reply
from ragpill.results.run_results import Result, RunResults
from ragpill.results.summary import WORST_FIRST

_LONGEST_SOURCE = 5000
# Only this many answers are formatted and marked, since that takes ten times as long as all the rest.
MOST_RENDERED = 500


class Side(msgspec.Struct, gc=False):
    """One answer on a card. `changes` has the kind of change of a result, by the `id` of its verdict."""

    run: RunResults
    title: str
    results: list[Result]
    changes: Mapping[int, str] = {}


class Card(msgspec.Struct, gc=False):
    kind: str
    note: str
    sides: list[Side]


class PageData:
    """Collects a page's cards. To keep the file small, each text is stored once and referred to by number."""

    def __init__(self, run: RunResults) -> None:
        self._numbers: dict[str, int] = {}
        self._attributes = grouping_attributes(
            check for case in run.planned.values() for check in case.checks
        )
        self._turns: list[tuple[int, int, int | None]] = []
        self._turn_before: dict[str, dict[tuple[str, int], int | None]] = {}  # The key is the run's id.
        self._rendered = 0
        self.cards: list[Card] = []

    def as_script(self, kinds: dict[str, str], *, filters_checks: bool = True) -> Markup:
        """The page's data as JSON that is safe inside a script element.

        Args:
            kinds: The label of each kind of card, in the order in which cards are listed.
            filters_checks: Whether the filter by kind looks at each check, or only at the card as a whole.
        """
        order = list(kinds)
        cards = [self._card(card) for card in sorted(self.cards, key=lambda card: order.index(card.kind))]
        page = {"kinds": kinds, "filtersChecks": filters_checks, "cards": cards, "turns": self._turns}
        data = msgspec.json.encode(page | {"texts": list(self._numbers)})
        # Without `<`, no text can close the script element.
        return Markup(data.replace(b"<", b"\\u003c").decode())

    def _text(self, text: str) -> int:
        return self._numbers.setdefault(text, len(self._numbers))

    def _card(self, card: Card) -> dict[str, Any]:
        is_rendered = self._rendered < MOST_RENDERED
        self._rendered += len(card.sides)
        return {
            "kind": card.kind,
            "question": self._text(card.sides[-1].results[0].case.label()),
            "note": card.note,
            "sides": [self._side(side) | (_rendering(side) if is_rendered else {}) for side in card.sides],
        }

    def _side(self, side: Side) -> dict[str, Any]:
        first = side.results[0]
        reply, reasoning = first.reply, first.reply.reasoning
        worst_first = sorted(side.results, key=lambda result: WORST_FIRST.index(result.verdict.outcome))
        return {
            "title": side.title,
            "answer": self._answer(reply),
            "checks": [self._check(side, result) for result in worst_first],
            "reasoning": [self._text(reasoning)] if reasoning else [],
            "turn": self._last_turn_before(side.run, first.case, reply.attempt),
            **self._evidence(reply),
        }

    def _answer(self, reply: Reply) -> int:
        return self._text(f"({reply.error})" if reply.error else reply.shown_answer)

    def _check(self, side: Side, result: Result) -> list[Any]:
        verdict, check = result.verdict, result.check
        reason = f"{verdict.value} {verdict.reason}" if verdict.outcome == "measured" else verdict.reason
        wanted = check.check if check.expected else f"not: {check.check}".removesuffix(": ")
        return [
            verdict.outcome,
            self._text(wording.check_label(side.run, result)),
            self._text(shorten(wanted, 300)),
            self._text(reason),
            [self._text(str(group)) for group in groups_of(check, self._attributes)],
            side.changes.get(id(verdict), ""),
            *([verdict.cause, self._text(verdict.cause_reason)] if verdict.cause else []),
        ]

    def _evidence(self, reply: Reply) -> dict[str, Any]:
        sources = (reply.evidence and reply.evidence.recorded_sources) or []
        calls = (reply.evidence and reply.evidence.recorded_tool_calls) or []
        return {
            "sources": [
                [
                    self._text(shorten(", ".join(f"{k}: {to_text(v)}" for k, v in s.metadata.items()), 200)),
                    self._text(s.text[:_LONGEST_SOURCE] + "…" * (len(s.text) > _LONGEST_SOURCE)),
                ]
                for s in sources
            ],
            "tools": [self._text(shorten(f"{call.name} {to_text(call.arguments)}", 500)) for call in calls],
        }

    def _last_turn_before(self, run: RunResults, case: PlannedCase, attempt: int) -> int | None:
        if not case.earlier_turns:
            return None
        if run.run_id not in self._turn_before:
            self._turn_before[run.run_id] = self._link_turns(run)
        return self._turn_before[run.run_id].get((case.case_id, attempt))

    def _link_turns(self, run: RunResults) -> dict[tuple[str, int], int | None]:
        """Stores each turn with a pointer to the one before it, so that no turn is stored twice."""
        before: dict[tuple[str, int], int | None] = {}
        latest: dict[tuple[str, int], int] = {}
        for case in run.planned.values():
            for attempt in range(case.repeat):
                if case.conversation_id and (reply := run.replies.get((case.case_id, attempt))):
                    previous = before[case.case_id, attempt] = latest.get((case.conversation_id, attempt))
                    latest[case.conversation_id, attempt] = len(self._turns)
                    self._turns.append((self._text(case.label()), self._answer(reply), previous))
        return before


def _rendering(side: Side) -> dict[str, Any]:
    """The answer's markdown, and what the checks found in it and in its sources."""
    # Importing the evaluators is slow, and a notebook's display has no need of them.
    from ragpill.reports.answer_view import answer_nodes, marks_of

    reply = side.results[0].reply
    if reply.error:
        return {"nodes": []}
    marks = [mark for result in side.results for mark in marks_of(result)]
    sources = (reply.evidence and reply.evidence.recorded_sources) or []
    return {
        "nodes": answer_nodes(reply.shown_answer, marks),
        "sourceMarks": [_source_marks(side.results, source.text) for source in sources],
    }


def _source_marks(results: Sequence[Result], text: str) -> list[tuple[int, int, str, bool]]:
    from ragpill.reports.answer_view import source_marks_of

    def in_utf16(place: int) -> int:  # JavaScript counts positions in UTF-16 units.
        return len(text[:place].encode("utf-16-le", "surrogatepass")) // 2

    return [
        (in_utf16(mark.start), in_utf16(mark.end), mark.check, mark.is_wanted)
        for result in results
        for mark in source_marks_of(result, text)
        if mark.end <= _LONGEST_SOURCE
    ]
