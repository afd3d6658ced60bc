"""What the author sees in a number cell: 15% where 0.15 is stored."""

import re
from decimal import Decimal

AS_TEXT = "Format the cell as text, and type it again."

_SIMPLE_FORMAT = re.compile(r"(?P<grouped>#,##)?(?P<whole>0+)(?:\.(?P<fraction>0+))?(?P<percent>(?:\\? )?%)?")


def is_general(code: str) -> bool:
    return code.lower() in ("general", "@")


def formatted(number: str, code: str) -> str | None:
    """The number as the format `code` shows it, or `None` if the format is too complex or hides digits."""
    if is_general(code):
        return number
    if code.startswith('"TRUE"'):  # how LibreOffice saves a boolean in xls
        return "FALSE" if number == "0" else "TRUE"
    simple = _SIMPLE_FORMAT.fullmatch(code)
    if not simple:
        return None
    value, decimals = Decimal(number) * (100 if simple["percent"] else 1), len(simple["fraction"] or "")
    if value != Decimal(f"{value:.{decimals}f}"):
        return None
    width = len(simple["whole"]) + (decimals and decimals + 1) + (value < 0)
    digits = f"{value:0{width}{',' if simple['grouped'] else ''}.{decimals}f}"
    return digits + (simple["percent"] or "").removeprefix("\\")
