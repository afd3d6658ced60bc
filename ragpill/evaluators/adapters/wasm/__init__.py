"""Runs Wasm plugins that follow Evals.si's ABI 1."""

from pathlib import Path

MANIFEST = "evalsi-plugin.yaml"


def is_plugin(path: Path) -> bool:
    return path.suffix in (".yaml", ".yml") or (path / MANIFEST).is_file()
