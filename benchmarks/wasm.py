"""What a Wasm plugin costs: `python benchmarks/wasm.py [ANSWERS]`. It needs Go on PATH.

It builds the example plugin, and times one check called in a loop, and then in a whole run. The run is also
timed with a built-in check, to show what a run costs without the plugin.
"""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import chdir
from pathlib import Path
from statistics import median

import ragpill

EXAMPLE = Path(__file__).resolve().parent.parent / "examples/wasm-plugin"
ANSWER = "You can return a bicycle within 30 days of delivery. Bring the receipt, and keep the box."
ROUNDS = 3


def timed(work):
    """Seconds on the clock, and seconds of CPU time."""
    wall, cpu = time.perf_counter(), time.process_time()
    work()
    return time.perf_counter() - wall, time.process_time() - cpu


def report(what, work, count):
    wall, cpu = (1000 * median(times) / count for times in zip(*map(timed, [work] * ROUNDS), strict=True))
    print(f"{what}: {wall:.2f} ms a check, {cpu:.2f} ms of CPU time")


def load(test_type, check, count):
    rows = "".join(f"Question {n}?,{test_type},true,,{check}\n" for n in range(count))
    Path("sheet.csv").write_text(f"Question,test_type,expected,tags,check\n{rows}")
    return ragpill.load_testset("sheet.csv", evaluators=["plugin"])


def run(testset):
    async def answer(_question):
        return ANSWER

    done = ragpill.evaluate_sync(testset, answer, quiet=True, mlflow=False)
    assert {result.verdict.outcome for result in done.results()} <= {"passed", "measured"}


def main(count):
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        shutil.copytree(EXAMPLE, "plugin")
        subprocess.run([sys.executable, "plugin/build.py"], check=True)
        # With an empty cache, the first load compiles.
        os.environ |= {"RAGPILL_HOME": ".ragpill", "XDG_CACHE_HOME": folder}
        wall, cpu = timed(lambda: load("style/short-sentences", 20, 1))
        print(f"first load, with compiling: {wall:.2f} s, {cpu:.2f} s of CPU time")
        with_plugin, built_in = load("style/short-sentences", 20, count), load("Contains", "30 days", count)
        check, record = with_plugin.cases[0].evaluators[0], ragpill.Record(output=ANSWER)
        report("the plugin alone", lambda: [check(record) for _ in range(count)], count)
        report("a run with the plugin", lambda: run(with_plugin), count)
        report("a run with Contains", lambda: run(built_in), count)


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 1000)
