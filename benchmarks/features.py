"""Times each feature through Python and the command line, at several sizes. See docs/benchmarks.md.

python benchmarks/features.py [features] [evaluators] [loading] [mlflow] [ray]
"""

import compileall
import csv
import os
import random
import re
import subprocess
import sys
import tempfile
import time
from contextlib import chdir, contextmanager
from pathlib import Path

import xlsxwriter
from mlflow_server import mlflow_server
from peers import OFFLINE

import ragpill
from ragpill.csv.testset import default_evaluator_classes
from ragpill.evaluators.judged import JudgedCheck, RulesThenJudge

SIZES = (100, 10_000, 100_000)
HEADER = ["Question", "test_type", "expected", "tags", "check", "team", "repeat"]
APP = """
import random
from ragpill import Answer, Source, evaluator

WORDS = "заказ возврат επιστροφή παραγγελία 返品 注文 refund warranty l’été Größe 30 4,90".split()
CORPUS = [" ".join(random.Random(n).choices(WORDS, k=60)) for n in range(200)]


def answer(question, seed=""):
    chance = random.Random(question + seed)
    found = chance.sample(range(200), 8)
    text = " ".join(chance.choices(WORDS, k=200)) + f" [1]\\n\\n> {CORPUS[found[0]][:200].rpartition(' ')[0]}"
    text += f"\\n\\n{question}" if chance.random() < 0.9 else ""
    return Answer(text, [Source(CORPUS[n], {"source": f"{n}.md"}) for n in found], ["search"], tokens=900)


def other(question):
    return answer(question, "other")


@evaluator
def busy(record):
    return sum(n * n for n in range(12_000_000)) > 0
"""


def write_inputs(checks):
    """Long answers in several scripts, 8 sources each, 300 tags, and every tenth question asked 5 times."""
    chance, rows, count, number = random.Random(checks), [], 0, 0
    while count < checks:
        number += 1
        question, repeat = f"Вопрос {number}?", 5 if number % 10 == 0 else 1
        kinds = [("Contains", question), ("RegexInOutput", rf"вопрос\s+{number}\b"), ("Number", "4.90")]
        for test_type, check in [*kinds, ("RegexInSources", "返品"), ("LiteralQuote", "")]:
            tags = ", ".join(f"tag{n}" for n in chance.sample(range(300), 3))
            rows.append([question, test_type, "true", tags, check, f"team {number % 7}", str(repeat)])
            count += repeat
    write_table("sheet.csv", [HEADER, *rows])
    with xlsxwriter.Workbook("sheet.xlsx") as book:
        tab = book.add_worksheet()
        for at, row in enumerate([HEADER, *rows]):
            tab.write_row(at, 0, row)
    Path("app.py").write_text(APP)


def write_table(path, rows):
    with Path(path).open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows(rows)


def seconds(action):
    began = time.perf_counter()
    action()
    return time.perf_counter() - began


def command(line):
    done = subprocess.run([sys.executable, "-m", "ragpill", *line.split()], capture_output=True, text=True)
    if done.returncode > 1 or done.stderr:
        sys.exit(f"ragpill {line}: {done.stderr}")


@contextmanager
def scratch(checks):
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        write_inputs(checks)
        app = {}
        exec(APP, app)
        yield app


def show(title, columns, rows):
    print(f"\n| {title} | {' | '.join(columns)} |\n| --- |{' --: |' * len(columns)}")
    for name, cells in rows.items():
        print(f"| {name} | {' | '.join(cells)} |")


def evaluate(path, task=None, **options):
    return ragpill.evaluate_sync(ragpill.load_testset(path), task, quiet=True, **options)


def features():
    rows = {}
    for size in SIZES:
        with scratch(size) as app:
            for name, in_python, line in _features(app):
                rows.setdefault(name, []).append(
                    f"{seconds(in_python):.2f} / {seconds(lambda c=line: command(c)):.2f}"
                )
    show("seconds, Python / command", [f"{size:,} checks" for size in SIZES], rows)


def _features(app):
    for kind in ("csv", "xlsx"):
        yield f"check {kind}", lambda k=kind: ragpill.check_testset(f"sheet.{k}"), f"check sheet.{kind}"
    yield (
        "run",
        lambda: evaluate("sheet.csv", app["answer"], name="a"),
        "run sheet.csv --task app.py:other --name b",
    )
    yield "re-score", lambda: evaluate("sheet.csv", answers="a"), "run sheet.csv --answers a"
    yield "compare", lambda: ragpill.compare("a", "b").groups, "compare a b"
    for kind in ("json", "csv", "xlsx", "html", "md", "xml"):
        yield (
            f"report .{kind}",
            lambda k=kind: ragpill.load_run("a").save(f"p.{k}"),
            f"report a --out c.{kind}",
        )
    with Path("p.csv").open(encoding="utf-8-sig", newline="") as file:
        header, *lines = csv.reader(file)
    write_table("p.csv", [header, *([*line[:-2], "pass", ""] for line in lines[:20_000])])
    yield "review, of up to 20,000 verdicts", lambda: ragpill.review("p.csv"), "review p.csv"
    write_table("one.csv", [HEADER[:2], ["q", "NotEmpty"]])
    for _ in range(200):
        evaluate("one.csv", str.lower)
    yield "latest of 200 runs / `runs`", ragpill.load_run, "runs"


def evaluators():
    rows = {}
    with scratch(100) as app:
        answers = {f"q{n}": app["answer"](f"q{n}") for n in range(10_000)}
        for name, kind in default_evaluator_classes.items():
            needs_judge = issubclass(kind, JudgedCheck) and not issubclass(kind, RulesThenJudge)
            if hasattr(kind, "stock") or needs_judge:
                continue
            for size in (100, 10_000):
                lines = ([f"q{n}", name, "", "", kind.example, f"{n % 200}.md"] for n in range(size))
                write_table("one.csv", [[*HEADER[:5], "gold_sources"], *lines])
                rows.setdefault(name, []).append(
                    f"{1000 * seconds(lambda: evaluate('one.csv', answers.get)) / size:.2f}"
                )
        chance = random.Random(1)
        words = [f"{word}{n}" for word in app["WORDS"] for n in range(300)]
        write_table("one.csv", [HEADER[:2], *([str(n), "LiteralQuote"] for n in range(20))])
        for name, is_real in (("real", True), ("invented", False)):
            sources = [
                [" ".join(chance.choices(words, k=3000))[:20_000] for _ in range(50)] for _ in range(20)
            ]
            quotes = [" ".join(found[25].split()[500:520] if is_real else words[:20]) for found in sources]
            replies = {str(n): ragpill.Answer(f"> {quotes[n]}", sources[n]) for n in range(20)}
            taken = seconds(lambda r=replies: evaluate("one.csv", r.get, concurrency=1))
            rows[f"an {name} quote in 50 new sources of 20 kB".replace("an r", "a r")] = [
                f"{1000 * taken / 20:.1f}",
                "",
            ]
    show("ms a check, whole run", ["100 checks", "10,000 checks"], rows)


def loading():
    def floor():
        with Path("big.csv").open(newline="") as file:
            return [re.compile(row[4], re.IGNORECASE) for row in csv.reader(file)]

    rows = {}
    with scratch(100):
        for name, pattern in (("simple patterns", r"ref-{}-\d+"), ("nested patterns", r"(?<!x)(a{}|b+c)+")):
            for size in (10_000, 100_000):
                lines = (
                    [f"q{n // 3}", "RegexInOutput", "true", "a, b", pattern.format(n)] for n in range(size)
                )
                write_table("big.csv", [HEADER[:5], *lines])
                ours = seconds(lambda: ragpill.load_testset("big.csv"))
                rows.setdefault(name, []).append(f"{ours:.2f} s, {ours / seconds(floor):.1f}x")
    show("`load_testset`, against `csv` plus `re.compile`", ["10,000 rows", "100,000 rows"], rows)


def mlflow():
    from mlflow import MlflowClient

    rows = {}
    for size in SIZES[:2]:
        with scratch(size) as app, mlflow_server() as url:
            evaluate("sheet.csv", app["answer"])
            used = f"sqlite:///{Path('used.db').resolve()}"
            client = MlflowClient(used)
            experiment = client.create_experiment("ragpill", Path("artifacts").resolve().as_uri())
            for _ in range(200):
                client.create_run(experiment)
            stores = {
                "a new SQLite store": "",
                "the same again": "",
                "a SQLite store of yours, with 200 runs": used,
            }
            for name, uri in (stores | {"a server over HTTP": url}).items():
                os.environ["MLFLOW_TRACKING_URI"] = uri
                rows.setdefault(name, []).append(f"{seconds(lambda: command('publish latest')):.1f}")
    del os.environ["MLFLOW_TRACKING_URI"]
    show("`publish`, seconds", [f"{size:,} checks" for size in SIZES[:2]], rows)


def ray():
    with scratch(100):
        write_table("one.csv", [HEADER[:2], *([f"q{n}", "busy"] for n in range(200))])
        line = "run one.csv --task app.py:answer --evaluators app.py"
        half = [sys.executable, "-c", "import app\nfor _ in range(100): app.busy(None)"]
        times = {
            "one process": seconds(lambda: command(line)),
            "`--ray`, with the cluster's start": seconds(lambda: command(f"{line} --ray")),
            "the floor: two bare processes": seconds(
                lambda: [p.wait() for p in [*map(subprocess.Popen, [half] * 2)]]
            ),
        }
    rows = {name: [f"{taken:.1f}", f"{times['one process'] / taken:.2f}x"] for name, taken in times.items()}
    show("200 CPU-bound checks", ["seconds", "speed-up"], rows)


if __name__ == "__main__":
    os.environ.update(OFFLINE, RAGPILL_MLFLOW="false")
    compileall.compile_dir(Path(ragpill.__file__).parent, quiet=1)
    for part in (features, evaluators, loading, mlflow, ray):
        if part.__name__ in sys.argv or len(sys.argv) == 1:
            part()
