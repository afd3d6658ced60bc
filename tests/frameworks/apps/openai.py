"""Tool loops written by hand on the OpenAI client. The search and the tools are plain functions."""

import json

import shop
from openai import AsyncOpenAI, OpenAI

from ragpill import HttpTask

client = OpenAI(base_url=f"{shop.model_url()}/v1", api_key=shop.KEY)
FUNCTIONS = [{"name": name, "parameters": schema} for name, schema in shop.SCHEMAS.items()]
CHAT_TOOLS = [{"type": "function", "function": function} for function in FUNCTIONS]


def first_messages(question):
    client.embeddings.create(model="text-embedding-3-small", input=question)
    texts = [text for text, _ in shop.documents(question)[:2]]
    return [{"role": "user", "content": shop.prompt(question, texts)}]


def result_of(call):
    result = shop.TOOLS[call.name](**json.loads(call.arguments))
    return result if isinstance(result, str) else json.dumps(result)


def complete(messages):
    return client.chat.completions.create(model=shop.MODEL, messages=messages, tools=CHAT_TOOLS)


def complete_by_stream(messages):
    options = {"tools": CHAT_TOOLS, "stream_options": {"include_usage": True}}
    with client.chat.completions.stream(model=shop.MODEL, messages=messages, **options) as stream:
        return stream.get_final_completion()


def run(question, complete=complete):
    messages = first_messages(question)
    while (reply := complete(messages)).choices[0].message.tool_calls:
        [call] = reply.choices[0].message.tool_calls
        messages.append({"role": "assistant", "tool_calls": [call.model_dump(exclude_none=True)]})
        messages.append({"role": "tool", "tool_call_id": call.id, "content": result_of(call.function)})
    return reply


def run_responses(question):
    items, tools = first_messages(question), [{"type": "function", **function} for function in FUNCTIONS]
    while not (reply := client.responses.create(model=shop.MODEL, input=items, tools=tools)).output_text:
        [call] = reply.output
        items.append(call.model_dump(exclude_none=True))
        items.append({"type": "function_call_output", "call_id": call.call_id, "output": result_of(call)})
    return reply


def answer(question):
    return run(question).choices[0].message.content


def answer_by_stream(question):
    return run(question, complete_by_stream).choices[0].message.content


def answer_by_responses(question):
    return run_responses(question).output_text


WITH_USAGE = {"model": shop.MODEL, "stream_options": {"include_usage": True}}
async_client = AsyncOpenAI(base_url=f"{shop.model_url()}/v1", api_key=shop.KEY)


def stream(question):
    return async_client.chat.completions.create(messages=shop.asking(question), stream=True, **WITH_USAGE)


def stream_helper(question):
    return client.chat.completions.stream(messages=shop.asking(question), **WITH_USAGE)


def stream_responses(question):
    return client.responses.create(model=shop.MODEL, input=question, stream=True)


over_http = HttpTask.openai(f"{shop.model_url()}/v1", shop.MODEL, fields={"stream": True, **WITH_USAGE})
