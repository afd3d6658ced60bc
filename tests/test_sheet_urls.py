import gzip
import logging
import subprocess
import sys
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import urlsplit

import pytest
from helpers import free_port, mlflow_client, numbered_sheet, outcomes, run_sheet, sheet, stored_bytes

import ragpill
from ragpill.csv.formats import download
from ragpill.csv.formats.links import download_url, name_of
from ragpill.csv.testset import SheetError

GOOGLE = "https://docs.google.com/spreadsheets"
ID = "1AbCdEfGhIjKlMnOpQrStUvWxYz0123456789_-abcde"
SIGN_IN = b"\n<!DOCTYPE html><html><body>Sign in</body></html>"
APP = "def answer(question):\n    return 'ok'\n"


class Files(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def do_GET(self):
        self.server.requests.append(self)
        reply = self.server.files.get(urlsplit(self.path).path, (404, {}, b""))
        status, headers, body = reply if isinstance(reply, tuple) else (200, {}, reply)
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
        with suppress(OSError):
            self.wfile.writelines([body] if isinstance(body, bytes) else body)


@pytest.fixture
def web(own_folder, write):
    """`files` has for each path its bytes, or `(status, headers, bytes or pieces)`."""
    write("app.py", APP)
    with ThreadingHTTPServer(("127.0.0.1", 0), Files) as server:
        server.url, server.requests = f"http://127.0.0.1:{server.server_port}", []
        server.files = {"/refunds.csv": Path(numbered_sheet(2)).read_bytes()}
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


def problem_of(url):
    with pytest.raises(SheetError) as caught:
        ragpill.load_testset(url)
    [problem] = caught.value.problems
    return problem


def test_a_workbook_behind_a_redirect_has_the_case_ids_of_its_file(web, cli):
    cli("init", "starter")
    [workbook] = Path("starter").glob("*.xlsx")
    web.files |= {"/share": (302, {"Location": "/blob"}, b""), "/blob": workbook.read_bytes()}
    remote, local = (run_sheet(source, lambda _: "ok") for source in (f"{web.url}/share", workbook))
    assert list(remote.planned) == list(local.planned)
    assert [request.path for request in web.requests] == ["/share", "/blob"]
    assert (remote.path.parent / "sheet" / "share").read_bytes() == workbook.read_bytes()


def test_a_csv_file_that_is_called_html_is_read(web):
    web.files["/get.php"] = (200, {"Content-Type": "text/html"}, web.files["/refunds.csv"])
    assert len(ragpill.load_testset(f"{web.url}/get.php").cases) == 2


@pytest.mark.parametrize(
    ("reply", "said"),
    [
        (SIGN_IN, "such as a sign-in page, and not a sheet. Share it with 'anyone with the link'"),
        ((200, {"Content-Type": "text/html"}, b"<p>Sign in</p>"), "this is a web page"),
        ((401, {}, SIGN_IN), "access is denied (401)"),
        ((403, {}, b""), "anyone with the link"),
        ((404, {}, SIGN_IN), "there is no such sheet (404). Check the link"),
        ((503, {}, b""), "the server answered 503"),
        ((302, {"Location": "/s"}, b""), "redirects in a circle"),
        (b"", "the file is empty"),
        ((200, {"Content-Length": "999"}, b"Question,test_type,check\nq,Contains,a\n"), "broke off"),
        ((200, {"Content-Length": "200000001"}, b""), "larger than the limit of 200 MB"),
    ],
)
def test_what_is_no_sheet_gives_one_problem(web, reply, said):
    web.files["/s"] = reply
    problem = problem_of(f"{web.url}/s?token=in-the-query-1")
    assert problem.place == f"{web.url}/s"
    assert said in problem.message


def test_a_refused_connection():
    assert "cannot connect to the server" in problem_of(f"http://127.0.0.1:{free_port()}/s").message


@pytest.mark.parametrize("url", ["http://", "http://[::1", "http://127.0.0.1:hunter/2@127.0.0.1/s"])
def test_a_url_that_is_not_valid(url):
    problem = problem_of(url)
    assert "not a valid URL" in problem.message
    assert "hunter" not in str(problem)


def test_the_size_limit_holds_while_streaming_and_unpacking(web, monkeypatch):
    monkeypatch.setattr(download, "MAX_FILE_BYTES", 100_000)
    web.files["/endless"] = (200, {}, iter(lambda: b"a" * 10_000, None))
    web.files["/packed"] = (200, {"Content-Encoding": "gzip"}, gzip.compress(b"a" * 200_000))
    assert "larger than the limit" in problem_of(f"{web.url}/endless").message
    assert "larger than the limit" in problem_of(f"{web.url}/packed").message


@pytest.mark.parametrize(("limit", "pause"), [("_SECONDS_OF_SILENCE", 2), ("_SECONDS_IN_ALL", 0.01)])
def test_a_server_that_is_silent_or_trickles(web, monkeypatch, limit, pause):
    monkeypatch.setattr(download, limit, 0.2)
    web.files["/slow"] = (200, {}, iter(lambda: threading.Event().wait(pause) or b"a", None))
    assert "took too long" in problem_of(f"{web.url}/slow").message


def test_a_problem_in_a_cell_has_a_short_place(web):
    web.files["/My%20checks.csv"] = Path(sheet(["q", "Contians", "", "", "a"])).read_bytes()
    problem = problem_of(f"{web.url}/My%20checks.csv?X-Amz-Date=20260101&X-Amz-Signature=0123abcd")
    assert problem.place == f"{web.url}/My checks.csv:B2"


def test_the_query_tells_two_sheets_apart(web):
    names = {name_of(f"{web.url}/get?id={n}") for n in (1, 2)}
    assert len(names) == 2
    with pytest.raises(ValueError, match="given twice"):
        ragpill.load_testset([f"{web.url}/refunds.csv?token={n}" for n in (1, 2)])


def test_no_secret_is_logged_stored_or_published(web, with_mlflow, caplog):
    for name in ("httpx2", "httpcore2"):
        caplog.set_level(logging.DEBUG, name)
    web.files[f"/s/{ID}/a.csv"] = (302, {"Location": "/refunds.csv?pass=of-the-redirect"}, b"")
    url = f"{web.url}/s/{ID}/a.csv?token=in-the-query-2&x=unnamed-secret".replace("//", "//me:hunter2@")
    run = run_sheet(url, lambda _: "ok")
    assert web.requests[0].headers["Authorization"] == "Basic bWU6aHVudGVyMg=="
    [used] = mlflow_client().get_run(run.mlflow_run_id).inputs.dataset_inputs
    assert used.dataset.source_type == "http"
    for secret in ("hunter2", "in-the-query", "unnamed-secret", "of-the-redirect", ID):
        assert secret.encode() not in stored_bytes() + caplog.text.encode()


def test_two_signed_links_to_one_file_are_one_sheet_to_the_commands(web, cli):
    first, second = (f"{web.url}/refunds.csv?sig=signature-{n}&se=2026-01-0{n}" for n in (1, 2))
    task = ["--task", "app.py:answer"]
    results = [
        cli("check", first),
        cli("run", first, *task, "--out", "r.html", "--out", "r.json"),
        cli("run", second, *task, "--baseline", "refunds"),
        cli("runs"),
    ]
    assert [result.returncode for result in results] == [0, 0, 0, 0]
    assert len(web.requests) == 3
    assert "+0.0" in results[-1].stdout
    assert b"signature-" not in stored_bytes() + "".join(r.stdout + r.stderr for r in results).encode()


def test_a_run_of_a_url_is_resumed(web, cli):
    url = f"{web.url}/refunds.csv?token={'a1' * 200}"
    cli("run", url, "--task", "app.py:answer")
    [path] = Path(".ragpill/runs").glob("*/run.jsonl")
    path.write_bytes(b"".join(path.read_bytes().splitlines(keepends=True)[:4]))
    assert cli("run", "--resume", url, "--task", "app.py:answer").returncode == 0
    assert outcomes(ragpill.load_run(path.parent.name)) == ["passed", "passed"]


def test_the_command_to_resume_with_does_not_show_the_link(web, cli, write):
    write(
        "app.py",
        "import os, signal, time\ndef answer(q):\n    os.kill(os.getpid(), signal.SIGINT)\n    time.sleep(1)",
    )
    result = cli(
        "run", f"{web.url}/refunds.csv?x=unnamed-secret", "--task", "app.py:answer", "--concurrency", 1
    )
    assert "ragpill run URL-OF-refunds.csv" in result.stdout + result.stderr
    assert "unnamed-secret" not in result.stdout + result.stderr


@pytest.mark.parametrize("command", [["check"], ["run", "--task", "app.py:answer"]])
def test_a_sign_in_page_exits_like_a_missing_file(web, cli, command):
    web.files |= {"/s": (302, {"Location": "/login"}, b""), "/login": SIGN_IN}
    result = cli(*command, f"{web.url}/s")
    assert result.returncode == cli(*command, "missing.csv").returncode
    assert "sign-in page" in result.stdout + result.stderr


def test_other_tables_may_be_urls_too(web):
    web.files["/gold.jsonl"] = b'{"question": "Capital?", "answer": "Paris"}\n'
    web.files["/said.jsonl"] = b'{"output": "Paris"}\n'
    assert list(ragpill.import_table(f"{web.url}/gold.jsonl?v=2")["Question"]) == ["Capital?"]
    run = ragpill.score(f"{web.url}/said.jsonl?x=a.b", [lambda record: record.output == "Paris"], quiet=True)
    assert (run.start.name, outcomes(run)) == ("said", ["passed"])


@pytest.mark.parametrize("is_configured", [False, True])
def test_the_pytest_plugin_takes_a_url(web, write, is_configured):
    url = f"{web.url}/refunds.csv?token=in-the-query-3"
    write(
        "pytest.ini", "[pytest]\nragpill_task = app.py:answer\n" + f"ragpill_sheets = {url}" * is_configured
    )
    command = [sys.executable, "-m", "pytest", "-v", *([] if is_configured else ["--ragpill-sheet", url])]
    output = subprocess.run(command, capture_output=True, text=True, timeout=120).stdout
    assert "refunds.csv::q1 PASSED" in output
    assert "in-the-query" not in output
    assert len(web.requests) == 1


@pytest.mark.parametrize(
    "link",
    [
        f"{GOOGLE}/d/{ID}",
        f"{GOOGLE}/d/{ID}/edit?usp=sharing",
        f"{GOOGLE}/d/{ID}/edit#gid=7",
        f"{GOOGLE}/d/{ID}/edit?gid=7#gid=7",
        f"{GOOGLE}/u/1/d/{ID}/htmlview",
        f"https://docs.google.com/a/example.com/spreadsheets/d/{ID}/edit",
    ],
)
def test_a_google_link_means_every_tab(link):
    assert download_url(link) == f"{GOOGLE}/d/{ID}/export?format=xlsx"
    assert name_of(link) == "https://docs.google.com/…/1AbCdEfG.xlsx"


@pytest.mark.parametrize("end", ["pubhtml", "pubhtml?gid=7&single=true", "pub"])
def test_a_sheet_that_is_published_to_the_web(end):
    published = f"{GOOGLE}/d/e/2PACX-1v{ID}"
    assert download_url(f"{published}/{end}") == f"{published}/pub?output=xlsx"


def test_a_google_link_keeps_its_resource_key():
    assert download_url(f"{GOOGLE}/d/{ID}/edit?resourcekey=0-a").endswith("format=xlsx&resourcekey=0-a")


@pytest.mark.parametrize(
    "url",
    [
        f"{GOOGLE}/d/{ID}/export?format=csv&gid=7",
        f"{GOOGLE}/d/e/{ID}/pub?gid=7&single=true&output=csv",
        f"https://docs.google.com.example.com/spreadsheets/d/{ID}/edit",
    ],
)
def test_other_urls_are_not_rewritten(url):
    assert download_url(url) == url
