"""What the sandboxes stop. Each guard is tried on a server or a file that the test sets up."""

import select
import socket
import subprocess
import sys
import venv
from contextlib import suppress
from pathlib import Path

import psutil
import pytest
from fixtures.sandboxes import JS, PY, check_file, results_of
from helpers import ROOT, sheet, wait_until

both = pytest.mark.parametrize("language", [JS, PY])
pytestmark = pytest.mark.usefixtures("bubblewrap")


def tried(language, *statements, **options):
    """The verdicts of a check that runs each statement, and passes if it gets to the end."""
    file = check_file(
        language,
        js="await eval(`(async () => { ${answer} })()`); return true",
        py="exec(answer); return True",
    )
    return results_of(file, *statements, **options)


def assert_all_stopped(language, statements, reason):
    for statement, verdict in zip(statements, tried(language, *statements, timeout=20), strict=True):
        assert verdict.outcome == "error", statement
        assert reason in verdict.reason, statement


@both
def test_no_network(language):
    with (
        socket.create_server(("127.0.0.1", 0)) as tcp,
        socket.socket(type=socket.SOCK_DGRAM) as udp,
        socket.socket(socket.AF_UNIX) as unix,
    ):
        udp.bind(("127.0.0.1", 0))
        unix.bind("own.sock")
        unix.listen()
        port, path = tcp.getsockname()[1], str(Path("own.sock").resolve())
        if language == JS:
            statements = [
                f"await fetch('http://127.0.0.1:{port}')",
                f"await import('http://127.0.0.1:{port}/a.js')",
                f"await Deno.connect({{hostname: '127.0.0.1', port: {port}}})",
                f"await Deno.connect({{transport: 'unix', path: {path!r}}})",
                "const udp = (await import('node:dgram')).createSocket('udp4');"
                "await new Promise((sent, failed) => udp.on('error', failed)"
                f".send('x', {udp.getsockname()[1]}, '127.0.0.1', (e) => e ? failed(e) : sent()))",
            ]
        else:
            statements = [
                f"socket.create_connection(('127.0.0.1', {port}))",
                f"socket.socket(socket.AF_UNIX).connect({path!r})",
                f"udp = socket.socket(type=socket.SOCK_DGRAM);"
                f"udp.connect({udp.getsockname()}); udp.send(b'x'); udp.recv(1)",
            ]
        assert_all_stopped(language, statements, "access" if language == JS else "[Errno")
        assert select.select([tcp, udp, unix], [], [], 0)[0] == []


@both
def test_no_files(language, write, tmp_path):
    secret, made = str(write("secret.json", "{}")), str(tmp_path / "made")
    if language == JS:
        importing = f'import s from "file://{secret}" with {{type: "json"}}'
        statements = [
            f"Deno.readTextFileSync({secret!r})",
            f"Deno.writeTextFileSync({made!r}, '')",
            f"await import('file://{secret}', {{with: {{type: 'json'}}}})",
            f"await import('data:text/javascript,' + encodeURIComponent({importing!r}))",
            f"new Deno.Command('/usr/bin/touch', {{args: [{made!r}]}}).outputSync()",
        ]
    else:
        statements = [f"open({secret!r})", f"open({made!r}, 'w')", f"os.chmod({secret!r}, 0o777)"]
    assert_all_stopped(language, statements, "access" if language == JS else "No such file")
    assert not Path(made).exists()


def test_a_script_cannot_import_a_file_at_its_top(write):
    source = f"import s from '{write('secret.json', '{}').as_uri()}' with {{type: 'json'}}"
    with pytest.raises(ValueError, match="read access"):
        results_of(write("check.js", source + "\nfunction perform_eval() { return true }"), "a")


def test_a_script_cannot_store_anything():
    assert_all_stopped(JS, ["localStorage.setItem('a', 'b')", "await caches.open('a')"], "")


@both
def test_no_environment(language, monkeypatch):
    monkeypatch.setenv("OWN_SETTING", "1")
    statement = "Deno.env.get('OWN_SETTING')" if language == JS else "os.environ['OWN_SETTING']"
    assert_all_stopped(language, [statement], "OWN_SETTING")


def test_python_has_a_small_scratch_folder_and_no_other():
    small, large, elsewhere = tried(
        PY, "open('a', 'w')", "open('b', 'wb').write(bytes(10**8))", "open('/a', 'w')", concurrency=1
    )
    assert small.outcome == "passed"
    assert "No space left" in large.reason
    assert "Read-only" in elsewhere.reason


@pytest.mark.parametrize("folder", [".venv", "."])
def test_an_environment_in_the_project_shows_only_its_packages(folder, write, tmp_path):
    venv.create(folder, symlinks=True)
    packages = next(Path(folder).resolve().glob("lib/*/site-packages"))
    write(packages / "own_package.py", "")
    write(packages / "outer.pth", "\n".join(sys.path))
    write(
        "check.py",
        f"""
import os, own_package
def perform_eval(run):
    return not os.path.exists({str(write(".env", "A=1"))!r}) and not os.access(own_package.__file__, os.W_OK)
""",
    )
    command = [tmp_path / folder / "bin/python", "-m", "ragpill", "try", "check", "--sandboxed=check.py"]
    write(packages / "checkout.pth", str(ROOT))
    result = subprocess.run([*command, "--answer=a"], capture_output=True, text=True)
    assert "passed" in result.stdout, result.stderr


def test_a_project_inside_a_folder_of_libraries_stays_hidden(write, monkeypatch, tmp_path):
    secret, library = write("lib/project/.env", "A=1"), write("lib/library.py", "")
    monkeypatch.setattr("site.getsitepackages", lambda: [str(tmp_path / "lib")])
    monkeypatch.chdir(secret.parent)
    verdicts = tried(PY, f"open({str(library)!r})", f"open({str(secret)!r})")
    assert [verdict.outcome for verdict in verdicts] == ["passed", "error"]


@pytest.mark.parametrize(
    ("language", "statement", "reason"),
    [
        (JS, "Deno.exit(0)", "exit code 0"),
        (JS, "while (true) console.log('x'.repeat(9999))", "more than 4 MB"),
        (JS, "new Uint8Array(2 ** 31)", "out of memory"),
        (JS, "for (const kept = []; ; ) kept.push(new Array(1e6).fill(0.5))", "out of memory"),
        (PY, "os.abort()", "exit code"),
        (PY, "while True: print('x' * 9999)", "more than 4 MB"),
        (PY, "bytearray(3 * 2**30)", "out of memory"),
    ],
)
def test_a_runaway_is_an_error_and_the_run_goes_on(language, statement, reason):
    runaway, after = tried(language, statement, "0", concurrency=1)
    assert runaway.outcome == "error"
    assert reason in runaway.reason
    assert after.outcome == "passed"


@both
@pytest.mark.parametrize("concurrency", [1, 8])
def test_an_endless_loop_is_ended(language, concurrency):
    loop = "while (true);" if language == JS else "while True: pass"
    before = set(psutil.Process().children(recursive=True))
    endless, after = tried(language, loop, "0", timeout=1, concurrency=concurrency)
    assert (endless.outcome, endless.reason) == ("error", "timed out after 1 s")
    assert after.outcome == "passed"
    wait_until(lambda: not running(set(psutil.Process().children(recursive=True)) - before, "running"))


def running(processes, *states):
    found = []
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            if process.status() in states:
                found.append(process)
    return found


def test_workers_die_with_ragpill(write):
    write("script.js", "function perform_eval() { while (true); }")
    write("check.py", "def perform_eval(run):\n    while True: pass")
    write("app.py", "def answer(question): return open('asked', 'w').name")
    path = sheet(["q", "script"], ["q", "check"])
    arguments = ["run", path, "--task=app.py:answer", "--evaluators=script.js", "--sandboxed=check.py"]
    process, workers = psutil.Popen([sys.executable, "-m", "ragpill", *arguments]), []
    try:
        wait_until(lambda: Path("asked").exists() and len(running(process.children(True), "running")) >= 2)
        workers = process.children(recursive=True)
    finally:
        process.kill()
        process.wait()
    wait_until(lambda: not running(workers, "running", "sleeping"))
