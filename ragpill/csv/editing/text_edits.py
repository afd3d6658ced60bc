"""Edits a CSV file. Rows that do not change keep their exact bytes."""

import codecs
import csv
import io
import re
from collections import defaultdict

from ragpill.csv.editing.changes import CannotKeep, Changes
from ragpill.csv.formats.text_file import written_rows

# The encodings that a byte order mark can name. UTF-32 comes first, because its mark begins with that of
# UTF-16.
_MARKED = ("utf-32-le", "utf-32-be", "utf-8", "utf-16-le", "utf-16-be")


def edited_text_file(changes: Changes) -> bytes:
    grid, separator = changes.grid, changes.grid.separator or ","
    data = grid.saved_file
    marked = next((name for name in _MARKED if data.startswith("\ufeff".encode(name))), None)
    encoding = marked or str(grid.encoding)
    before, rows = written_rows(data.decode(encoding).removeprefix("\ufeff"), separator)
    ending = found[0] if (found := re.search(r"\r\n\Z|[\r\n]\Z", rows[0])) else "\r\n"

    def written(cells: list[str]) -> str:
        line = io.StringIO()
        # With this line ending, the writer quotes a cell that has either of the two characters.
        csv.writer(line, delimiter=separator, lineterminator="\r\n").writerow(cells)
        return line.getvalue().removesuffix("\r\n") + ending

    following = defaultdict(list)
    for after, cells in changes.added:
        following[after or len(rows)].append(written([*cells, *[""] * (changes.width - len(cells))]))
    lines = []
    for number, row in enumerate(rows, 1):
        if number not in changes.deleted:
            lines.append(written(changes.row(number)) if changes.changed.get(number) else row)
        if following[number] and lines and not lines[-1].endswith(("\r", "\n")):
            lines.append(ending)
        lines += following[number]
    text = "\ufeff" * bool(marked) + before + "".join(lines)
    if data.isascii() and not text.isascii() and codecs.lookup(encoding).name in ("ascii", "utf-8", "cp1252"):
        return text.encode("utf-8-sig")  # Without a byte order mark, Excel would misread the new letters.
    try:
        return text.encode(encoding)
    except UnicodeEncodeError as error:
        raise CannotKeep(f"its encoding, {encoding}, has no {error.object[error.start]!r}") from None
