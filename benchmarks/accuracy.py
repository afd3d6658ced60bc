"""How often `Correct` agrees with people's verdicts: `python benchmarks/accuracy.py FOLDER`.

FOLDER holds `evouna/NQ.jsonl` and `evouna/TQ.jsonl`, with a line of `question`, `gold`, `answer` and
`correct` for each answer, and `nq301/` with the files of OpenQA-eval.
docs/benchmarks.md says where they are from.
"""

import csv
import json
import re
import sys
import tempfile
import zlib
from contextlib import chdir
from pathlib import Path
from statistics import fmean

import pandas as pd
from pydantic_ai.messages import ModelResponse, TextPart
from pydantic_ai.models.function import FunctionModel

from ragpill import score
from ragpill.evaluators import Correct
from ragpill.evaluators.correct import MOST_WORDS
from ragpill.judge import JudgeSettings
from ragpill.reading.words import count_words


def passes(rows, **options):
    """Without a judge, a question whose references are all too long counts as not passed."""
    usable = [row for row in rows if options or any(count_words(gold) <= MOST_WORDS for gold in row["gold"])]
    table = pd.DataFrame(
        {"input": r["question"], "output": r["answer"], "reference": r["gold"]} for r in usable
    )
    run = score(table, [Correct()], quiet=True, mlflow=False, **options)
    passed = {id(row) for row, outcome in zip(usable, run.checks.outcome, strict=True) if outcome == "passed"}
    return [id(row) in passed for row in rows], run


def figures(found, rows):
    """The accuracy, and the share of passes that were right."""
    pairs = list(zip(found, (row["correct"] for row in rows), strict=True))
    return f"{fmean(a == b for a, b in pairs):.1%} | {fmean(b for a, b in pairs if a):.1%}"


def evouna(folder):
    print("| answers | half | count | accurate | passes that are right |\n| --- | --- | --- | --- | --- |")
    for name in ("NQ", "TQ"):
        with (folder / f"{name}.jsonl").open(encoding="utf-8") as lines:
            rows = [*map(json.loads, lines)]
        for half, title in ((1, "held out"), (0, "tuned on")):
            chosen = [row for row in rows if zlib.crc32(row["question"].encode()) % 2 == half]
            print(f"| {name} | {title} | {len(chosen):,} | {figures(passes(chosen)[0], chosen)} |")


def verdicts_in(path):
    with path.open(encoding="utf-8", newline="") as file:
        rows = csv.DictReader(file, delimiter="\t")
        return {(row["Question"], row["Model answer"]): row["Acceptable?"] == "Yes" for row in rows}


def nq301(folder):
    people, gpt_4 = (verdicts_in(folder / f"NQ301_{name}.tsv") for name in ("human", "gpt-4"))
    with (folder / "NQ301_text-davinci-003_zeroshot.jsonl").open(encoding="utf-8") as lines:
        gold = {row["question"]: row["answer"] for row in map(json.loads, lines)}
    rows = [
        {"question": question, "answer": answer, "gold": gold[question], "correct": correct}
        for (question, answer), correct in people.items()
        if (question, answer) in gpt_4 and question in gold
    ]

    def recorded_verdict(messages, _):
        shown = dict(re.findall(r"<(\w+)-\w+>\n(.*?)\n</\1-", messages[0].parts[-1].content, re.DOTALL))
        ruling = {"reason": "as recorded", "holds": gpt_4[shown["question"], shown["answer"]]}
        return ModelResponse([TextPart(json.dumps({"r1": ruling}))])

    found, run = passes(rows, judge=JudgeSettings(model=FunctionModel(recorded_verdict), cache=False))
    assert not run.summary.error
    alone = [gpt_4[row["question"], row["answer"]] for row in rows]
    print("\n| decided by | requests | accurate | passes that are right |\n| --- | --- | --- | --- |")
    print(f"| the rules alone | 0 | {figures(passes(rows)[0], rows)} |")
    print(f"| the rules, then GPT-4 | {run.judge_usage.requests:,} | {figures(found, rows)} |")
    print(f"| GPT-4 alone | {len(rows):,} | {figures(alone, rows)} |")


if __name__ == "__main__":
    data = Path(sys.argv[1]).resolve()
    with tempfile.TemporaryDirectory() as scratch, chdir(scratch):
        evouna(data / "evouna")
        nq301(data / "nq301")
