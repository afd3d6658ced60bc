"""Tells a formula's real result from the 0 or empty text that a script saved in its place."""

import re
from functools import lru_cache

from ragpill.csv.formats.markup import text_of

# LibreOffice keeps a saved 0 when it opens a file, so saving it again is not enough.
NO_RESULT = (
    "this formula has no saved result. Type its value instead, or recalculate the file and save it "
    "(Excel: Ctrl+Alt+F9; LibreOffice: Data > Calculate > Recalculate Hard)."
)
# xlsxwriter saves 0 as the result of every formula. Once LibreOffice has saved the file, that 0 looks real.
SAVED_ZERO = (
    "this formula's saved result is 0, which can also mean that it was never calculated. If 0 is right, "
    "type 0 in its place. Otherwise recalculate the file and save it "
    "(Excel: Ctrl+Alt+F9; LibreOffice: Data > Calculate > Recalculate Hard)."
)

_SAME_DIGITS = bytes.maketrans(b"123456789", b"000000000")
_QUOTED = re.compile(r""""(?:[^"]|"")*+"|'(?:[^']|'')*+'""")
_BRACKET = re.compile(r"([][(){}])")
_TEXT_FUNCTION = re.compile(
    r"(?:[\w.]+\.)?(?:CONCAT|CONCATENATE|TEXTJOIN|TEXT|LEFT|MID|RIGHT|LOWER|UPPER|PROPER|TRIM|SUBSTITUTE)",
    re.IGNORECASE,
)


def cannot_give(formula: bytes, saved: str) -> bool:
    """Whether `formula` can never have the result `saved`. Only its outermost operation is examined.

    Args:
        formula: The formula as it is escaped in XML, without the leading `=`.
        saved: The result in the file: "0" for the number zero, or "" for empty text.
    """
    # Formulas that were filled down differ in their row numbers only, so they share an entry in the cache.
    return _cannot_give(formula if b"&#" in formula else formula.translate(_SAME_DIGITS), saved)


@lru_cache(maxsize=256)
def _cannot_give(formula: bytes, saved: str) -> bool:
    outermost = _outermost(text_of(formula))
    if any(comparison in outermost for comparison in "=<>"):
        return False
    joined = [part.strip() for part in outermost.split("&")]
    if not saved:
        return '"x"' in joined
    return len(joined) > 1 or joined[0] in ('""', '"x"') or bool(_TEXT_FUNCTION.fullmatch(joined[0]))


def _outermost(formula: str) -> str:
    """Drops what is in brackets and masks quoted text, so that `"a=b"&LEFT(A1)` becomes `"x"&LEFT`."""
    masked = _QUOTED.sub(lambda text: '""' if text[0] == '""' else f"{text[0][0]}x{text[0][0]}", formula)
    depth, kept = 0, []
    for part in _BRACKET.split(masked):
        if _BRACKET.match(part):
            depth += 1 if part in "[({" else -1
        elif not depth:
            kept.append(part)
    return "".join(kept)
