"""What is wrong with a sheet, and where."""

from collections.abc import Sequence
from typing import NamedTuple

from ragpill.errors import UsageError


class Problem(NamedTuple):
    place: str  # such as `refunds.xlsx:Checks!C14`
    message: str

    def __str__(self) -> str:
        return f"{self.place}  {self.message}"


class SheetError(UsageError):
    """A sheet cannot be used. `problems` has every reason."""

    def __init__(self, problems: Sequence[Problem]) -> None:
        super().__init__(problems)
        self.problems = list(problems)

    def __str__(self) -> str:
        count = len(self.problems)
        lines = (f"  {problem}" for problem in self.problems)
        return "\n".join([f"the sheet has {count} problem{'' if count == 1 else 's'}:", *lines])


class SheetWarning(UserWarning):
    """Part of a sheet was left out, or may not mean what its author meant."""


def cell_name(row: int, column: int) -> str:
    """A cell's address, such as `C14`. `row` counts from 1, and `column` from 0."""
    letters = ""
    while column >= 0:
        column, letter = divmod(column, 26)
        letters, column = chr(ord("A") + letter) + letters, column - 1
    return f"{letters}{row}"


def place(path: str, tab: str = "", row: int | None = None, column: int | None = None) -> str:
    cell = "" if row is None else f"row {row}" if column is None else cell_name(row, column)
    return ":".join(filter(None, [path or "DataFrame", "!".join(filter(None, [tab, cell]))]))


def refusal(where: str, message: str) -> SheetError:
    return SheetError([Problem(where, message)])
