"""Keeps keys out of everything that ragpill stores or shows."""

import json
import os
import re
from contextlib import suppress
from itertools import takewhile
from operator import eq
from pathlib import Path
from typing import Any
from urllib.parse import quote

from ragpill.common.secret_names import is_a_word, is_secret, secrets_within

MASK = "**********"
# Placeholder keys such as "none" or "ollama" are ordinary words, and masking them would garble answers.
# A value that mixes letters and digits is no word, so it is masked even if it is a little shorter.
_SHORTEST_SECRET = 8
_SHORTEST_MIXED_SECRET = 6
# Apps, libraries and checks all shorten text, so a long enough piece of a key is masked too. To find such
# pieces, each key is split into chunks of half that length. Every piece contains at least one whole chunk.
_SHORTEST_PIECE = 16
_CHUNK = _SHORTEST_PIECE // 2
_RANDOM_RUN = re.compile(rf"[\w+/=-]{{{_SHORTEST_PIECE + 1},}}")


class _Known:
    secrets: tuple[str, ...] = ()  # the longest first
    # Each entry has a chunk, the run of a key's characters that it is from, and its offset in that run.
    chunks: tuple[tuple[str, str, int], ...] = ()
    signs: tuple[bytes, ...] = ()  # encoded JSON that contains none of these has nothing to mask
    environment: dict[Any, Any] | None = None  # as it was when it was last searched for keys


def keep_secret(value: str) -> None:
    """From now on `redact` masks this value, also as it would be written in JSON or in a URL."""
    value = value.strip()
    if _is_too_short_to_mask(value) or value in _Known.secrets:
        return
    forms = {value, json.dumps(value)[1:-1], quote(value, safe="", errors="replace")}
    _Known.secrets = tuple(sorted({*_Known.secrets, *forms}, key=len, reverse=True))
    _Known.chunks += tuple(
        (run[at : at + _CHUNK], run, at)
        for run in _RANDOM_RUN.findall(value)
        for at in range(0, len(run) - _CHUNK + 1, _CHUNK)
    )
    texts = {*(secret[:_CHUNK] for secret in _Known.secrets), *(chunk for chunk, _, _ in _Known.chunks)}
    _Known.signs = tuple(
        json.dumps(text, ensure_ascii=False)[1:-1].encode(errors="replace") for text in texts
    )


def _is_too_short_to_mask(value: str) -> bool:
    is_mixed = any(map(str.isdigit, value)) and any(map(str.isalpha, value))
    return len(value) < (_SHORTEST_MIXED_SECRET if is_mixed else _SHORTEST_SECRET)


def keep_secrets_within(text: str) -> None:
    """Registers the credentials in an address or a connection string as secrets.

    One that is short or an ordinary word is masked only where it has the same text around it.
    """
    for secret, marked in secrets_within(text):
        keep_secret(marked if is_a_word(secret) or _is_too_short_to_mask(secret) else secret)


def keep_if_secret(name: str, value: str) -> bool:
    keep_secrets_within(value)
    if not is_secret(name, value):
        return False
    value = re.sub(r"^(Bearer|Basic|Token) ", "", value)
    if not is_a_word(value):
        keep_secret(value)
    return True


def keep_environment_secrets() -> None:
    """Registers the keys in the environment and in `.env`, since apps echo them in error messages."""
    _Known.environment = dict(_raw_environment())
    for name, value in os.environ.items():
        keep_if_secret(name, value)
    keep_dotenv_secrets(Path())


def keep_dotenv_secrets(folder: Path) -> None:
    with suppress(OSError, UnicodeDecodeError):  # reading the settings reports a broken file
        if (path := folder / ".env").is_file():
            from dotenv import dotenv_values

            for name, value in dotenv_values(path).items():
                keep_if_secret(name, value or "")


def _catch_up() -> None:
    if _raw_environment() != _Known.environment:  # The app has set a variable, as `load_dotenv()` does.
        keep_environment_secrets()


def _raw_environment() -> Any:
    """The dict inside `os.environ`. Reading the public mapping takes too long to do for every record."""
    return getattr(os.environ, "_data", os.environ)


def may_hold_a_secret(encoded_json: bytes) -> bool:
    """A quick test that spares most records from `redact`."""
    _catch_up()
    return any(sign in encoded_json for sign in _Known.signs)


def redact(data: Any) -> Any:
    """Text or plain JSON data with every known secret masked."""
    if isinstance(data, str):
        return _redact_text(data)
    if isinstance(data, dict):
        masked: dict[Any, Any] = {}
        for key, item in data.items():
            name = redact(key)
            masked[f"{name} {len(masked)}" if name in masked else name] = redact(item)
        return masked
    if isinstance(data, list | tuple):
        return [redact(item) for item in data]
    return data


def _redact_text(text: str) -> str:
    if len(text) < _SHORTEST_MIXED_SECRET:
        return text
    _catch_up()
    for secret in _Known.secrets:
        text = text.replace(secret, MASK)
    for chunk, run, place in _Known.chunks:
        if chunk in text:
            text = _without_pieces(text, chunk, run, place)
    return text


def _without_pieces(text: str, chunk: str, run: str, place: int) -> str:
    kept, done, at = [], 0, text.find(chunk)
    while at >= 0:
        before = _alike(text[max(done, at - place) : at][::-1], run[:place][::-1])
        after = _alike(text[at : at + len(run)], run[place:])
        if before + after >= _SHORTEST_PIECE:
            kept += [text[done : at - before], MASK]
            done = at + after
        at = text.find(chunk, max(done, at + 1))
    return "".join([*kept, text[done:]])


def _alike(one: str, other: str) -> int:
    """The length of the two texts' common prefix."""
    return sum(takewhile(bool, map(eq, one, other)))


def masked_params(params: Any, name: str = "") -> Any:
    """Masks each value in plain data, at any depth, whose name marks it as a key, such as `api_key`."""
    if isinstance(params, dict):
        return {key: masked_params(value, key) for key, value in params.items()}
    if isinstance(params, list):
        return [masked_params(value, name) for value in params]
    if params is None or isinstance(params, bool):
        return params
    return MASK if keep_if_secret(name, str(params)) else params
