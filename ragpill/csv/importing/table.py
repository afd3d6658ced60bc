"""Turns a table of questions and gold answers into a sheet."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from typing import Any

from ragpill.common.plain import counted, shorten, to_plain
from ragpill.csv.any_table import DoubtfulCells, Records, nested, path_of, read_records
from ragpill.csv.formats.grid import cell_text
from ragpill.csv.formats.tables import TableSource
from ragpill.csv.header import input_name
from ragpill.csv.importing.draft import Draft, Entry, as_cell, as_cells, is_an_input
from ragpill.csv.importing.gold import answers_in, documents_in, is_a_passage
from ragpill.csv.importing.requests import request_in
from ragpill.csv.importing.roles import cell_at, find_roles, named_roles, role_by_key
from ragpill.csv.problems import SheetError, place
from ragpill.csv.rows import GLOBAL
from ragpill.csv.values import read_tags
from ragpill.errors import UsageError

_MAX_ROWS_LISTED = 5
_FENCE = re.compile(r"(?:`{3,}|~{3,}) ?(?P<language>\w*)")


def draft_of_table(source: TableSource, columns: Mapping[str, str] | None) -> Draft:
    named = named_roles(columns)
    doubtful: DoubtfulCells = {}
    records = read_records(source, role_by_key(named), numbers_as_typed=True, doubtful=doubtful)
    try:
        return _TableReader(records, named).draft(doubtful)
    except SheetError:  # it names its cells already
        raise
    except UsageError as error:
        raise UsageError(f"{place(path_of(source))}: {error}") from None


class _TableReader:
    def __init__(self, records: Records, named: dict[str, str]) -> None:
        if not records:
            raise UsageError("it has no rows.")
        self._draft = Draft()
        self._doubts: defaultdict[str, list[int]] = defaultdict(list)  # the row numbers for each warning
        headers = list(dict.fromkeys(header for _, record in records for header in record))
        self._records = list(self._inside_fences(records))
        self._roles = find_roles(self._records, headers, named)
        with_documents = self._records if "gold_sources" in self._roles else []
        self._documents = {number: self._gold(number, row, "gold_sources") for number, row in with_documents}
        if self._has_passages():
            self._documents.clear()
            cause = f"{self._roles.pop('gold_sources')!r} holds passages, and not the names of documents"
            if "gold_sources" in named:
                raise UsageError(f"{cause}. Give a column of file names, ids or titles.")
            self._draft.warnings.append(f"{cause}, so it gives no retrieval checks.")
        rest = [header for header in headers if header not in self._roles.values()]
        self._inputs = {header: name for header in rest if (name := input_name(header)) and is_an_input(name)}
        self._others = [header for header in rest if header not in self._inputs]

    def draft(self, doubtful: DoubtfulCells) -> Draft:
        draft = self._draft
        usable = self._without_doubtful_rows(doubtful)
        read = [(number, entry) for number, row in usable if (entry := self._entry(number, row))]
        found = ", ".join(f"{role} from {header!r}" for role, header in self._roles.items())
        draft.notes.append(f"Read {counted(len(self._records), 'row')}: {found}.")
        entries = self._merged(read)
        for doubt, numbers in self._doubts.items():
            shown = ", ".join(map(str, numbers[:_MAX_ROWS_LISTED])) + ", …" * (
                len(numbers) > _MAX_ROWS_LISTED
            )
            draft.warnings.append(f"{doubt}: {counted(len(numbers), 'row')} ({shown}).")
        if not entries:
            raise UsageError(" ".join(["it has no question.", *draft.warnings]))
        draft.fill(entries)
        return draft

    def _inside_fences(self, records: Records) -> Iterator[tuple[int, dict[str, Any]]]:
        """A table that was copied from markdown, such as an LLM's reply, ends at its closing code fence."""
        is_inside, has_begun = True, False
        for number, record in records:
            first, *rest = record.values() or [None]
            if (
                isinstance(first, str)
                and (fence := _FENCE.fullmatch(first))
                and set(map(_text, rest)) <= {""}
            ):
                is_inside = bool(fence["language"]) or not is_inside or not has_begun
            elif is_inside:
                has_begun = True
                yield number, record
            else:
                self._doubts["Left out, as text after the ``` that ends the table"].append(number)

    def _without_doubtful_rows(self, doubtful: DoubtfulCells) -> Records:
        """Leaves out the rows in which a cell that matters may not hold what its author typed.

        A spreadsheet turns both `1/2` and `2 January` into the same date, so the date cannot stand in for
        either. A turn of a conversation is refused instead, since the later turns depend on it.
        """
        in_use = {*self._roles.values(), *self._inputs}
        cells = [(number, problem) for (number, header), problem in doubtful.items() if header in in_use]
        if not cells:
            return self._records
        turns = {number for number, row in self._records if _text(self._cell(row, "conversation_id"))}
        if refused := [problem for number, problem in cells if number in turns]:
            raise SheetError(refused)
        left_out = dict(cells)
        self._doubts["Left out, as a cell may not hold what was typed in it"] += sorted(left_out)
        self._draft.warnings += [str(problem) for _, problem in cells[:_MAX_ROWS_LISTED]]
        return [(number, row) for number, row in self._records if number not in left_out]

    def _cell(self, record: dict[str, Any], role: str) -> Any:
        return cell_at(record, self._roles[role]) if role in self._roles else None

    def _gold(self, number: int, record: dict[str, Any], role: str) -> tuple[list[str], bool]:
        """The row's gold answers or gold documents, and whether their cell is plain text and not a list."""
        value = nested(self._cell(record, role))
        try:
            found = (answers_in if role == "reference" else documents_in)(value)
        except UsageError as error:
            raise UsageError(f"in row {number}, {self._roles[role]!r}: {error}") from None
        return as_cells(found), isinstance(value, str)

    def _has_passages(self) -> bool:
        """Whether the gold documents are passages. Some titles read like sentences, so it takes a fifth."""
        counts = Counter(name for names, _ in self._documents.values() for name in names)
        return sum(count for name, count in counts.items() if is_a_passage(name)) > counts.total() / 5

    def _entry(self, number: int, record: dict[str, Any]) -> Entry | None:
        entry = self._asked(number, record)
        if entry is None:
            return None
        entry.answers, is_text = self._gold(number, record, "reference")
        if is_text and len(entry.answers) > 1:
            self._doubts["A | in the gold answer is read as standing between alternatives"].append(number)
        entry.documents, is_text = self._documents.pop(number, ([], False))
        if is_text and any(mark in name for name in entry.documents for mark in ",;|"):
            self._doubts["Gold documents with a comma, semicolon or | are read as one name"].append(number)
        entry.tags = sorted(read_tags(_text(self._cell(record, "tags"))))
        entry.case_id = _text(self._cell(record, "case_id"))
        entry.inputs |= {name: text for at, name in self._inputs.items() if (text := _text(record.get(at)))}
        entry.others = {header: _text(record.get(header)) for header in self._others}
        return entry

    def _asked(self, number: int, record: dict[str, Any]) -> Entry | None:
        cell = self._cell(record, "question")
        entry = Entry(_text(cell), conversation_id=_text(self._cell(record, "conversation_id")))
        if isinstance(given := nested(entry.question), dict | list):
            request = request_in(to_plain(given))
            if request and request.earlier_turns and not entry.conversation_id:
                self._doubts["Left out, as a later turn of a conversation"].append(number)
                return None
            if request:
                entry.question = as_cell(request.question)
                entry.inputs = {n: as_cell(text) for n, text in request.inputs.items() if is_an_input(n)}
            elif not isinstance(cell, str):
                self._doubts["Left out, as the question cannot be told in its nested value"].append(number)
                return None
        if entry.question in ("", GLOBAL):
            why = "is *, which in a sheet stands for all questions" if entry.question else "is empty"
            self._doubts[f"Left out, as the question {why}"].append(number)
            return None
        return entry

    def _merged(self, read: list[tuple[int, Entry]]) -> list[Entry]:
        """Merges rows that ask the same, unless their gold answers differ or they are separate turns."""
        entries: list[Entry] = []
        first_to_ask: dict[object, Entry] = {}
        by_answers: dict[object, Entry] = {}
        latest_turn: dict[object, Entry] = {}
        with_id: dict[str, Entry] = {}
        emptied: dict[str, None] = {}
        for number, entry in read:
            key, answers = _identity(entry), frozenset(entry.answers)
            if not entry.conversation_id:
                earlier = by_answers.get((key, answers)) or first_to_ask.get(key)
            elif (earlier := latest_turn.get(entry.conversation_id)) and _identity(earlier) != key:
                earlier = None  # in a conversation, a row can repeat only the turn just before it
            if earlier and _agree(earlier.answers, entry.answers):
                emptied |= dict.fromkeys(_merge(earlier, entry))
                continue
            if entry.case_id and with_id.setdefault(entry.case_id, entry) is not entry:
                raise UsageError(
                    f"in row {number}, the case_id {entry.case_id!r} is also that of another question or "
                    "gold answer. Change it, or give --column case_id= to keep it as a plain column."
                )
            if earlier:
                doubt = "A question comes again with another gold answer, and is a case of its own"
                self._doubts[doubt].append(number)
            entries.append(entry)
            first_to_ask.setdefault(key, entry)
            by_answers[key, answers] = latest_turn[entry.conversation_id] = entry
        if repeats := len(read) - len(entries):
            self._draft.notes.append(f"Rows that repeat a question, and were merged with it: {repeats:,}.")
        if emptied:
            names = shorten(", ".join(emptied), 200)
            self._draft.warnings.append(f"Where merged rows differ, these columns are left empty: {names}.")
        return entries


def _text(cell: Any) -> str:
    return "" if cell is None else as_cell(cell_text(cell))


def _identity(entry: Entry) -> object:
    return entry.asked, entry.conversation_id, entry.case_id


def _agree(answers: list[str], others: list[str]) -> bool:
    return not answers or not others or set(answers) == set(others)


def _merge(kept: Entry, repeat: Entry) -> list[str]:
    """Merges `repeat` into `kept`, and returns the headers of the other columns in which they differ."""
    kept.answers = kept.answers or repeat.answers
    kept.documents = list(dict.fromkeys([*kept.documents, *repeat.documents]))
    kept.tags = sorted({*kept.tags, *repeat.tags})
    differing = [header for header, cell in kept.others.items() if cell != repeat.others[header]]
    kept.others |= dict.fromkeys(differing, "")
    return differing
