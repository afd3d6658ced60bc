"""A model on the loopback address that speaks OpenAI's chat and Responses APIs, and Anthropic's messages."""

import json
import re
import threading
import uuid
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import shop

# Of each request. The cached tokens are among those sent.
SENT, CACHED, RECEIVED = 100, 40, 10


def new_id(prefix):
    return f"{prefix}_{uuid.uuid4().hex[:12]}"


def next_step(body):
    """The text to say or the tool to call, going by which tools' results the request already holds."""
    said = json.dumps(body.get("messages") or body["input"])
    question = re.search(r"(Please refund|Thank you for) order A-\d+", said)[0]
    done = ("was delivered" in said) + ("refunded" in said)
    calls, text = shop.calls_for(question)[done:], shop.answer_to(question)
    if "next_thought" in said:  # DSPy's ReAct, which ends by calling a tool of its own
        return "<next_thought>Next.</next_thought>", calls[0] if calls else ("submit", {"answer": text})
    if "Doc: 9, Relevance: 7" in said:  # the example in the prompt of LlamaIndex's reranker
        return "Doc: 1, Relevance: 9\nDoc: 2, Relevance: 8", None
    if calls and body.get("tools"):
        return None, calls[0]
    if any(tool.get("function", {}).get("name") == "final_result" for tool in body.get("tools", ())):
        return None, ("final_result", {"text": text})  # how pydantic-ai asks for a structured answer
    return text, None


def pieces(text):
    return re.findall(r"\S+\s*", text)


def chat(body):
    text, call = next_step(body)
    message = {"role": "assistant", "content": text}
    if call:
        function = {"name": call[0], "arguments": json.dumps(call[1])}
        message["tool_calls"] = [{"id": new_id("call"), "type": "function", "function": function}]
    head = {"id": new_id("chatcmpl"), "created": 1, "model": body["model"]}
    end = {"index": 0, "finish_reason": "tool_calls" if call else "stop"}
    usage = {"prompt_tokens": SENT, "completion_tokens": RECEIVED, "total_tokens": SENT + RECEIVED}
    usage["prompt_tokens_details"] = {"cached_tokens": CACHED}
    if not body.get("stream"):
        return {**head, "object": "chat.completion", "choices": [{**end, "message": message}], "usage": usage}
    head["object"] = "chat.completion.chunk"
    deltas = [{"role": "assistant", "content": ""}, *({"content": piece} for piece in pieces(text or ""))]
    deltas += [{"tool_calls": [{"index": 0, **asked}]} for asked in message.get("tool_calls", ())]
    chunks = [{**head, "choices": [{"index": 0, "delta": delta, "finish_reason": None}]} for delta in deltas]
    chunks.append({**head, "choices": [{**end, "delta": {}}]})
    if (body.get("stream_options") or {}).get("include_usage"):
        chunks.append({**head, "choices": [], "usage": usage})
    return [*chunks, "[DONE]"]


def responses(body):
    text, call = next_step(body)
    item = {"id": new_id("item"), "status": "completed"}
    if call:
        item |= {"type": "function_call", "call_id": new_id("call"), "name": call[0]}
        item["arguments"] = json.dumps(call[1])
    else:
        item |= {"type": "message", "role": "assistant"}
        item["content"] = [{"type": "output_text", "text": text, "annotations": []}]
    usage = {"input_tokens": SENT, "output_tokens": RECEIVED, "total_tokens": SENT + RECEIVED}
    usage |= {
        "input_tokens_details": {"cached_tokens": CACHED},
        "output_tokens_details": {"reasoning_tokens": 0},
    }
    response = {"id": new_id("resp"), "object": "response", "created_at": 1, "model": body["model"]}
    response |= {"parallel_tool_calls": True, "tool_choice": "auto", "tools": []}
    whole = {**response, "status": "completed", "output": [item], "usage": usage}
    if not body.get("stream"):
        return whole
    place = {"item_id": item["id"], "output_index": 0, "content_index": 0}
    events = [
        ("created", {"response": {**response, "status": "in_progress", "output": []}}),
        ("output_item.added", {"output_index": 0, "item": item if call else {**item, "content": []}}),
    ]
    if text:
        events.append(("content_part.added", {**place, "part": {**item["content"][0], "text": ""}}))
        events += [("output_text.delta", {**place, "delta": piece, "logprobs": []}) for piece in pieces(text)]
    events += [("output_item.done", {"output_index": 0, "item": item}), ("completed", {"response": whole})]
    return [
        {"type": f"response.{kind}", "sequence_number": n, **rest} for n, (kind, rest) in enumerate(events)
    ]


def messages(body):
    text, call = next_step(body)
    if call:
        block = {"type": "tool_use", "id": new_id("toolu"), "name": call[0], "input": call[1]}
        empty, deltas = {"input": {}}, [{"type": "input_json_delta", "partial_json": json.dumps(call[1])}]
    else:
        block = {"type": "text", "text": text}
        empty, deltas = {"text": ""}, [{"type": "text_delta", "text": piece} for piece in pieces(text)]
    # Anthropic leaves the cached tokens out of `input_tokens`.
    usage = {"input_tokens": SENT - CACHED, "cache_read_input_tokens": CACHED, "output_tokens": RECEIVED}
    usage["cache_creation_input_tokens"] = 0
    head = {"id": new_id("msg"), "type": "message", "role": "assistant", "model": body["model"]}
    end = {"stop_reason": "tool_use" if call else "end_turn", "stop_sequence": None}
    if not body.get("stream"):
        return {**head, **end, "content": [block], "usage": usage}
    return [
        {"type": "message_start", "message": {**head, "content": [], "usage": {**usage, "output_tokens": 1}}},
        {"type": "content_block_start", "index": 0, "content_block": block | empty},
        *({"type": "content_block_delta", "index": 0, "delta": delta} for delta in deltas),
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": end, "usage": {"output_tokens": RECEIVED}},
        {"type": "message_stop"},
    ]


def embeddings(body):
    data = [{"object": "embedding", "index": 0, "embedding": [0.6, 0.8]}]
    usage = {"prompt_tokens": 7, "total_tokens": 7}
    return {"object": "list", "model": body["model"], "data": data, "usage": usage}


ROUTES = {"completions": chat, "responses": responses, "messages": messages, "embeddings": embeddings}


def as_event(event):
    if isinstance(event, str):
        return f"data: {event}\n\n"
    return (f"event: {event['type']}\n" if "type" in event else "") + f"data: {json.dumps(event)}\n\n"


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *_):
        pass

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        reply = ROUTES[self.path.partition("?")[0].rpartition("/")[2]](body)
        is_stream = isinstance(reply, list)
        content = ("".join(map(as_event, reply)) if is_stream else json.dumps(reply)).encode()
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream" if is_stream else "application/json")
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        self.wfile.write(content)


class Server(ThreadingHTTPServer):
    request_queue_size = 128


@contextmanager
def serving():
    """Gives the server's address."""
    with Server(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()
