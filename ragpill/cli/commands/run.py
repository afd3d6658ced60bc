"""`ragpill run`."""

from typing import Annotated, Any

import typer

from ragpill.cli import arguments as shared
from ragpill.cli.app import app
from ragpill.cli.finishing import finish_run, tracker_started_early
from ragpill.errors import UsageError
from ragpill.running.run_options import RunOptions


@app.command()
def run(
    sheets: shared.SheetsArgument,
    task: Annotated[str | None, typer.Option(metavar="FILE.py:FUNC|MODULE:FUNC|URL", help="The app.")] = None,
    task_factory: Annotated[
        str | None, typer.Option(metavar="FILE.py:FUNC", help="Makes a new task for each attempt.")
    ] = None,
    answers: Annotated[
        str | None, typer.Option(metavar="FILE|RUN", help="Check these answers, and call no app.")
    ] = None,
    evaluators: shared.EvaluatorsOption = None,
    tag: Annotated[list[str] | None, typer.Option(help="Only checks with this tag, and global ones.")] = None,
    repeat: Annotated[int | None, typer.Option(help="Attempts for each case.  [default: 1]")] = None,
    threshold: Annotated[
        str | None, typer.Option(metavar="SHARE", help="Of attempts that must pass.  [default: 1]")
    ] = None,
    concurrency: shared.ConcurrencyOption = None,
    timeout: shared.TimeoutOption = None,
    retries: Annotated[
        int | None, typer.Option(help="After 429, 5xx or a dropped connection.  [default: 3]")
    ] = None,
    requests_per_minute: Annotated[float | None, typer.Option(help="The most calls to the app.")] = None,
    name: shared.NameOption = None,
    param: Annotated[list[str] | None, typer.Option(metavar="K=V", help="Recorded with the run.")] = None,
    min_pass_rate: shared.MinPassRateOption = None,
    baseline: shared.BaselineOption = None,
    resume: Annotated[
        bool, typer.Option("--resume", help="Continue this sheet's latest unfinished run.")
    ] = False,
    retry_errors: Annotated[
        bool, typer.Option("--retry-errors", help="Redo what errored in its latest run.")
    ] = False,
    no_cache: shared.NoCacheOption = False,
    no_mlflow: shared.NoMlflowOption = False,
    traces: shared.TracesOption = None,
    out: shared.OutOption = None,
    ray: Annotated[
        str | None, typer.Option(metavar="[ADDRESS]", help="Spread the work over a Ray cluster.")
    ] = None,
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
    sheet: shared.TabOption = None,
    encoding: shared.EncodingOption = None,
    blank_question: shared.BlankQuestionOption = None,
    skip_unknown_evaluators: shared.SkipUnknownOption = False,
) -> None:
    """Run a sheet against an app."""
    if [task, task_factory, answers].count(None) != 2:
        raise UsageError("give exactly one of --task, --task-factory and --answers.")
    is_url = bool(task and task.lower().startswith(("http://", "https://")))
    if not is_url and (body or sources_path or header or model):
        raise UsageError("--body, --sources-path, --header and --model go with --task URL.")
    with tracker_started_early(no_mlflow) as tracker:
        from ragpill.api import prepare
        from ragpill.csv.testset import load_testset
        from ragpill.csv.values import read_share
        from ragpill.running.tasks.python import import_task

        dataset = load_testset(
            sheets,
            evaluators=evaluators,
            sheet=sheet,
            encoding=encoding,
            blank_question=blank_question,
            skip_unknown_evaluators=skip_unknown_evaluators,
        )
        function, task_name = None, None
        if task and is_url:
            function = _http_task(task, body, answer_path, sources_path, header or [], model)
        elif spec := task or task_factory:
            function, task_name = import_task(spec)
        options: RunOptions = {
            "task_factory": function if task_factory else None,
            "answers": answers,
            "name": name,
            "params": shared.pairs("--param", param),
            "tags": tag,
            "repeat": repeat,
            "threshold": read_share(threshold) if threshold else None,
            "concurrency": concurrency,
            "timeout": timeout,
            "retries": retries,
            "requests_per_minute": requests_per_minute,
            "resume": resume,
            "retry_errors": retry_errors,
            "cache": False if no_cache else None,
            "ray": ray,
            "mlflow": False if no_mlflow else None,
            "traces": traces,
        }
        execution = prepare(dataset, function if task else None, options, task_name=task_name)
        del dataset  # the run frees each case when it is done with it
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
