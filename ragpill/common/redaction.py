"""Keeps keys out of everything that ragpill stores or shows."""

import os
import re
from typing import Any

MASK = "**********"
# Placeholder keys such as "none" or "ollama" are ordinary words, and masking them would garble answers.
_SHORTEST_SECRET = 8
_SECRET_NAME = re.compile(
    r"(^|[_.-])((api|access|secret|private)_?key|secret|password|token)$", re.IGNORECASE
)

_secrets: tuple[str, ...] = ()


def keep_secret(value: str) -> None:
    """From now on `redact` masks this value."""
    global _secrets
    if len(value) >= _SHORTEST_SECRET and value not in _secrets:
        _secrets = tuple(sorted((*_secrets, value), key=len, reverse=True))


def known_secrets() -> tuple[str, ...]:
    return _secrets


def is_secret_name(name: str) -> bool:
    return _SECRET_NAME.search(name) is not None


def keep_environment_secrets() -> None:
    """Apps and their libraries echo keys in error messages, so mask those that they can see."""
    for name, value in os.environ.items():
        if is_secret_name(name) and not value.isalpha():
            keep_secret(value)


def redact(data: Any) -> Any:
    """Text or plain JSON data with every known secret masked."""
    if isinstance(data, str):
        for secret in _secrets:
            data = data.replace(secret, MASK)
        return data
    if isinstance(data, dict):
        return {key: redact(item) for key, item in data.items()}
    if isinstance(data, list | tuple):
        return [redact(item) for item in data]
    return data
