"""Makes each case of a sheet a pytest test. Until a sheet is named, nothing more of ragpill is imported."""

import pytest

_OPTIONS = {
    "task": "the app: FILE.py:FUNC or MODULE:FUNC",
    "evaluators": "a FILE.py or MODULE with custom evaluators",
}


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("ragpill")
    group.addoption(
        "--ragpill-sheet", action="append", metavar="SHEET", help="run each case of this sheet as a test"
    )
    parser.addini("ragpill_sheets", "sheets whose cases are tests", type="paths")
    for name, text in _OPTIONS.items():
        group.addoption(f"--ragpill-{name}", help=text)
        parser.addini(f"ragpill_{name}", text)


def pytest_configure(config: pytest.Config) -> None:
    configured = config.getini("ragpill_sheets")
    # Someone who names test files wants those, and not the cost of calling the app.
    if configured and config.args_source == pytest.Config.ArgsSource.ARGS:
        configured = []
    if sheets := config.getoption("ragpill_sheet") or configured:
        from ragpill.pytest_plugin.sheet_tests import SheetTests

        config.pluginmanager.register(SheetTests(config, sheets))
