import asyncio
import json
import socket
import ssl
import threading
import time
import urllib.request
from datetime import UTC, datetime, timedelta
from email.utils import formatdate

import aiohttp
import anthropic
import httpx
import httpx2
import openai
import pytest
import requests
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from fixtures.judge_server import Handler, JsonServer, completion, fair_reply
from helpers import free_port, numbered_sheet, outcomes, run_sheet, sheet

MESSAGES = [{"role": "user", "content": "q"}]
CUT_SHORT = 200, {"Content-Length": 9999, "Connection": "close"}, {}
NO_QUOTA = 429, {}, {"error": {"type": "insufficient_quota", "code": "insufficient_quota"}}


def with_openai(url, **options):
    with openai.OpenAI(base_url=url, api_key="none", max_retries=0) as client:
        list(client.chat.completions.create(model="m", messages=MESSAGES, **options))


def with_anthropic(url, **options):
    with anthropic.Anthropic(base_url=url, api_key="none", max_retries=0) as client:
        list(client.messages.create(model="m", messages=MESSAGES, max_tokens=9, **options))


def with_urllib(url):
    with urllib.request.urlopen(url, b"{}") as response:
        response.read()


async def with_aiohttp(url):
    async with aiohttp.ClientSession(raise_for_status=True) as session, session.post(url, json={}) as reply:
        await reply.read()


async def with_async_httpx(url):
    async with httpx.AsyncClient() as client:
        (await client.post(url, json={})).raise_for_status()


def with_a_framework(url):
    try:
        with_openai(url)
    except openai.OpenAIError as error:
        raise RuntimeError("the step failed") from error


async def with_a_task_group(url):
    async with asyncio.TaskGroup() as group:
        group.create_task(with_async_httpx(url))


CLIENTS = {
    "openai": with_openai,
    "openai stream": lambda url: with_openai(url, stream=True),
    "anthropic": with_anthropic,
    "anthropic stream": lambda url: with_anthropic(url, stream=True),
    "httpx": lambda url: httpx.post(url, json={}).raise_for_status(),
    "httpx2": lambda url: httpx2.post(url, json={}).raise_for_status(),
    "requests": lambda url: requests.post(url, json={}).raise_for_status(),
    "urllib": with_urllib,
    "aiohttp": lambda url: asyncio.run(with_aiohttp(url)),
    "framework": with_a_framework,
    "task group": lambda url: asyncio.run(with_a_task_group(url)),
}
each_client = pytest.mark.parametrize("client", CLIENTS)


def tries_of(call):
    """When each try of a task began, with one retry allowed, and the outcome of its check."""
    began = []

    def task(question):
        began.append(time.monotonic())
        call()
        return "ok"

    [outcome] = outcomes(run_sheet(numbered_sheet(1), task, retries=1))
    return began, outcome


def count_tries(client, url):
    return len(tries_of(lambda: CLIENTS[client](url))[0])


def fail_once(server, fault):
    server.respond = lambda _: fault if len(server.requests) == 1 else completion("ok")


def wait_after(server, client, headers):
    fail_once(server, (429, headers, {}))
    count_tries(client, server.url)
    first, second = server.requests
    return second.time - first.time


@each_client
@pytest.mark.parametrize("fault", [None, CUT_SHORT], ids=["before the reply", "within the body"])
def test_a_dropped_connection_is_retried(server, client, fault):
    fail_once(server, fault)
    began, outcome = tries_of(lambda: CLIENTS[client](server.url))
    assert len(began) == 2
    assert outcome == "passed"


@each_client
def test_a_refused_connection_is_retried(client):
    assert count_tries(client, f"http://127.0.0.1:{free_port()}") == 2


@pytest.mark.parametrize("library", [httpx, httpx2, requests])
def test_a_clients_own_timeout_is_retried(server, library):
    server.respond = lambda _: time.sleep(0.3)
    began, _ = tries_of(lambda: library.post(server.url, json={}, timeout=0.05))
    assert len(began) == 2


@each_client
def test_retry_after_is_waited_for(server, client):
    assert wait_after(server, client, {"Retry-After": "1.2"}) >= 1.2


def test_milliseconds_come_before_seconds(server):
    assert 1.2 <= wait_after(server, "anthropic", {"retry-after-ms": "1200", "Retry-After": "20"}) < 20


def test_retry_after_may_be_a_date(server):
    server.respond = lambda _: (503, {"Retry-After": formatdate(time.time() + 2.5, usegmt=True)}, {})
    count_tries("requests", server.url)
    assert server.requests[1].time - server.requests[0].time >= 1.4


@pytest.mark.parametrize("value", ["soon", "nan", "-5", "Wed, 21 Oct 2015 07:28:00 GMT"])
def test_a_retry_after_that_cannot_be_followed_backs_off(server, value):
    assert 0.5 <= wait_after(server, "requests", {"Retry-After": value}) < 10


@each_client
def test_a_bad_request_is_not_retried(server, client):
    fail_once(server, (400, {"Retry-After": "0"}, {}))
    assert count_tries(client, server.url) == 1


@pytest.mark.parametrize("client", ["openai", "httpx", "httpx2", "requests", "framework"])
def test_an_exhausted_quota_is_not_retried(server, client):
    fail_once(server, NO_QUOTA)
    assert count_tries(client, server.url) == 1


def test_anthropics_spend_limit_is_not_retried(server):
    error = {"type": "rate_limit_error", "details": {"error_code": "enforced_spend_limit_reached"}}
    fail_once(server, (429, {}, {"type": "error", "error": error}))
    assert count_tries("anthropic", server.url) == 1


@each_client
def test_a_bad_url_is_not_retried(client):
    assert count_tries(client, f"htp://127.0.0.1:{free_port()}") == 1


@each_client
@pytest.mark.parametrize(("code", "tries"), [(socket.EAI_NONAME, 1), (socket.EAI_AGAIN, 2)])
def test_a_failed_lookup_is_retried_unless_the_host_is_unknown(monkeypatch, client, code, tries):
    def look_up(*_, **__):
        raise socket.gaierror(code, "no address")

    monkeypatch.setattr(socket, "getaddrinfo", look_up)
    assert count_tries(client, f"http://localhost:{free_port()}") == tries


@pytest.fixture
def untrusted_url(tmp_path):
    """A server with a self-signed certificate."""
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.now(UTC)
    name = x509.Name.from_rfc4514_string("CN=127.0.0.1")
    builder = x509.CertificateBuilder(name, name, key.public_key(), 1, now, now + timedelta(days=1))
    pem = serialization.Encoding.PEM
    (tmp_path / "server.pem").write_bytes(
        key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
        + builder.sign(key, hashes.SHA256()).public_bytes(pem)
    )
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(tmp_path / "server.pem")
    with JsonServer() as server:
        server.socket = context.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        yield server.url.replace("http:", "https:")
        server.shutdown()


@each_client
def test_an_untrusted_certificate_is_not_retried(client, untrusted_url):
    assert count_tries(client, untrusted_url) == 1


def test_the_judge_does_not_retry_an_untrusted_certificate(judge, untrusted_url, monkeypatch):
    monkeypatch.setenv("RAGPILL_JUDGE_BASE_URL", untrusted_url)
    accepted, accept = [], JsonServer.get_request
    monkeypatch.setattr(JsonServer, "get_request", lambda self: accepted.append(self) or accept(self))
    run_sheet(sheet(["q", "LLMJudge", "", "", "Says ok"]), lambda _: "ok")
    assert len(accepted) == 1


def test_the_judge_asks_again_after_half_a_reply(judge):
    judge.respond = lambda request: CUT_SHORT if len(judge.requests) == 1 else fair_reply(request)
    assert outcomes(run_sheet(sheet(["q", "LLMJudge", "", "", "Says ok"]), lambda _: "ok")) == ["passed"]


@pytest.mark.parametrize(
    ("client", "kind", "tries"),
    [
        ("anthropic stream", "overloaded_error", 2),
        ("anthropic stream", "invalid_request_error", 1),
        ("openai stream", "server_error", 2),
        ("openai stream", "invalid_request_error", 1),
    ],
)
def test_an_error_within_a_stream_is_retried_by_its_type(server, client, kind, tries):
    class Streaming(Handler):
        def do_POST(self):
            self.rfile.read(int(self.headers["Content-Length"]))
            event = f"event: error\ndata: {json.dumps({'error': {'type': kind}})}\n\n".encode()
            self.send_response(200)
            self.send_header("Content-Type", "text/event-stream")
            self.send_header("Content-Length", str(len(event)))
            self.end_headers()
            self.wfile.write(event)

    server.RequestHandlerClass = Streaming
    assert count_tries(client, server.url) == tries


def test_a_bug_in_the_apps_own_handler_is_not_retried(server):
    def call():
        try:
            with_openai(server.url)
        except openai.APIConnectionError:
            {}["fallback"]

    fail_once(server, None)
    assert len(tries_of(call)[0]) == 1


def test_a_group_that_also_holds_a_bug_is_not_retried():
    def call():
        raise ExceptionGroup("steps", [ConnectionResetError(), KeyError("bug")])

    assert len(tries_of(call)[0]) == 1


def test_an_error_raised_from_its_own_group_is_only_an_error():
    def call():
        group = ExceptionGroup("steps", [KeyError("bug")])
        raise group.exceptions[0] from group

    assert tries_of(call)[1] == "error"


def test_an_exception_whose_properties_raise_is_only_an_error():
    class Unread(Exception):
        @property
        def body(self):
            raise RuntimeError("not read yet")

    def call():
        raise Unread

    assert tries_of(call)[1] == "error"
