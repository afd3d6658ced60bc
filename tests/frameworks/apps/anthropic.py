"""A tool loop written by hand on Anthropic's client. The search and the tools are plain functions."""

import json

import shop
from anthropic import Anthropic

client = Anthropic(base_url=shop.model_url(), api_key=shop.KEY)
TOOLS = [{"name": name, "input_schema": schema} for name, schema in shop.SCHEMAS.items()]
OPTIONS = {"model": shop.CLAUDE, "max_tokens": 100, "tools": TOOLS}


def complete(messages):
    return client.messages.create(messages=messages, **OPTIONS)


def complete_by_stream(messages):
    with client.messages.stream(messages=messages, **OPTIONS) as stream:
        return stream.get_final_message()


def run(question, complete=complete):
    texts = [text for text, _ in shop.documents(question)[:2]]
    messages = [{"role": "user", "content": shop.prompt(question, texts)}]
    while (reply := complete(messages)).stop_reason == "tool_use":
        [call] = reply.content
        result = shop.TOOLS[call.name](**call.input)
        content = result if isinstance(result, str) else json.dumps(result)
        block = {"type": "tool_result", "tool_use_id": call.id, "content": content}
        messages.append({"role": "assistant", "content": [call.model_dump(exclude_none=True)]})
        messages.append({"role": "user", "content": [block]})
    return reply


def answer(question):
    return run(question).content[0].text


def answer_by_stream(question):
    return run(question, complete_by_stream).content[0].text


def stream(question):
    return client.messages.create(
        model=shop.CLAUDE, max_tokens=100, messages=shop.asking(question), stream=True
    )


def stream_helper(question):
    return client.messages.stream(model=shop.CLAUDE, max_tokens=100, messages=shop.asking(question))
