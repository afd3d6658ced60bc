"""Turns a form that the expert has filled in into changes to the sheet's rows."""

from collections.abc import Mapping, Sequence

import msgspec

from ragpill.api.bench.draft import Cells, Change, RowKey
from ragpill.api.bench.forms import Filled, cell_from, filled_from
from ragpill.api.bench.sheet import Sheet
from ragpill.common.redaction import MASK, redact
from ragpill.csv.editing.handing_over import cells_to_hand_over
from ragpill.csv.header import input_name, is_of_a_case
from ragpill.csv.rows import GLOBAL
from ragpill.csv.values import read_boolean
from ragpill.errors import UsageError
from ragpill.evaluators.registry import Registry


class Form(msgspec.Struct):
    """One row, as the page shows and sends it."""

    check: Filled
    row: str | None = None  # A name from `Rows.name`, or `None` for a new row.
    expected: bool = True
    tags: str = ""
    is_global: bool = False
    question: str = ""  # This is used only if the row does not belong to the open question.


class Rows:
    """The rows of a sheet with its unsaved changes."""

    def __init__(self, sheet: Sheet, changes: Mapping[RowKey, Change], registry: Registry) -> None:
        self.sheet, self.changes, self.registry = sheet, changes, registry

    def name(self, key: RowKey) -> str:
        """Names a row for the page. The name includes the file's edition, because row numbers can shift."""
        return f"{self.sheet.edition}:{key[1]}:{key[0]}"

    def key(self, name: str) -> RowKey:
        """The row that a name stands for. Raises `UsageError` if the sheet has changed since it was given."""
        edition, _, rest = name.partition(":")
        number, _, tab = rest.partition(":")
        if edition == self.sheet.edition and tab in self.sheet.tabs and number.isdecimal():
            key = tab, int(number)
            if self.cells(key) and not (key in self.changes and self.changes[key].is_deleted):
                return key
        raise UsageError("The sheet has changed since this check was opened. Open the check again.")

    def cells(self, key: RowKey) -> Cells:
        return (self.sheet.cells(key) or {}) | (self.changes[key].cells if key in self.changes else {})

    def form(self, key: RowKey) -> Form:
        cells: Cells = redact(self.cells(key))
        return Form(
            filled_from(self.registry, cells.get("test_type", ""), cells.get("check", "")),
            self.name(key),
            read_boolean(cells.get("expected", "")) is not False,
            cells.get("tags", ""),
            cells["question"] == GLOBAL,
            cells["question"],
        )

    def changed_by(self, form: Form, siblings: Sequence[RowKey], last_number: int) -> list[Change]:
        """The changes that a form makes, with that of its own row first.

        Args:
            form: What the expert filled in.
            siblings: The rows of the open question.
            last_number: The highest row number that an unsaved edit has used.
        """
        key = self.key(form.row) if form.row else None
        shown, cells = self.form(key) if key else None, {}
        # Only the cells that the expert changed are written, so the others keep their spelling or formula.
        if not shown or form.check.test_type != shown.check.test_type:
            cells["test_type"] = form.check.test_type
        if not shown or form.check != shown.check:
            cells["check"] = cell_from(self.registry, form.check)
        typed = self.cells(key).get("expected", "") if key else ""
        if not shown or form.expected != shown.expected or (typed and read_boolean(typed) is None):
            cells["expected"] = "true" if form.expected else "false"
        if not shown or form.tags != shown.tags:
            cells["tags"] = form.tags.strip()
        if not shown or form.is_global != shown.is_global:
            cells |= self._question_cells(form, key, siblings)
        elif not siblings and form.question != shown.question:
            cells["question"] = form.question.strip()
        if any(MASK in text for text in redact(list(cells.values()))):
            raise UsageError("This holds a key, which does not belong in a sheet. Take it out.")
        if key is None:
            tab = siblings[-1][0] if siblings else next(iter(self.sheet.tabs))
            in_file = [row for of, row in siblings if of == tab and self.sheet.cells((of, row))]
            after = max(
                in_file, default=self.changes[siblings[-1]].after if siblings and not in_file else None
            )
            number = max(self.sheet.ends[tab], last_number) + 1
            return [Change(tab, number, {name: text for name, text in cells.items() if text}, after=after)]
        leaves_its_question = shown and form.is_global and not shown.is_global
        return [
            self._change_to(key, cells),
            *(self._handing_over(key, siblings) if leaves_its_question else ()),
        ]

    def _question_cells(self, form: Form, key: RowKey | None, siblings: Sequence[RowKey]) -> Cells:
        """The cells that say which question a row is for."""
        if form.is_global:
            own = self.cells(key) if key else {}
            return {name: "" for name in own if is_of_a_case(name) or input_name(name)} | {"question": GLOBAL}
        if not siblings:
            if form.question.strip() in ("", GLOBAL):
                raise UsageError("Type the question.")
            return {"question": form.question.strip()}
        return {
            name: text
            for sibling in siblings
            for name, text in self.cells(sibling).items()
            if text and (name in ("question", "case_id", "conversation_id") or input_name(name))
        }

    def deleting(self, key: RowKey, siblings: Sequence[RowKey]) -> list[Change]:
        deleted = msgspec.structs.replace(self._change_to(key, {}), is_deleted=True)
        return [deleted, *self._handing_over(key, siblings)]

    def _handing_over(self, key: RowKey, siblings: Sequence[RowKey]) -> list[Change]:
        """Moves the question's reference and other settings from a row that leaves it to one that stays."""
        others = [sibling for sibling in siblings if sibling != key] if key in siblings else []
        cells = cells_to_hand_over(self.cells(key), [self.cells(other) for other in others])
        return [self._change_to(others[0], cells)] if cells else []

    def _change_to(self, key: RowKey, cells: Cells) -> Change:
        before, earlier = self.sheet.cells(key), self.changes.get(key)
        merged = (earlier.cells if earlier else {}) | cells
        differing = {name: text for name, text in merged.items() if text != (before or {}).get(name, "")}
        return Change(*key, differing, redact(before), after=earlier.after if earlier else None)
