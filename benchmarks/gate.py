"""How often the baseline gate is red for a noisy app: `python benchmarks/gate.py [TRIALS]`.

Each trial draws an app of 150 cases. 120 always pass, and 30 pass with a chance drawn evenly from 0 to 1.
It makes a baseline, and then runs ragpill's real gate on the app as it is and on two changed ones.
"""

import os
import random
import shutil
import sys
import tempfile
from collections import Counter
from contextlib import chdir
from statistics import fmean

from pydantic_evals import Case, Dataset

from ragpill import evaluate_sync
from ragpill.evaluators import NotEmpty

CASES, NOISY = 150, 30
CHANGES = {
    "unchanged": {},
    "one case always fails": {NOISY: 0},
    "20 cases are coin flips": dict.fromkeys(range(NOISY, NOISY + 20), 0.5),
}
DATASET = Dataset(name="noisy", cases=[Case(inputs=n) for n in range(CASES)], evaluators=[NotEmpty()])


def run(chances, seed, **options):
    """The run, and how many calls it made. Each answer has its own seed, so order does not matter."""
    calls = Counter()

    async def app(case):
        calls[case] += 1
        return "ok" if random.Random(f"{seed} {case} {calls[case]}").random() < chances[case] else ""

    return evaluate_sync(DATASET, app, quiet=True, mlflow=False, **options), calls.total()


def trial(seed):
    """For each change: whether the gate is red, whether a strict one is, and the share of further calls."""
    draw = random.Random(seed)
    chances = {n: draw.random() if n < NOISY else 1 for n in range(CASES)}
    baseline, _ = run(chances, f"{seed} baseline")
    for name, change in CHANGES.items():
        gated, calls = run(chances | change, f"{seed} {name}", baseline=baseline)
        yield name, (not gated.gate, bool(gated.gate.regressed or gated.gate.unstable), calls / CASES - 1)


def main(trials):
    os.environ.pop("RAGPILL_HOME", None)
    found = {name: [] for name in CHANGES}
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        for seed in range(trials):
            for name, outcome in trial(seed):
                found[name].append(outcome)
            shutil.rmtree(".ragpill")
    print("| the app | red | red with `--confirm 0` | more calls |\n| --- | --- | --- | --- |")
    for name, outcomes in found.items():
        print(f"| {name} | {' | '.join(f'{fmean(column):.1%}' for column in zip(*outcomes, strict=True))} |")


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 1000)
