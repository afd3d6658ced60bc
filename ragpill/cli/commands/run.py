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
    body: Annotated[
        str | None, typer.Option(metavar="JSON", help="For a URL: the request, with {{question}}.")
    ] = None,
    answer_path: Annotated[
        str, typer.Option(metavar="PATH", help="For a URL: where the answer is.")
    ] = "answer",
    sources_path: Annotated[
        str | None, typer.Option(metavar="PATH", help="For a URL: where the sources are.")
    ] = None,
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
    if not is_url and (body or sources_path or header or model):
        raise UsageError("--body, --sources-path, --header and --model go with --task URL.")
    with tracker_started_early(options) as tracker:
        from ragpill.api.evaluating import prepare
        from ragpill.csv.testset import load_testset
        from ragpill.running.tasks.python import import_task

        dataset = load_testset(sheets, **sheet_options)
        function, imported = None, None
        if task and is_url:
            function = _http_task(task, body, answer_path, sources_path, header or [], model)
        elif task:
            function = (imported := import_task(task)).function
        elif factory:
            options["task_factory"] = (imported := import_task(factory)).function
        execution = prepare(dataset, function, options, imported=imported)
        finish_run(execution, tracker, min_pass_rate, baseline, out, can_resume=True)


def _http_task(
    url: str,
    body: str | None,
    answer_path: str,
    sources_path: str | None,
    header: list[str],
    model: str | None,
) -> Any:
    import json

    from ragpill.running.tasks.http import HttpTask, headers_from_environment

    try:
        template = json.loads(body) if body else None
    except ValueError as error:
        raise UsageError(
            f'--body is not valid JSON ({error}). Write the placeholder in quotes: "{{{{question}}}}".'
        ) from None
    headers = headers_from_environment(header)
    if model:
        return HttpTask.openai(url, model, headers=headers, sources_path=sources_path, fields=template)
    return HttpTask(url, body=template, answer_path=answer_path, sources_path=sources_path, headers=headers)
