"""The task that `--task URL` and its options stand for."""

from collections.abc import Collection
from typing import Annotated, Any

import typer

OF_A_REQUEST = ("body", "answer_path", "sources_path")
HeaderOption = Annotated[
    list[str] | None, typer.Option(metavar="NAME=VARIABLE", help="For a URL: a header from the environment.")
]
ModelOption = Annotated[
    str | None, typer.Option(help="For a URL: it is an OpenAI-compatible server; ask this model.")
]


def http_task(
    url: str, request: dict[str, Any], header: list[str], model: str | None, swept: Collection[str]
) -> Any:
    from ragpill.running.tasks.http import HttpTask, headers_from_environment

    body = request["body"]
    common: dict[str, Any] = {
        "headers": headers_from_environment(header),
        "sources_path": request["sources_path"],
    }
    if model:
        unplaced = {name: f"{{{{{name}}}}}" for name in swept if f"{name}}}}}" not in str(body)}
        return HttpTask.openai(url, model, fields={**(body or {}), **unplaced}, **common)
    return HttpTask(url, body=body, answer_path=request["answer_path"] or "answer", **common)
