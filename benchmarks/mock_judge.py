"""An OpenAI-compatible server on loopback that answers each contender in its own format, after a delay."""

import json
import re
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

RUBRIC = r"The answer mentions the code (K\d+x\d)\."


class MockJudge(ThreadingHTTPServer):
    request_queue_size = 128
    daemon_threads = True

    def __init__(self, delay):
        super().__init__(("127.0.0.1", 0), Handler)
        self.delay, self.url = delay, f"http://127.0.0.1:{self.server_port}/v1"
        self.lock = threading.Lock()
        self.requests = self.characters = self.in_flight = self.most_in_flight = 0
        threading.Thread(target=self.serve_forever, daemon=True).start()


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *_):
        pass

    def do_POST(self):
        judge = self.server
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        prompt = "\n".join(str(message["content"]) for message in request["messages"])
        with judge.lock:
            judge.requests += 1
            # Schemas count: a model reads them too.
            schemas = [request[key] for key in ("tools", "response_format") if key in request]
            judge.characters += len(prompt) + sum(len(json.dumps(schema)) for schema in schemas)
            judge.in_flight += 1
            judge.most_in_flight = max(judge.most_in_flight, judge.in_flight)
        time.sleep(judge.delay)
        choice = {
            "index": 0,
            "finish_reason": "stop",
            "message": {"role": "assistant", **reply(request, prompt)},
        }
        usage = {"prompt_tokens": 100, "completion_tokens": 20, "total_tokens": 120}
        about = {"id": "1", "object": "chat.completion", "created": 1, "model": request["model"]}
        body = json.dumps(about | {"choices": [choice], "usage": usage}).encode()
        with judge.lock:
            judge.in_flight -= 1
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)


def reply(request, prompt):
    def holds(text):
        return f"[{re.search(RUBRIC, text)[1]}]" in prompt

    if request["model"] == "ragpill":
        rubrics = re.findall(r"^(r\d): (.*)", prompt, re.MULTILINE)
        return {
            "content": json.dumps(
                {key: {"reason": "As seen.", "holds": holds(text)} for key, text in rubrics}
            )
        }
    if request["model"] == "evalsi":
        return {"content": json.dumps({"reasoning": "As seen.", "score": 5 if holds(prompt) else 1})}
    if request["model"] == "inspect":
        return {"content": f"As seen. GRADE: {'C' if holds(prompt) else 'I'}"}
    tool = request["tools"][0]["function"]
    verdicts = {key: holds(json.dumps(field)) for key, field in tool["parameters"]["properties"].items()}
    call = {
        "id": "1",
        "type": "function",
        "function": {"name": tool["name"], "arguments": json.dumps(verdicts)},
    }
    return {"content": None, "tool_calls": [call]}
