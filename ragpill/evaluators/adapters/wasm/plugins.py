"""Loads a plugin. wasmtime is imported only once a plugin is named."""

from importlib.util import find_spec
from pathlib import Path

from ragpill.errors import UsageError
from ragpill.evaluators.adapters.function_adapter import FunctionAdapter
from ragpill.evaluators.adapters.wasm import MANIFEST


def plugin_evaluators(path: Path) -> dict[str, FunctionAdapter]:
    """Loads the plugin whose folder or manifest is at `path`, and returns its evaluators by name."""
    if not (find_spec("wasmtime") and find_spec("yaml")):
        raise UsageError("a Wasm plugin needs the extra: pip install '.[sandbox]' in ragpill's folder.")
    from ragpill.evaluators.adapters.wasm.checks import plugin_check
    from ragpill.evaluators.adapters.wasm.manifest import read_manifest
    from ragpill.evaluators.adapters.wasm.sandbox import Sandbox

    path = path / MANIFEST if path.is_dir() else path
    try:
        manifest = read_manifest(path)
        wasm = manifest.runtime.wasm
        module = (path.parent / wasm.module).absolute()
        sandbox = Sandbox(manifest.name, module, str(wasm.sha256).lower(), manifest.limits)
        checks = {entry.name: plugin_check(manifest, entry, sandbox) for entry in manifest.evaluators}
        sandbox.load()
    except UsageError as error:
        raise UsageError(f"{path}: {error}") from None
    return checks
