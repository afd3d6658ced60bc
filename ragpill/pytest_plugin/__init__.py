"""Makes each case of a sheet a pytest test. The rest of ragpill is imported only if a sheet is named."""

import os
from pathlib import Path

import pytest

_OPTIONS = {
    "task": "the app: FILE.py:FUNC or MODULE:FUNC",
    "evaluators": "a .py, .ts or .js file, a module or a Wasm plugin, with custom evaluators",
    "baseline": "fail only the cases that passed in this run, and keep failing now",
    "confirm": "with a baseline: how often to ask a case that newly fails again",
}


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("ragpill")
    group.addoption(
        "--ragpill-sheet", action="append", metavar="SHEET", help="run each case of this sheet as a test"
    )
    parser.addini("ragpill_sheets", "sheets whose cases are tests", type="args")
    group.addoption(
        "--ragpill-sandboxed", action="append", metavar="FILE.py", help="run its perform_eval in a sandbox"
    )
    parser.addini("ragpill_sandboxed", "files whose perform_eval runs in a sandbox", type="paths")
    for name, text in _OPTIONS.items():
        group.addoption(f"--ragpill-{name}", help=text)
        parser.addini(f"ragpill_{name}", text)


def pytest_configure(config: pytest.Config) -> None:
    given = config.getoption("ragpill_sheet")
    folder = config.inipath.parent if config.inipath and not given else Path()
    if not (given := given or config.getini("ragpill_sheets")):
        return
    from ragpill.csv.formats.links import is_url, name_of

    # pytest needs a path for each test, so a URL gets a made-up one.
    paths = [
        config.rootpath / name_of(sheet).partition("://")[2]
        if is_url(sheet)
        else _absolute(config, folder / sheet)
        for sheet in given
    ]
    if wanted := _wanted(config, paths):
        from ragpill.pytest_plugin.sheet_tests import SheetTests

        sheets = [s if is_url(s) else os.path.relpath(path) for s, path in zip(given, paths, strict=True)]
        config.pluginmanager.register(SheetTests(config, sheets, paths, wanted))


def _wanted(config: pytest.Config, sheets: list[Path]) -> list[Path]:
    """The sheets to collect.

    If the user names particular tests, other sheets are left out, to save app calls.
    """
    if sheets and config.args_source == pytest.Config.ArgsSource.ARGS:
        named = [_absolute(config, argument.partition("::")[0]) for argument in config.args]
        names_a_sheet = any(sheet.resolve() == path.resolve() for sheet in sheets for path in named)
        if names_a_sheet or not config.getoption("ragpill_sheet"):
            sheets = [sheet for sheet in sheets if _is_within(sheet, named)]
    ignored = [_absolute(config, path) for path in config.getoption("ignore") or ()]
    return [sheet for sheet in sheets if not _is_within(sheet, ignored)]


def _is_within(sheet: Path, paths: list[Path]) -> bool:
    return any(sheet.is_relative_to(path) or sheet.resolve().is_relative_to(path.resolve()) for path in paths)


def _absolute(config: pytest.Config, path: str | Path) -> Path:
    """Makes a path absolute without following links, as pytest does for its node ids."""
    return Path(os.path.normpath(config.invocation_params.dir / path))
