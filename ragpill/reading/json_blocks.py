"""The JSON in an answer."""

import json
import re
from typing import Any

import msgspec

from ragpill.reading.lazy import lazy_re

_IN_A_FENCE = lazy_re(r"```[A-Za-z]*\s(.*)```", re.DOTALL)
_START = lazy_re(r'\{\s*["}]|\[\s*\{\s*"')
_DECODER = json.JSONDecoder()


def whole_json(text: str) -> Any:
    """The text as JSON, bare or in one code fence. Raises `ValueError` if it is anything else."""
    fenced = _IN_A_FENCE.fullmatch(text := text.strip())
    try:
        return msgspec.json.decode(fenced[1] if fenced else text)
    except (msgspec.DecodeError, RecursionError) as error:
        raise ValueError(f"the answer is not valid JSON ({error})") from None


def only_json(text: str) -> Any:
    """The text as JSON, or else the one object or list of objects that stands among its prose."""
    try:
        return whole_json(text)
    except ValueError as error:
        blocks, at = [], 0
        while start := _START.search(text, at):
            try:
                block, at = _DECODER.raw_decode(text, start.start())
            except (ValueError, RecursionError):
                raise error from None  # a part of broken JSON must not pass for the whole
            blocks.append(block)
        if not blocks:
            raise
        if any(block != blocks[0] for block in blocks):
            raise ValueError(
                f"the answer has {len(blocks)} JSON blocks, so it is not clear which is meant"
            ) from None
        return blocks[0]
