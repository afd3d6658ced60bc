"""`ragpill workbench`."""

import sys
import webbrowser
from typing import Annotated, Any

import typer

from ragpill.cli import arguments as shared
from ragpill.cli.app import app
from ragpill.cli.garbage import collect_only_new_garbage
from ragpill.cli.url_task import OF_A_REQUEST, HeaderOption, ModelOption, http_task
from ragpill.csv.sheet_options import SheetOptions
from ragpill.errors import UsageError
from ragpill.running.run_options import RunOptions


@app.command()
@shared.taking("options", RunOptions, *OF_A_REQUEST, "sources_from_tool", "timeout")
@shared.taking("sheet_options", SheetOptions)
def workbench(
    path: Annotated[
        str, typer.Argument(metavar="SHEET", help="A CSV, TSV, xlsx, xls or ods file, or its URL.")
    ],
    run: Annotated[
        str | None,
        typer.Option("--run", metavar="RUN", help="Whose answers to show.  [default: the sheet's latest]"),
    ] = None,
    baseline: Annotated[
        str | None,
        typer.Option(metavar="RUN", help="Show its answers too.  [default: the run's own baseline]"),
    ] = None,
    task: Annotated[
        str | None, typer.Option(metavar="FILE.py:FUNC|MODULE:FUNC|URL", help="The app, to ask it questions.")
    ] = None,
    *,
    options: RunOptions,
    header: HeaderOption = None,
    model: ModelOption = None,
    port: Annotated[int, typer.Option(help="On 127.0.0.1. With 0, any that is free.")] = 0,
    no_browser: Annotated[bool, typer.Option("--no-browser", help="Only print the link.")] = False,
    sheet_options: SheetOptions,
) -> None:
    """Open a page on which to read answers, judge them, and write checks."""
    from ragpill.api.bench import Workbench, folder_of
    from ragpill.api.bench.asking import Asking
    from ragpill.common.loops import in_daemon_thread
    from ragpill.running.tasks.python import import_task
    from ragpill.workbench import serve

    def on_ready(link: str) -> None:
        print(f"The workbench is at {link}\nKeep the link to yourself. Ctrl-C stops it.", flush=True)
        if sys.stdout.isatty() and not no_browser:
            in_daemon_thread(webbrowser.open, link)

    chosen: Any = None
    if task and task.lower().startswith(("http://", "https://")):
        request = {name: options.pop(name, None) for name in OF_A_REQUEST}  # type: ignore[misc]
        chosen = http_task(task, request, header or [], model, ())
    elif header or model:
        raise UsageError("--header and --model go with --task URL.")
    elif task:
        chosen = import_task(task)
    with folder_of(path) as folder:
        bench = Workbench(path, sheet_options, Asking(folder, chosen, options), run, baseline)
        collect_only_new_garbage()  # A collection that walked the whole sheet would delay a keystroke.
        serve(bench, port, on_ready)
