"""Helps to search a tab's XML as bytes, because parsing it in Python makes a large file slow to load."""

import html
import re

# What stands between a tag's name and its end. A quoted value may hold `>` and `/`.
ATTRIBUTES = rb"""(?:[^>/"']++|"[^"]*+"|'[^']*+')*+"""

_ATTRIBUTE = re.compile(rb"""([\w:.-]++)\s*=\s*(?:"([^"]*)"|'([^']*)')""")
_COMMENT_OR_CDATA = re.compile(rb"<!(?:--.*?(?:-->|\Z)|\[CDATA\[(.*?)(?:\]\]>|\Z))", re.DOTALL)
_TAG = re.compile(rb"<[^>]*>")


def with_plain_text(xml: bytes) -> bytes:
    """Removes comments and turns CDATA into escaped text, so that every `<` starts a tag."""
    if b"!" not in xml:
        return xml
    return _COMMENT_OR_CDATA.sub(
        lambda found: (found[1] or b"").replace(b"&", b"&amp;").replace(b"<", b"&lt;"), xml
    )


def attributes_of(tag: bytes) -> dict[bytes, bytes]:
    return {name: double or single for name, double, single in _ATTRIBUTE.findall(tag)}


def text_of(xml: bytes) -> str:
    return html.unescape(_TAG.sub(b"", xml).decode(errors="replace"))
