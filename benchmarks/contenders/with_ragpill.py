import json
import re
import sys

import ragpill

sys.path.insert(0, ".")
from app import ANSWERS, answer

if sys.argv[1] == "score":
    from sheet import CHECKS

    def nth_pattern(n):
        @ragpill.evaluator(name=f"pattern-{n}")
        def matches(record):
            return bool(re.search(CHECKS[record.input][n], record.output, re.IGNORECASE))

        return matches

    with open("recorded.jsonl", "w") as file:  # noqa: PTH123
        file.writelines(json.dumps({"input": q, "output": a}) + "\n" for q, a in ANSWERS.items())
    runs = [ragpill.score("recorded.jsonl", [nth_pattern(n) for n in range(3)])]
elif sys.argv[1] == "sweep":
    runs = ragpill.sweep(ragpill.load_testset("sheet.csv"), answer, {"variant": range(1, 7)}).runs
else:
    runs = [ragpill.evaluate_sync(ragpill.load_testset("sheet.csv"), answer)]
for run in runs:
    print("passed", run.summary.passed)
