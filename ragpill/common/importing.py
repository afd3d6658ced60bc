"""Imports the code that a user names on the command line."""

import importlib
import importlib.util
import sys
from contextlib import chdir
from pathlib import Path
from types import ModuleType

from ragpill.common.plain import digest
from ragpill.common.redaction import keep_dotenv_secrets
from ragpill.errors import UsageError, describe_error

# By module: where it went with `os.chdir` while it was imported. It expects to be called there.
folders_chosen_at_import: dict[str, Path] = {}


def import_user_module(name: str) -> ModuleType:
    """`FILE.py`, with its folder on the path as if it were run, or a module of the working directory."""
    try:
        with chdir(here := Path.cwd()):  # and back again, since the user's other paths are relative to it
            _add_to_path(here)
            module = (
                _import_file(Path(name).resolve()) if name.endswith(".py") else importlib.import_module(name)
            )
            if Path.cwd() != here:
                folders_chosen_at_import[module.__name__] = Path.cwd()
            return module
    except (Exception, SystemExit) as error:
        raise UsageError(f"cannot import {name}: {describe_error(error)}") from error


def _import_file(path: Path) -> ModuleType:
    if not path.is_file():
        raise UsageError("there is no such file")
    _add_to_path(path.parent)
    keep_dotenv_secrets(path.parent)
    name = path.stem
    if name in sys.modules and getattr(sys.modules[name], "__file__", None) != str(path):
        name = f"{name}_{digest(str(path))}"
    if name not in sys.modules:
        spec = importlib.util.spec_from_file_location(name, path)
        assert spec and spec.loader
        sys.modules[name] = importlib.util.module_from_spec(spec)
        try:
            spec.loader.exec_module(sys.modules[name])
        except BaseException:
            del sys.modules[name]
            raise
    return sys.modules[name]


def _add_to_path(folder: Path) -> None:
    if str(folder) not in sys.path:
        sys.path.insert(0, str(folder))
