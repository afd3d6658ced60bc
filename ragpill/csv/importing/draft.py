"""Builds a new sheet from a list of questions, with the notes and warnings to show about it."""

import sys
import unicodedata
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field

from rapidfuzz.distance import OSA

from ragpill.common.plain import counted, digest, printable, shorten, to_plain
from ragpill.common.redaction import redact
from ragpill.csv.formats.grid import PADDING
from ragpill.csv.header import OPTIONAL, STANDARD, header_key, input_name
from ragpill.csv.importing.gold import reference_cell
from ragpill.csv.rows import GLOBAL
from ragpill.evaluators.correct import MOST_WORDS
from ragpill.reading.words import count_words

_RESERVED_KEYS = {header_key(name) for name in (*STANDARD, *OPTIONAL, "gold_sources")}
_RETRIEVAL_CHECKS = ("Recall", "MRR")


@dataclass(slots=True)
class Entry:
    """One case of the new sheet. All its texts have been cleaned by `as_cell`."""

    question: str
    inputs: dict[str, str] = field(default_factory=dict)
    answers: list[str] = field(default_factory=list)
    documents: list[str] = field(default_factory=list)
    tags: list[str] = field(default_factory=list)
    conversation_id: str = ""
    case_id: str = ""
    others: dict[str, str] = field(default_factory=dict)

    @property
    def asked(self) -> tuple[str, tuple[tuple[str, str], ...]]:
        return self.question, tuple(sorted(self.inputs.items()))


@dataclass
class Draft:
    header: list[str] = field(default_factory=list)
    rows: list[list[str]] = field(default_factory=list)
    kept: list[str] = field(default_factory=list)  # the headers of the columns that no check reads
    notes: list[str] = field(default_factory=list)  # how the source was understood
    warnings: list[str] = field(default_factory=list)  # what was left out, or may not be what was meant

    def fill(self, entries: list[Entry]) -> None:
        """Builds the sheet: one row for each entry, in order, and then the `*` rows."""
        _keep_apart(entries)
        columns = {
            "Question": [entry.question for entry in entries],
            "test_type": ["Correct" if entry.answers else "NotEmpty" for entry in entries],
            "expected": ["true"] * len(entries),
            "tags": [", ".join(entry.tags) for entry in entries],
            "check": [""] * len(entries),
            "reference": [reference_cell(entry.answers) for entry in entries],
        }
        optional = {
            "gold_sources": ["\n".join(entry.documents) for entry in entries],
            "conversation_id": [entry.conversation_id for entry in entries],
            "case_id": [entry.case_id for entry in entries],
        }
        columns |= {header: cells for header, cells in optional.items() if any(cells)}
        for name in dict.fromkeys(name for entry in entries for name in entry.inputs):
            columns[f"input.{name}"] = [entry.inputs.get(name, "") for entry in entries]
        others = dict.fromkeys(header for entry in entries for header in entry.others)
        for header in others:
            shown = as_cell(header) or "unnamed"
            while shown in columns or _is_reserved(shown) or (shown != header and shown in others):
                shown = f"original {shown}"
            columns[shown] = [entry.others.get(header, "") for entry in entries]
            self.kept.append(shown)
        self.header, self.rows = list(columns), [list(row) for row in zip(*columns.values(), strict=True)]
        if "gold_sources" in columns:
            rest = [""] * (len(columns) - 3)
            self.rows += [[GLOBAL, check, "true", *rest] for check in _RETRIEVAL_CHECKS]
        self._describe(entries)

    def _describe(self, entries: list[Entry]) -> None:
        answered = [entry for entry in entries if entry.answers]
        self.notes.append(
            f"The sheet has {counted(len(entries), 'question')}, {len(answered):,} with Correct."
        )
        if with_documents := sum(bool(entry.documents) for entry in entries):
            self.notes.append(f"Recall and MRR measure the {with_documents:,} with gold documents.")
        if several := sum(len(entry.answers) > 1 for entry in entries):
            self.notes.append(f"Questions with several gold answers, of which any one passes: {several:,}.")
        if self.kept:
            self.notes.append(f"Other columns: {shorten(', '.join(self.kept), 300)}.")
        if unanswered := len(entries) - len(answered):
            (self.warnings if answered else self.notes).append(
                f"Questions with no gold answer, which NotEmpty passes on any answer: {unanswered:,}."
            )
        if long := sum(min(map(count_words, entry.answers)) > MOST_WORDS for entry in answered):
            self.warnings.append(
                f"Gold answers of more than {MOST_WORDS} words: {long:,}. Correct needs a judge for those. "
                "Set RAGPILL_JUDGE_MODEL, or put a short answer in each one's check cell."
            )


def as_cell(text: str) -> str:
    """Masks keys in the text, and normalises it so that it reads back the same from any kind of file."""
    text = printable(redact(to_plain(text)).replace("\r\n", "\n").replace("\r", "\n"))
    return sys.intern(unicodedata.normalize("NFC", text).strip(PADDING))  # many cells repeat


def as_cells(texts: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(filter(None, map(as_cell, texts))))


def is_an_input(name: str | None) -> bool:
    """Whether `name` can follow the dot in an `input.*` header."""
    return bool(name) and name not in ("question", "history") and name == as_cell(name or "")


def _is_reserved(header: str) -> bool:
    """Whether a sheet would give this header a special meaning, or refuse it as a typing mistake."""
    key = header_key(header)
    return input_name(header) is not None or any(
        OSA.distance(key, own) <= (2 if len(own) >= 8 else 1) for own in _RESERVED_KEYS
    )


def _keep_apart(entries: list[Entry]) -> None:
    """Gives ids to entries that ask the same question, since a sheet would otherwise merge them."""
    in_conversations = {entry.asked for entry in entries if entry.conversation_id}
    for entry in entries:
        if not entry.conversation_id and entry.asked in in_conversations:
            entry.conversation_id = f"alone-{digest(entry.asked, entry.answers, entry.case_id)}"
    counts = Counter((entry.asked, entry.conversation_id) for entry in entries)
    seen: Counter[str] = Counter()
    for entry in entries:
        if counts[entry.asked, entry.conversation_id] > 1 and not entry.case_id:
            mark = digest(entry.asked, entry.conversation_id, sorted(entry.answers))
            seen[mark] += 1
            entry.case_id = digest(mark, seen[mark])
