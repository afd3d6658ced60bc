"""`ragpill run`."""

import csv
from typing import Annotated, Any

import typer

from ragpill.cli import arguments as shared
from ragpill.cli.app import app
from ragpill.cli.finishing import finish_run, finish_sweep, start_mlflow
from ragpill.cli.garbage import exempt_libraries
from ragpill.cli.url_task import OF_A_REQUEST, HeaderOption, ModelOption, http_task
from ragpill.csv.sheet_options import SheetOptions
from ragpill.errors import UsageError
from ragpill.running.run_options import RunOptions


@app.command()
@shared.taking("options", RunOptions)
@shared.taking("sheet_options", SheetOptions)
def run(
    sheets: shared.SheetsArgument,
    task: Annotated[
        list[str] | None,
        typer.Option(metavar="FILE.py:FUNC|MODULE:FUNC|URL", help="The app. Give several to compare them."),
    ] = None,
    *,
    sweep: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME=A,B", help="Run once with each value for this argument, and compare the runs."
        ),
    ] = None,
    options: RunOptions,
    out: shared.OutOption = None,
    header: HeaderOption = None,
    model: ModelOption = None,
    sheet_options: SheetOptions,
) -> None:
    """Run a sheet against an app."""
    factory: Any = options.get("task_factory")
    if [task or None, factory, options.get("answers")].count(None) != 2:
        raise UsageError("give exactly one of --task, --task-factory and --answers.")
    urls = [spec for spec in task or () if spec.lower().startswith(("http://", "https://"))]
    if not urls and (header or model):
        raise UsageError("--header and --model go with --task URL.")
    request = {name: options.pop(name, None) for name in OF_A_REQUEST if urls}  # type: ignore[misc]
    if any(request.values()) and len(urls) < len(task or ()):
        raise UsageError(
            "--body, --answer-path and --sources-path cannot serve both a URL and a Python task."
        )
    grid = _grid(sweep or [])
    start_mlflow(options)
    from ragpill.api.performing import prepare
    from ragpill.csv.testset import load_testset
    from ragpill.running.tasks.python import import_task

    exempt_libraries()
    dataset = load_testset(sheets, **sheet_options)
    apps: list[tuple[str, Any, Any]] = []
    for spec in task or ():
        if spec in urls:
            function = http_task(spec, request, header or [], model, grid)
            apps.append((function.address, function, None))
        else:
            apps.append((spec, (imported := import_task(spec)).function, imported))
    if factory:
        options["task_factory"] = (imported := import_task(factory)).function
        apps.append((factory, None, imported))
    if grid or len(apps) > 1:
        from ragpill.api.variants import Sweep, SweptApp

        finish_sweep(Sweep(dataset, [SweptApp(*each) for each in apps], grid, options), out)
    _, function, chosen = apps[0] if apps else ("", None, None)
    finish_run(prepare(dataset, function, options, imported=chosen), out, can_resume=True)


def _grid(given: list[str]) -> dict[str, list[str]]:
    """The values are read as a line of CSV, so that one in quotes may hold a comma."""
    lines = shared.pairs("--sweep", given)
    if len(lines) < len(given):
        raise UsageError("--sweep names an argument twice. Give all its values at once, as in k=2,5,10.")
    return {
        name.strip(): [
            value.strip() for value in next(csv.reader([line], skipinitialspace=True)) if value.strip()
        ]
        for name, line in lines.items()
    }
