"""What the run's options add to an answer's evidence: sources from a tool's results, and the cost."""

from typing import Any

import msgspec

from ragpill.common.json_path import first_at
from ragpill.common.plain import shorten, to_text
from ragpill.errors import RagpillError
from ragpill.results.answers import Evidence, Source, read_sources
from ragpill.results.documents import is_source_key
from ragpill.results.prices import ANY_MODEL, Prices, add_cost, own_price
from ragpill.results.records import Reply
from ragpill.results.returned.turns import decoded
from ragpill.results.run_results import RunResults
from ragpill.running.run_options import RunOptions


def complete(reply: Reply, options: RunOptions) -> None:
    if reply.evidence is None:
        return
    # The evidence and its usage are copied, because a re-scored reply shares them with the run that it came
    # from.
    reply.evidence = found = msgspec.structs.replace(reply.evidence)
    found.usage = found.usage and msgspec.structs.replace(found.usage)
    add_cost(found, options["prices"] or {})
    if tool := options["sources_from_tool"]:
        found.recorded_sources, found.sources_error = None, None
        try:
            found.recorded_sources = _sources_from(tool, found)
        except RagpillError as error:
            found.sources_error = str(error)


def _sources_from(tool: str, found: Evidence) -> list[Source] | None:
    if found.tool_calls is None:
        return None
    results = [call.result for call in found.tool_calls if call.name.casefold() == tool.casefold()]
    if any(result is None for result in results):
        raise RagpillError(f"the app called {tool!r}, but did not record its result")
    sources = [source for result in results for source in _documents_in(result)]
    return list({msgspec.json.encode(source): source for source in sources}.values())


def _documents_in(result: Any) -> list[Source]:
    """The sources in a tool's result. An item of unknown shape becomes one source, as the model saw it."""
    result = decoded(result)
    if isinstance(result, dict):
        lists = [
            key
            for key in result
            if (is_source_key(key) or key == "results") and isinstance(result[key], list)
        ]
        result = first_at(result, *lists) if lists else result
    sources = []
    for item in result if isinstance(result, list) else [result]:
        try:
            sources += read_sources([item])
        except RagpillError:
            sources.append(Source(to_text(item), item if isinstance(item, dict) else {}))
    return sources


def why_no_tool_gave_sources(run: RunResults, tool: str) -> str | None:
    """Returns a message if the app never called the tool that the sources were to come from.

    A mistyped name would otherwise look as if nothing was retrieved, and every row that forbids a source
    would pass.
    """
    records = [reply.evidence.recorded_tool_calls for reply in run.replies.values() if reply.evidence]
    names = {call.name for calls in records for call in calls or ()}
    has_record = any(calls is not None for calls in records)
    may_be_chance = run.start.only_some_cases and not names
    if not has_record or may_be_chance or tool.casefold() in map(str.casefold, names):
        return None
    called = shorten(", ".join(sorted(names)), 200) or "no tool"
    return f"the sources were to come from the tool {tool!r}, but the app never called it. It called {called}"


def unused_prices(run: RunResults, own: Prices) -> str | None:
    """Returns a message if one of the user's prices matches none of the app's models.

    A mistyped name would otherwise leave the list price in use, unnoticed.
    """
    records = (reply.evidence.model_calls or () for reply in run.replies.values() if reply.evidence)
    models = {call.model for calls in records for call in calls if call.model}
    unused = [
        name
        for name, price in own.items()
        if name != ANY_MODEL and not any(own_price(model, {name: price}) for model in models)
    ]
    if not unused or not models:
        return None
    return (
        f"the price of {', '.join(unused)} was not used. The app's models were: {', '.join(sorted(models))}"
    )
