"""Answers that come piece by piece. tests/frameworks does the same with each framework's own chunks."""

import asyncio
import itertools
import json
import threading
import time

import mlflow
import pytest
from helpers import outcomes, run_sheet, sheet, verdicts, wait_until
from hypothesis import given
from hypothesis import strategies as st
from langchain_core.messages import AIMessage, AIMessageChunk
from starlette.responses import StreamingResponse

from ragpill import Answer, HttpTask
from ragpill.results.returned import Paths
from ragpill.results.returned.chunks import Joiner

PIECES = ["Within", " 30", " days", "."]
WHOLE = "".join(PIECES)


def words(_question=None):
    yield from PIECES


async def async_words(_question=None):
    for piece in PIECES:
        await asyncio.sleep(0)
        yield piece


async def awaited_then_sync(_question):
    return words()


async def awaited_then_async(_question):
    return Answer(async_words())


def answer_of(task, **options):
    [result] = run_sheet(sheet(["q", "NotEmpty"]), task, **options).results()
    return result.reply


@pytest.mark.parametrize("concurrency", [1, 4])
@pytest.mark.parametrize(
    "task",
    [
        words,
        async_words,
        awaited_then_sync,
        awaited_then_async,
        lambda _: iter(PIECES),
        lambda _: Answer(words(), sources=[]),
        lambda _: {"answer": async_words(), "sources": []},
        lambda _: {"output": words(), "took": 3},
        lambda _: itertools.accumulate(PIECES),
        lambda _: iter([*PIECES, WHOLE]),
        lambda _: (piece.encode() for piece in PIECES),
        lambda _: ({"answer": piece} for piece in PIECES),
    ],
)
def test_a_stream_is_joined(task, concurrency):
    reply = answer_of(task, concurrency=concurrency)
    assert (reply.error, reply.output) == (None, WHOLE)
    assert 0 <= reply.first_token <= reply.duration


@given(st.text(min_size=1), st.lists(st.integers(0, 40)))
def test_bytes_may_be_cut_anywhere(text, cuts):
    data, joiner = text.encode(), Joiner(None, Paths())
    for start, end in itertools.pairwise([0, *sorted(cuts), None]):
        joiner.add(data[start:end])
    assert joiner.whole().answer == text


def test_the_first_token_is_the_first_text():
    def task(_):
        yield ""
        time.sleep(0.05)
        yield "a"
        time.sleep(0.05)

    reply = answer_of(task)
    assert 0.05 <= reply.first_token <= reply.duration - 0.04


def test_sources_may_come_during_the_stream():
    retrieve = mlflow.trace(lambda _: ["the atlas"], span_type="RETRIEVER")

    def traced(question):
        yield "a"
        retrieve(question)

    def yielded(_):
        yield from [{"context": ["the atlas"]}, {"answer": "a"}]

    path = sheet(["q", "RegexInSources", "", "", "atlas"], ["q", "Equals", "", "", "a"])
    assert [outcomes(run_sheet(path, task)) for task in (traced, yielded)] == [["passed"] * 2] * 2


@pytest.mark.parametrize("is_async", [False, True])
def test_the_timeout_covers_the_whole_stream_and_closes_it(is_async):
    closed = threading.Event()

    def endless(_):
        try:
            while True:
                time.sleep(0.01)
                yield "a"
        finally:
            closed.set()

    async def endless_async(_):
        try:
            while True:
                await asyncio.sleep(0.01)
                yield "a"
        finally:
            closed.set()

    assert "timed out" in answer_of(endless_async if is_async else endless, timeout=0.3).error
    wait_until(closed.is_set, 10)


def test_a_stream_that_breaks_is_no_answer_and_a_dropped_one_is_asked_again():
    faults = [ValueError("broke"), ConnectionResetError()]

    def task(_):
        yield "half"
        raise faults.pop()

    assert answer_of(task).error == "ValueError: broke"


def test_pieces_of_an_unknown_shape_are_an_error_until_a_path_is_given():
    def task(_):
        return ({"piece": {"words": piece}} for piece in PIECES)

    assert "--answer-path" in answer_of(task).error
    assert answer_of(task, answer_path="piece.words").output == WHOLE


def serve_events(server, *events):
    lines = (event if isinstance(event, str) else f"data: {json.dumps(event)}" for event in events)
    content = "".join(f"{line}\n\n" for line in lines).encode()
    server.respond = lambda _: (200, {"Content-Type": "text/event-stream; charset=utf-8"}, content)


@pytest.mark.parametrize(
    "events",
    [
        [": hello", *(f"data: {piece}" for piece in PIECES), "data: [DONE]"],
        [*(f"event: token\ndata: {json.dumps(piece)}" for piece in PIECES), "event: end\ndata: bye"],
        [{"answer": piece} for piece in PIECES],
        [{"type": "status", "content": "Searching"}, *({"type": "token", "content": p} for p in PIECES)],
        [*({"token": piece} for piece in PIECES), {"answer": WHOLE}],
        [{"choices": [{"delta": {"content": piece}}]} for piece in PIECES],
    ],
)
def test_server_sent_events(server, events):
    serve_events(server, *events)
    reply = answer_of(HttpTask(server.url))
    assert (reply.error, reply.output) == (None, WHOLE)
    assert reply.first_token is not None


@pytest.mark.parametrize(
    "event",
    [
        {"sources": ["the atlas"]},
        'event: sources\ndata: ["the atlas"]',
        {"type": "sources", "data": ["the atlas"]},
    ],
)
def test_sources_among_server_sent_events(server, event):
    serve_events(server, event, {"answer": "a"})
    path = sheet(["q", "RegexInSources", "", "", "atlas"], ["q", "Equals", "", "", "a"])
    assert outcomes(run_sheet(path, HttpTask(server.url))) == ["passed"] * 2


@pytest.mark.parametrize("event", ["event: error\ndata: no quota", {"error": {"message": "no quota"}}])
def test_an_error_event_is_an_error(server, event):
    serve_events(server, {"answer": "half"}, event)
    [verdict] = verdicts(run_sheet(sheet(["q", "Contains", "false", "", "x"]), HttpTask(server.url)))
    assert verdict.outcome == "error"
    assert "no quota" in verdict.reason


@pytest.mark.parametrize(
    "event", [{"type": "error", "content": "no quota"}, {"event": "error", "message": "no quota"}]
)
def test_an_error_among_the_pieces_is_no_part_of_the_answer(event):
    assert "no quota" in answer_of(lambda _: iter([{"token": "half"}, event])).error


def test_a_reply_that_never_ends_is_an_error(server):
    serve_events(server, {"choices": [{"delta": {"content": "half"}, "finish_reason": None}]})
    assert "ended before" in answer_of(HttpTask(server.url)).error


ASIDES = [
    {"type": kind, "content": "aside"} for kind in ("status", "source", "tool_result", "reasoning-delta")
]
EVENTS = [
    *ASIDES,
    *({"type": "token", "content": piece} for piece in PIECES),
    {"event": "end", "data": "[DONE]"},
]


def over_the_wire(_question=None):
    return (f"data: {json.dumps(event)}\n\n" for event in EVENTS)


@pytest.mark.parametrize("answer_path", [None, "content"])
@pytest.mark.parametrize(
    "task",
    [
        lambda _: iter(EVENTS),
        over_the_wire,
        lambda _: (json.dumps(event) + "\n" for event in EVENTS),
        lambda _: StreamingResponse(over_the_wire()),
    ],
)
def test_only_the_answers_own_events_are_joined(task, answer_path):
    reply = answer_of(task, answer_path=answer_path)
    assert (reply.error, reply.output) == (None, WHOLE)
    assert [source.text for source in reply.evidence.sources] == ["aside"]


def test_a_stream_that_redraws_its_text_is_not_doubled():
    drawn = ["Thinking...", "Within▌", "Within 30▌", WHOLE]
    assert answer_of(lambda _: iter(drawn)).output == WHOLE


def test_bare_tokens_keep_their_quotes(server):
    serve_events(server, *(f"data: {token}" for token in ("{", '"a"', ":", "30", "}")))
    assert answer_of(HttpTask(server.url)).output == '{"a":30}'


def test_a_structured_answer_that_grows_stays_whole():
    grown = [{}, {"answer": "o"}, {"answer": "ok"}, {"answer": "ok", "confidence": 0.9}]
    assert answer_of(lambda _: iter(grown)).output == grown[-1]


def test_a_message_that_comes_in_pieces_and_whole_counts_once():
    usage = {"input_tokens": 9, "output_tokens": 1, "total_tokens": 10}
    pieces = [("messages", (AIMessageChunk(WHOLE, id="m", usage_metadata=usage), {}))]
    pieces += [("updates", {"model": {"messages": [AIMessage(WHOLE, id="m", usage_metadata=usage)]}})]
    assert answer_of(lambda _: iter(pieces)).evidence.usage.total_tokens == 10
