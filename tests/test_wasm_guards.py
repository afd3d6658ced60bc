"""What a Wasm plugin cannot do. Each module passes only if what it tried was refused, or else never ends."""

import socket
import threading

import pytest
from fixtures.wasm_plugins import plugin, wasi
from helpers import outcomes, run_sheet, sheet, try_row

from ragpill.errors import UsageError

QUICK = {"limits": {"timeout": "200ms", "memory_mb": 2}}
FOREVER = "(loop $again (br $again))"


def verdict_of(folder, expected="true"):
    return try_row("t/check", "", "ok", expected, evaluators=[folder])


def for_each_descriptor(step, last):
    return f"""(local.set $n (i32.const 3))
        (loop $next {step}
          (local.set $n (i32.add (local.get $n) (i32.const 1)))
          (br_if $next (i32.le_u (local.get $n) (i32.const {last}))))"""


@pytest.mark.parametrize("expected", ["true", "false"])
@pytest.mark.parametrize(
    ("module", "reason"),
    [
        ({"body": f"(call $reply) {FOREVER}"}, "longer than its limit of 0.2 s"),
        ({"fields": f"(func $early {FOREVER}) (start $early)"}, "longer than its limit"),
        ({"body": "(call $reply) unreachable"}, "unreachable"),
        ({"body": "(call $deep)", "fields": "(func $deep (call $deep))"}, "call stack exhausted"),
        ({"body": "(call $reply) (call $exit (i32.const 3))"}, "exited with code 3"),
        ({"body": "(call $reply) (call $exit (i32.const 200))"}, "crashed"),
        ({"pages": 33}, "2 MB of memory"),
        ({"fields": "(memory 1)"}, "crashed"),
        ({"fields": "(table 10000000 funcref)"}, "crashed"),
    ],
)
def test_a_module_that_ends_badly_is_an_error(module, reason, expected):
    verdict = verdict_of(plugin(**module, manifest=QUICK), expected)
    assert verdict.outcome == "error"
    assert reason in verdict.reason


def test_the_run_goes_on_beside_and_after_an_endless_loop():
    body = f"(if (i32.gt_u (call $read) (i32.const 1000)) (then {FOREVER})) (call $reply)"
    path = sheet(*([f"q{n}", "t/check"] for n in range(40)))
    folder = plugin(body, manifest={"limits": {"timeout": "2s"}})
    run = run_sheet(path, lambda question: "long " * 300 if question == "q1" else "ok", [folder])
    assert outcomes(run) == ["passed", "error", *["passed"] * 38]


def test_an_endless_loop_does_not_outlive_a_shorter_timeout_of_the_run():
    folder = plugin(FOREVER, manifest={"limits": {"timeout": "120s"}})
    earlier = set(threading.enumerate())
    run = run_sheet(sheet(["q", "t/check"]), lambda _: "ok", [folder], timeout=1)
    workers = [thread for thread in set(threading.enumerate()) - earlier if thread.name == "ragpill-worker"]
    for thread in workers:
        thread.join(60)
    assert [result.verdict.reason for result in run.results()] == ["timed out after 1 s"]
    assert not any(thread.is_alive() for thread in workers)


@pytest.mark.parametrize(
    ("limits", "pages"), [({}, 1024), ({"memory_mb": 2}, 32), ({"memory_mb": 9999}, 8192)]
)
def test_memory_grows_to_the_limit_and_no_further(limits, pages):
    body = f"""(loop $more (br_if $more (i32.ne (memory.grow (i32.const 1)) (i32.const -1))))
        (call $require (i32.eq (memory.size) (i32.const {pages}))) (call $reply)"""
    assert verdict_of(plugin(body, manifest={"limits": limits})).outcome == "passed"


def test_a_flood_on_stdout_is_an_error():
    body = "(loop $again (call $write (i32.const 1) (i32.const 0) (i32.const 65536)) (br $again))"
    verdict = verdict_of(plugin(body))
    assert (verdict.outcome, verdict.reason) == ("error", "the plugin wrote more than 16 MB of output")


def test_an_endless_flood_on_stderr_is_a_short_error(capfd):
    body = "(loop $again (call $write (i32.const 2) (i32.const 1024) (i32.const 40)) (br $again))"
    verdict = verdict_of(plugin(body, manifest=QUICK))
    assert verdict.outcome == "error"
    assert len(verdict.reason) < 600
    assert capfd.readouterr().err == ""


def test_stderr_does_not_disturb_the_reply():
    body = (
        "(call $write (i32.const 2) (i32.const 1024) (i32.const 9)) (call $reply) (call $exit (i32.const 0))"
    )
    assert verdict_of(plugin(body)).outcome == "passed"


def test_a_pointer_outside_the_memory_is_refused():
    body = """(i32.store (i32.const 0) (i32.const 65530)) (i32.store (i32.const 4) (i32.const 100))
        (call $require (call $fd_write (i32.const 1) (i32.const 0) (i32.const 1) (i32.const 8)))
        (call $require (call $fd_read (i32.const 0) (i32.const -8) (i32.const 1) (i32.const 8)))
        (call $reply)"""
    assert verdict_of(plugin(body)).outcome == "passed"


def test_a_sleep_of_an_hour_only_moves_the_clock():
    hour = 3600 * 10**9
    body = f"""(i32.store (i32.const 116) (i32.const 1)) (i64.store (i32.const 124) (i64.const {hour}))
        (drop (call $poll_oneoff (i32.const 100) (i32.const 200) (i32.const 1) (i32.const 300)))
        (drop (call $clock_time_get (i32.const 1) (i64.const 0) (i32.const 400)))
        (call $require (i64.eq (i64.load (i32.const 400)) (i64.const {hour + 10**6}))) (call $reply)"""
    imports = wasi("poll_oneoff", "i32 i32 i32 i32") + wasi("clock_time_get", "i32 i64 i32")
    assert verdict_of(plugin(body, imports=imports)).outcome == "passed"


def test_the_clock_and_randomness_repeat():
    body = """(drop (call $random_get (i32.const 100) (i32.const 16)))
        (drop (call $clock_time_get (i32.const 0) (i64.const 0) (i32.const 116)))
        (call $require (i64.ne (i64.load (i32.const 100)) (i64.const 0)))
        (call $write (i32.const 2) (i32.const 100) (i32.const 24)) (call $exit (i32.const 1))"""
    folder = plugin(body, imports=wasi("random_get", "i32 i32") + wasi("clock_time_get", "i32 i64 i32"))
    first = verdict_of(folder).reason
    assert "exited with code 1: " in first
    assert verdict_of(folder).reason == first


def test_nothing_is_kept_between_calls():
    body = "(call $require (i32.eqz (i32.load (i32.const 100)))) (i32.store (i32.const 100) (i32.const 1))"
    folder = plugin(f"{body} (call $reply)")
    assert [verdict_of(folder).outcome for _ in range(2)] == ["passed", "passed"]


def test_there_is_no_environment(monkeypatch):
    monkeypatch.setenv("APP_KEY", "secret")
    body = """(call $require (i32.eqz (call $environ_sizes_get (i32.const 100) (i32.const 104))))
        (call $require (i64.eqz (i64.load (i32.const 100)))) (call $reply)"""
    assert verdict_of(plugin(body, imports=wasi("environ_sizes_get", "i32 i32"))).outcome == "passed"


def test_no_file_can_be_opened_or_read(write):
    step = """(call $require (call $path_open (local.get $n) (i32.const 0) (i32.const 500) (i32.const 7)
          (i32.const 0) (i64.const 2) (i64.const 0) (i32.const 0) (i32.const 100)))
        (call $require (call $fd_read (local.get $n) (i32.const 0) (i32.const 1) (i32.const 8)))"""
    with write("key.txt", "secret").open() as file:
        folder = plugin(
            f"{for_each_descriptor(step, file.fileno())} (call $reply)",
            imports=wasi("path_open", "i32 i32 i32 i32 i32 i64 i64 i32 i32"),
            fields='(data (i32.const 500) "key.txt")',
        )
        assert verdict_of(folder).outcome == "passed"


def test_nothing_reaches_a_socket_that_ragpill_has_open():
    with (
        socket.create_server(("127.0.0.1", 0)) as server,
        socket.create_connection(server.getsockname()) as client,
        server.accept()[0] as accepted,
    ):
        to = f"(i32.const {client.fileno()})"
        body = f"""(call $write {to} (i32.const 1024) (i32.const 9))
            (call $require (call $sock_send {to} (i32.const 0) (i32.const 1) (i32.const 0) (i32.const 8)))
            (call $reply)"""
        assert verdict_of(plugin(body, imports=wasi("sock_send", "i32 i32 i32 i32 i32"))).outcome == "passed"
        client.close()
        assert accepted.recv(9) == b""


@pytest.mark.parametrize(
    "module",
    [
        {"imports": wasi("sock_connect", "i32 i32 i32")},
        {"imports": '(import "env" "system" (func))'},
        {"imports": '(import "wasi_unstable" "poll_oneoff" (func (param i32 i32 i32 i32) (result i32)))'},
        {"pages": "1 1 shared"},
        {"fields": "(type (array i8))"},
    ],
)
def test_a_module_that_wants_more_is_refused(module):
    with pytest.raises(UsageError, match=r"check\.wasm"):
        verdict_of(plugin(**module))


def test_a_schema_cannot_fetch_a_url():
    with socket.create_server(("127.0.0.1", 0)) as server:
        folder = plugin(params_schema={"$ref": f"http://127.0.0.1:{server.getsockname()[1]}/schema"})
        with pytest.raises(UsageError, match="which is not in it"):
            verdict_of(folder)
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()
