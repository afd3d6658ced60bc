"""Times importing, causes, the board, the gate and the expert's round trip. See docs/benchmarks.md.

python benchmarks/jobs.py [QUESTIONS]...
"""

import compileall
import json
import os
import random
import shutil
import sys
import tempfile
from contextlib import chdir
from pathlib import Path

import openpyxl
from features import HEADER, command, evaluate, seconds, show, write_table
from peers import OFFLINE
from realistic import realistic_case

import ragpill

MOST_TRACES = 1000
APP = """
import json
import random

with open("answers.json") as file:
    ANSWERS = json.load(file)


def answer(question, version=0):
    is_lost = version and random.Random(f"{question} {version}").random() < 0.02
    return {"answer": "Ask at the desk.", "sources": []} if is_lost else ANSWERS[question]


def worse(question):
    return answer(question, 1)


def wrong(question):
    return ANSWERS[question] | {"answer": "Ask at the desk."}


def wrong_without_sources(question):
    return "Ask at the desk."
"""


def write_inputs(questions):
    """The realistic answers, with a table of their gold answers, and a sheet of one `Contains` row each."""
    chance = random.Random(-questions)
    cases = [realistic_case(chance, number) for number in range(questions)]
    Path("answers.json").write_text(json.dumps({question: answer for question, answer, _ in cases}))
    Path("app.py").write_text(APP)
    write_table("gold.csv", [["question", "gold"], *([question, c[0][1]] for question, _, c in cases)])
    write_table("sheet.csv", [HEADER[:5], *([q, "Contains", "true", "plans", c[1][1]] for q, _, c in cases)])


def importing(app, questions):
    yield (
        "`import` a table",
        lambda: ragpill.import_table("gold.csv", "p.xlsx"),
        "import gold.csv --out c.xlsx",
    )
    if questions <= MOST_TRACES:
        evaluate("sheet.csv", app["answer"], mlflow=True)
        yield (
            "`import --traces`",
            lambda: ragpill.import_traces("ragpill", "p.csv"),
            "import --traces ragpill --out c.csv",
        )


def causes(app, _):
    for title, task in (("with causes", "wrong"), ("with no sources to search", "wrong_without_sources")):
        yield (
            f"every `Correct` fails, {title}",
            lambda task=task: evaluate("p.xlsx", app[task]),
            f"run p.xlsx --task app.py:{task}",
        )


def comparing(app, _):
    dataset = ragpill.load_testset("sheet.csv")
    ids = [
        run.run_id for run in ragpill.sweep(dataset, app["answer"], {"version": range(20)}, quiet=True).runs
    ]
    yield (
        "a board of 20 runs, as HTML",
        lambda: ragpill.compare(*ids).save("p.html"),
        f"compare {' '.join(ids)} --out c.html",
    )
    yield (
        "a run with `--baseline`, when 2% of the answers broke",
        lambda: evaluate("sheet.csv", app["worse"], baseline=ids[0]),
        f"run sheet.csv --task app.py:worse --baseline {ids[0]}",
    )


def round_trip(app, _):
    for name in ("mine", "theirs"):
        shutil.copy("sheet.csv", f"{name}.csv")
        book = openpyxl.load_workbook(evaluate(f"{name}.csv", app["answer"]).save(f"{name}.xlsx"))
        header, *rows = book.worksheets[0].rows
        column = [cell.value for cell in header].index("check")
        for row in rows[::10]:
            row[column].value += " terms"
        book.save(f"{name}.xlsx")
    yield (
        "`review --update` of a workbook, a tenth of it edited",
        lambda: ragpill.review("mine.xlsx", update="mine.csv"),
        "review theirs.xlsx --update theirs.csv",
    )
    assert Path("mine.csv").read_bytes() == Path("theirs.csv").read_bytes() != Path("sheet.csv").read_bytes()


def main(sizes):
    rows = {}
    for size in sizes:
        with tempfile.TemporaryDirectory() as folder, chdir(folder):
            write_inputs(size)
            app = {}
            exec(APP, app)
            for job in (importing, causes, comparing, round_trip):
                for name, in_python, line in job(app, size):
                    times = f"{seconds(in_python):.2f} / {seconds(lambda line=line: command(line)):.2f}"
                    rows.setdefault(name, dict.fromkeys(sizes, ""))[size] = times
    columns = [f"{size:,} questions" for size in sizes]
    show("seconds, Python / command", columns, {name: cells.values() for name, cells in rows.items()})


if __name__ == "__main__":
    os.environ.update(OFFLINE, RAGPILL_MLFLOW="false")
    compileall.compile_dir(Path(ragpill.__file__).parent, quiet=1)
    main([*map(int, sys.argv[1:])] or [100, 1000, 10_000])
