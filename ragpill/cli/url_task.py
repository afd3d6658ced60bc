"""Builds the task that `--task URL` and its options describe."""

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
    """Builds the `HttpTask` for a URL.

    Args:
        url: The app's address.
        request: The values of the options in `OF_A_REQUEST`.
        header: The `--header` options.
        model: The model to ask, if the URL is an OpenAI-compatible server.
        swept: The names of a sweep's arguments. With a model, each becomes a field of the request, unless the
            body already has a placeholder for it.
    """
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
