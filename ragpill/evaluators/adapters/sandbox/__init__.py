"""Runs a `perform_eval` file in confined processes. The rest is imported only when there is such a file."""

from pathlib import Path

_SCRIPT_SUFFIXES = (".ts", ".mts", ".js", ".mjs")


def is_script(path: Path) -> bool:
    """Whether it is TypeScript or JavaScript."""
    return path.suffix in _SCRIPT_SUFFIXES
