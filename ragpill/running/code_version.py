"""Which version of the app's code a run is about, as far as git knows."""

import subprocess
from collections.abc import Sequence
from hashlib import blake2b
from pathlib import Path
from typing import NamedTuple

# A run may write these itself, and a sheet may be edited before a resume.
_NOT_CODE = ("*.xlsx", "*.csv", "*.xml", "*.log", "*.db", "*.ipynb")


class CodeVersion(NamedTuple):
    commit: str | None = None  # ends in `-dirty` if any tracked file has changed
    code: str | None = None  # the commit, and after a `+` a digest of the uncommitted changes to code


def code_version(sheets: Sequence[str]) -> CodeVersion:
    described = _git("describe", "--always", "--abbrev=40", "--dirty", "--exclude=*").decode().strip()
    commit = described.removesuffix("-dirty")
    if commit == described:
        return CodeVersion(described or None, commit or None)
    left_out = [f":(top,exclude){name}" for name in (*_NOT_CODE, *(f"*{Path(s).name}" for s in sheets))]
    changes = _git("diff", "--no-ext-diff", "--no-color", "HEAD", "--", ":/", *left_out)
    return CodeVersion(
        described, f"{commit}+{blake2b(changes, digest_size=4).hexdigest()}" if changes else commit
    )


def _git(*arguments: str) -> bytes:
    try:
        return subprocess.run(["git", *arguments], capture_output=True, timeout=5).stdout
    except (OSError, subprocess.TimeoutExpired):
        return b""
