"""Runs a `perform_eval` file in confined processes. The submodules are imported only when needed."""

from pathlib import Path

_SCRIPT_SUFFIXES = (".ts", ".mts", ".js", ".mjs")


def is_script(path: Path) -> bool:
    """Whether the file is TypeScript or JavaScript."""
    return path.suffix in _SCRIPT_SUFFIXES
