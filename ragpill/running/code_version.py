"""Which version of the app's code a run is about."""

import inspect
import os
import site
import subprocess
import sys
import sysconfig
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from hashlib import blake2b
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple

# Changes to these files are not changes to the code. A run may write them itself, and a sheet may be edited
# before a resume.
_NOT_CODE = ("*.xlsx", "*.csv", "*.xml", "*.log", "*.db", "*.ipynb")
_TASK = "the task"
# Modules in these folders are not the app's. They need excluding because a virtual environment is often
# inside the working folder.
_LIBRARIES = tuple(
    f"{folder}{os.sep}"
    for folder in (*site.getsitepackages(), sysconfig.get_path("stdlib"), Path(__file__).parents[1])
)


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
    return CodeVersion(described, f"{commit}+{_digest(changes)}" if changes else commit)


def source_digests(task: Callable[..., Any] | None) -> dict[str, str]:
    """A digest of each imported module in the working folder, by path. Git may not know of these files.

    The main script is left out, because people edit it in order to resume. If it defines the task, as a
    notebook does, the source of that one function is taken in its place.
    """
    here, main, digests = f"{Path.cwd()}{os.sep}", sys.modules.get("__main__"), {}
    for module in sys.modules.copy().values():
        # Asking a lazy module for an attribute would import it, so only plain modules are looked at.
        file = vars(module).get("__file__") if type(module) is ModuleType and module is not main else None
        if isinstance(file, str) and file.startswith(here) and not file.startswith(_LIBRARIES):
            with suppress(OSError):
                digests[Path(file.removeprefix(here)).as_posix()] = _digest(Path(file).read_bytes())
    if task and getattr(task, "__module__", None) == "__main__":
        with suppress(OSError, TypeError):  # Python has no source for code that was typed at its prompt
            digests[_TASK] = _digest(inspect.getsource(task).encode())
    return digests


def edited_sources(before: Mapping[str, str], now: Mapping[str, str]) -> list[str]:
    """The modules that are in both results of `source_digests`, and whose digests differ."""
    return sorted(name for name in before.keys() & now.keys() if before[name] != now[name])


def _digest(content: bytes) -> str:
    return blake2b(content, digest_size=4).hexdigest()


def _git(*arguments: str) -> bytes:
    try:
        return subprocess.run(["git", *arguments], capture_output=True, timeout=5).stdout
    except (OSError, subprocess.TimeoutExpired):
        return b""
