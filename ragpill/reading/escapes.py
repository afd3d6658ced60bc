"""Takes JSON's escapes and LaTeX's wrappers off a text."""

import json
import re

from ragpill.reading.characters import FRACTION_SLASH
from ragpill.reading.lazy import lazy_re
from ragpill.reading.views import Edit, View

_CODE_POINTS = r"(?:\\u[0-9a-fA-F]{4})+"
_ANY_ESCAPE, _CODE_POINT = lazy_re(rf'{_CODE_POINTS}|\\["\\/nrt]'), lazy_re(_CODE_POINTS)
_HOLDS_JSON = lazy_re(r'\A\s*(?:\[\s*["{\[]|\{\s*")|```json', re.IGNORECASE)
_IS_JSON = lazy_re(r'\s*(?:\[\s*["{\[]|\{\s*"|\[[-\d.,\s]+\]\s*\Z)')
# In JSON, [41,42] is two numbers, so a comma outside a string gets a space after it.
_STRING_OR_COMMA = lazy_re(r'"(?:[^"\\]|\\.?)*+(?:"|\Z)|,(?=[-\d])', re.DOTALL)

_WRAPPERS = "boxed|fbox|text(?:bf|it|rm|normal)?|math(?:rm|bf|it|sf)|operatorname|mbox|underline|num"
_SYMBOLS = {
    **{"times": "×", "cdot": "·", "div": "÷", "pm": "±", "approx": "≈", "sim": "~", "mu": "μ", "pi": "π"},
    **{"le": "≤", "leq": "≤", "ge": "≥", "geq": "≥", "euro": "€", "pounds": "£", "degree": "°", "%": "%"},
    **dict.fromkeys([",", ";", ":", " ", "quad", "qquad"], " "),
    **dict.fromkeys(["!", "left", "right", "displaystyle", "(", ")"], ""),
}
_LATEX = lazy_re(
    r"(?=[\\{}^$])(?:"
    r"(?P<kept>\\\[[\d,-]{1,20}\\\]|\\\\|\\[${}])"  # an escaped citation, and markdown's own escapes
    r"|\\[dt]?frac\{(?P<above>\d{1,20})\}\{(?P<below>\d{1,20})\}"
    rf"|(?P<wrapper>\\(?:{_WRAPPERS}) ?\{{)"
    r"|(?P<degree>\^(?:\\circ|\{\\circ\}))|\^\{(?P<power>-?\d{1,3})\}|\{(?P<separator>[,.])\}"
    r"|\\(?P<symbol>[A-Za-z]+|[%,;:! ()])|(?P<delimiter>\\[\[\]]|\$\$)|(?P<brace>[{}]))"
)
# Two prices must not read as a formula. So, as in Pandoc, a formula has no space just inside its dollar
# signs, and no digit after the second.
_FORMULA = lazy_re(r"(?<![\\$\w])\$(?=[^\s$])(?:\\.|[^$\n\\]){1,300}+(?<=\S)\$(?![\d$])")


def without_json_escapes(view: View) -> View:
    if view.text.lstrip().startswith(("{", "[")) and _IS_JSON.match(view.text):
        view = view.replaced(_STRING_OR_COMMA, lambda match: ", " if match[0] == "," else match[0])
    if "\\" not in view.text:
        return view
    escapes = _ANY_ESCAPE if _HOLDS_JSON.search(view.text) else _CODE_POINT
    return view.replaced(escapes, lambda match: json.loads(f'"{match[0]}"').encode(errors="replace").decode())


def without_latex(view: View) -> View:
    if view.text.count("$") > 1:
        signs = (at for match in _FORMULA.finditer(view.text) for at in (match.start(), match.end() - 1))
        view = view.edited([(at, at + 1, "") for at in signs])
    if not any(sign in view.text for sign in ("\\", "{,}", "^{", "$$")):
        return view
    edits: list[Edit] = []
    open_braces: list[bool] = []  # for each open brace, whether a wrapper opened it
    for match in _LATEX.finditer(view.text):
        if match["wrapper"] or match["brace"] == "{":
            open_braces.append(bool(match["wrapper"]))
        closes_a_wrapper = match["brace"] == "}" and bool(open_braces) and open_braces.pop()
        if (new := "" if closes_a_wrapper else _as_read(match)) is not None:
            edits.append((match.start(), match.end(), new))
    return view.edited(edits)


def _as_read(match: re.Match[str]) -> str | None:
    if match["above"]:
        gap = " " * match.string[match.start() - 1 : match.start()].isdigit()
        return f"{gap}{match['above']}{FRACTION_SLASH}{match['below']}"
    if match["power"]:
        return f"^{match['power']}"
    if match["symbol"]:
        return _SYMBOLS.get(match["symbol"])
    return "°" if match["degree"] else "" if match["wrapper"] or match["delimiter"] else match["separator"]
