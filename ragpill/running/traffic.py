"""Turns traces of real traffic into a sheet of their distinct questions, and the answers that each got."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from typing import Any

from ragpill.common.plain import counted, shorten
from ragpill.csv.header import header_key
from ragpill.csv.importing.draft import Draft, Entry, as_cell, as_cells, is_an_input
from ragpill.csv.importing.gold import answers_in, documents_in, is_a_passage
from ragpill.csv.importing.roles import GOLD_ANSWER, GOLD_SOURCES, MAYBE_GOLD_ANSWER, named_roles
from ragpill.csv.rows import GLOBAL
from ragpill.errors import UsageError
from ragpill.results.records import Reply
from ragpill.running.capture.stored_traces import StoredTrace, read_trace

_LONGEST_QUESTION = 16_000  # this many characters fit a workbook's cell in any script
_USUAL_NAMES = {"reference": GOLD_ANSWER | MAYBE_GOLD_ANSWER, "gold_sources": GOLD_SOURCES}
_LATER_TURN = "it is a later turn of a conversation whose earlier turns were not all imported"


class Traffic:
    """Collects traces, and makes a sheet of them.

    Call `add` for every trace, and then `draft`. After that, `replies` has the replies to each question.
    """

    def __init__(self, columns: Mapping[str, str] | None) -> None:
        named = named_roles(columns)
        if named.keys() - _USUAL_NAMES.keys():
            raise UsageError(
                "with traces, only reference and gold_sources can be named: each an expectation."
            )
        self._named = named
        self._names = _USUAL_NAMES | {role: {header_key(name)} for role, name in named.items()}
        self._sessions: defaultdict[str, list[tuple[StoredTrace, int | None]]] = defaultdict(list)
        self._left_out: Counter[str] = Counter()
        self._doubts: Counter[str] = Counter()
        self.count = 0
        self.replies: list[list[Reply]] = []

    def add(self, given: Any, turn: int | None) -> None:
        """Adds a trace. `turn` is how many traces of its session came before it, if that is known."""
        trace = read_trace(given)
        trace.spans = []  # the reply already has all that checks need from the spans
        self._sessions[trace.session or trace.trace_id].append((trace, turn))
        self.count += 1

    def draft(self) -> Draft:
        alike: defaultdict[object, list[list[StoredTrace]]] = defaultdict(list)
        for turns in sorted(
            filter(None, map(self._usable, self._sessions.values())), key=lambda t: t[0].began
        ):
            alike[tuple(_entry(trace).asked for trace in turns)].append(turns)
        entries = [entry for conversations in alike.values() for entry in self._entries(conversations)]
        draft = Draft()
        draft.warnings += [f"Left out {counted(n, 'trace')}, as {why}." for why, n in self._left_out.items()]
        if not entries:
            found = f"none of the {self.count:,} traces can be used." if self.count else "no trace was found."
            raise UsageError(" ".join([found, *draft.warnings]))
        draft.warnings += [f"{doubt}: {n:,}." for doubt, n in self._doubts.items()]
        draft.warnings += self._unused_expectations()
        replies = [reply for replies in self.replies for reply in replies]
        errors = sum(bool(reply.error) for reply in replies)
        draft.notes.append(
            f"Read {counted(self.count, 'trace')}: {counted(len(replies) - errors, 'answer')} "
            f"and {counted(errors, 'error')}."
        )
        if conversations := len({entry.conversation_id for entry in entries} - {""}):
            draft.notes.append(f"Sessions of several turns make {counted(conversations, 'conversation')}.")
        draft.fill(entries)
        return draft

    def _usable(self, session: list[tuple[StoredTrace, int | None]]) -> list[StoredTrace]:
        """A session's turns up to the first one that is missing or unusable.

        A later answer was given after a history that the sheet would lack, so it is left out.
        """
        usable: list[StoredTrace] = []
        session.sort(key=lambda pair: pair[0].began)
        # The store orders turns only to the millisecond, so two traces may have each other's turn numbers.
        # The numbers are therefore used only to find the first gap.
        turns = {turn for _, turn in session}
        for at, (trace, _) in enumerate(session):
            why = trace.flaw or _why_no_question(trace)
            shown = trace.request.earlier_turns if trace.request else 0
            if not why and (len(usable) < at or at not in turns or shown > at):
                why = _LATER_TURN
            if why:
                self._left_out[why] += 1
            else:
                usable.append(trace)
        return usable

    def _entries(self, conversations: list[list[StoredTrace]]) -> Iterator[Entry]:
        """Yields an entry for each turn of sessions that all ask the same questions in the same order."""
        for traces in zip(*conversations, strict=True):
            entry = _entry(traces[0])
            entry.conversation_id = as_cell(traces[0].session) if len(conversations[0]) > 1 else ""
            entry.answers = self._expected(traces, "reference")
            entry.documents = self._expected(traces, "gold_sources")
            entry.others = {"trace_id": traces[-1].trace_id}
            self.replies.append([trace.reply for trace in traces])
            yield entry

    def _expected(self, traces: tuple[StoredTrace, ...], role: str) -> list[str]:
        given = [
            expectation
            for trace in traces
            for name, expectation in trace.expectations.items()
            if header_key(name) in self._names[role]
        ]
        if not given:
            return []
        _, latest = max(given, key=lambda expectation: expectation[0])
        if any(value != latest for _, value in given):
            self._doubts[f"Questions whose expectations differ, and whose {role} is the latest"] += 1
        try:
            found = as_cells(answers_in(latest) if role == "reference" else documents_in(latest))
        except UsageError:
            self._doubts[f"Expectations that cannot be read as a {role}"] += 1
            return []
        if role == "gold_sources" and any(map(is_a_passage, found)):
            self._doubts["Expectations that give passages, and not the names of documents"] += 1
            return []
        return found

    def _unused_expectations(self) -> Iterator[str]:
        given = {
            name for turns in self._sessions.values() for trace, _ in turns for name in trace.expectations
        }
        for name in filter(None, self._named.values()):
            if header_key(name) not in map(header_key, given):
                yield f"No trace has a person's expectation named {name!r}."
        if unused := [n for n in given if not any(header_key(n) in names for names in self._names.values())]:
            yield (
                f"These expectations are not used: {shorten(', '.join(sorted(unused)), 200)}. "
                "To use one, give --column reference=NAME."
            )


def _entry(trace: StoredTrace) -> Entry:
    assert trace.request
    inputs = {name: as_cell(text) for name, text in trace.request.inputs.items() if is_an_input(name)}
    return Entry(as_cell(trace.request.question), {name: text for name, text in inputs.items() if text})


def _why_no_question(trace: StoredTrace) -> str | None:
    if not trace.request or (entry := _entry(trace)).question in ("", GLOBAL):
        return "no question can be told in its inputs"
    if max(map(len, [entry.question, *entry.inputs.values()])) > _LONGEST_QUESTION:
        return f"an input has more than {_LONGEST_QUESTION:,} characters"
    return None
