"""`ragpill run`."""

from typing import Annotated, Any

import typer

from ragpill.cli import arguments as shared
from ragpill.cli.app import app
from ragpill.cli.finishing import finish_run, tracker_started_early
from ragpill.csv.sheet_options import SheetOptions
from ragpill.errors import UsageError
from ragpill.running.run_options import RunOptions


@app.command()
@shared.taking("options", RunOptions)
@shared.taking("sheet_options", SheetOptions)
def run(
    sheets: shared.SheetsArgument,
    task: Annotated[str | None, typer.Option(metavar="FILE.py:FUNC|MODULE:FUNC|URL", help="The app.")] = None,
    *,
    options: RunOptions,
    min_pass_rate: shared.MinPassRateOption = None,
    baseline: shared.BaselineOption = None,
    out: shared.OutOption = None,
    header: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME=VARIABLE", help="For a URL: a header from the environment."),
    ] = None,
    model: Annotated[
        str | None, typer.Option(help="For a URL: it is an OpenAI-compatible server; ask this model.")
    ] = None,
    sheet_options: SheetOptions,
) -> None:
    """Run a sheet against an app."""
    factory: Any = options.get("task_factory")
    if [task, factory, options.get("answers")].count(None) != 2:
        raise UsageError("give exactly one of --task, --task-factory and --answers.")
    is_url = bool(task and task.lower().startswith(("http://", "https://")))
    if not is_url and (header or model):
        raise UsageError("--header and --model go with --task URL.")
    with tracker_started_early(options) as tracker:
        from ragpill.api.evaluating import prepare
        from ragpill.csv.testset import load_testset
        from ragpill.running.tasks.python import import_task

        dataset = load_testset(sheets, **sheet_options)
        function, imported = None, None
        if task and is_url:
            function = _http_task(task, options, header or [], model)
        elif task:
            function = (imported := import_task(task)).function
        elif factory:
            options["task_factory"] = (imported := import_task(factory)).function
        execution = prepare(dataset, function, options, imported=imported)
        finish_run(execution, tracker, min_pass_rate, baseline, out, can_resume=True)


def _http_task(url: str, options: RunOptions, header: list[str], model: str | None) -> Any:
    """Takes the options that describe the request out of `options`."""
    from ragpill.running.tasks.http import HttpTask, headers_from_environment

    body, answer_path = options.pop("body", None), options.pop("answer_path", None)
    common: dict[str, Any] = {
        "headers": headers_from_environment(header),
        "sources_path": options.pop("sources_path", None),
    }
    if model:
        return HttpTask.openai(url, model, fields=body, **common)
    return HttpTask(url, body=body, answer_path=answer_path or "answer", **common)
