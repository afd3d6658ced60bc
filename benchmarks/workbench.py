"""How quick the workbench is: `python benchmarks/workbench.py [QUESTIONS]`. It needs Chromium on PATH.

Each question has two checks, and there is one `*` row. Opening is timed from the start of the command until
a browser that was already running shows the first answer. A keystroke is timed in the page, from its `input`
event until the frame after its verdict is drawn.
"""

import csv
import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import chdir, contextmanager
from pathlib import Path
from statistics import median

import psutil
from playwright.sync_api import sync_playwright

import ragpill

OPENINGS = 5
TYPED = "return a bicycle within 30 days of delivery"
TIMING = """() => {
    window.delays = [];
    let typedAt;
    document.addEventListener("input", (event) => (typedAt = event.timeStamp), true);
    new MutationObserver(() => requestAnimationFrame(() => delays.push(performance.now() - typedAt)))
        .observe(document.querySelector("#trial"), { childList: true });
}"""


def answer(question):
    text = f"You can **{TYPED}**. {question} Bring the receipt, and keep the box if you can. [1]"
    return ragpill.Answer(text, sources=[f"Source {n} on returns. " * 10 for n in range(3)])


def write_and_run(questions):
    with Path("sheet.csv").open("w", newline="") as file:
        rows = csv.writer(file)
        rows.writerows(
            [["Question", "test_type", "expected", "tags", "check"], ["*", "Length", "", "", "80"]]
        )
        for n in range(questions):
            rows.writerow([f"Question {n}?", "Contains", "true", f"tag{n % 20}", "30 days"])
            rows.writerow([f"Question {n}?", "Contains", "false", f"tag{n % 20}", f"order {n}"])
    ragpill.evaluate_sync(ragpill.load_testset("sheet.csv"), answer, quiet=True, mlflow=False)


@contextmanager
def opened(page):
    began = time.perf_counter()
    command = [sys.executable, "-m", "ragpill", "workbench", "sheet.csv"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            page.goto(re.search(r"http\S+", process.stdout.readline())[0])
            page.wait_for_selector("[data-from=answer]")
            yield time.perf_counter() - began, sum(psutil.Process(process.pid).cpu_times()[:2])
        finally:
            process.kill()


def keystrokes(page, for_all):
    page.get_by_role("button", name="Add a check").click()
    page.get_by_label("Check every question's answer").set_checked(for_all)
    page.wait_for_selector("#trial[aria-busy=false]")
    page.get_by_label("What to look for").focus()
    page.evaluate(TIMING)
    for count, letter in enumerate(TYPED, 1):
        page.keyboard.type(letter)
        while page.evaluate("delays.length") < count:
            time.sleep(0.02)
        time.sleep(0.4 if for_all else 0.1)  # long enough for the count over all answers to start
    return page.evaluate("delays")


def main(questions):
    chromium = next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])))
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        os.environ["RAGPILL_HOME"] = ".ragpill"
        write_and_run(questions)
        with sync_playwright() as playwright:
            page = playwright.chromium.launch(executable_path=chromium).new_page()
            openings = []
            for _ in range(OPENINGS):
                with opened(page) as seconds:
                    openings.append(seconds)
            wall, cpu = zip(*openings, strict=True)
            print(f"opening {questions:,}: median {median(wall):.2f} s, slowest {max(wall):.2f} s")
            print(f"the command's CPU time until then: median {median(cpu):.2f} s")
            for what, for_all in (("a question's row", False), ("a * row", True)):
                with opened(page):
                    delays = keystrokes(page, for_all)
                print(f"keystroke in {what}: median {median(delays):.0f} ms, slowest {max(delays):.0f} ms")


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 10_000)
