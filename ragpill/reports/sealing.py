"""Seals a results file with a digest of its own bytes, so that ragpill can tell if anyone has saved it."""

import re
from hashlib import blake2b
from pathlib import Path

_LABEL = "ragpill-seal-"
BLANK_SEAL = _LABEL + "0" * 16
SEAL = re.compile(f"/?{_LABEL}[0-9a-f]{{16}}")

_SEAL_BYTES = re.compile(f"{_LABEL}[0-9a-f]{{16}}".encode())


def _sealed(data: bytes) -> bytes | None:
    """The data with the correct seal in place, or `None` if it has no place for a seal."""
    blank, found = _SEAL_BYTES.subn(BLANK_SEAL.encode(), data, count=1)
    mark = _LABEL + blake2b(blank, digest_size=8).hexdigest()
    return blank.replace(BLANK_SEAL.encode(), mark.encode(), 1) if found else None


def seal(path: Path) -> None:
    """Fills in the `BLANK_SEAL` that the file was written with."""
    if data := _sealed(path.read_bytes()):
        path.write_bytes(data)


def is_sealed(path: Path) -> bool:
    data = path.read_bytes()
    return _sealed(data) == data
