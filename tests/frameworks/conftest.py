import csv
import json
import os
import subprocess
import sys
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
import shop
from cells import APPS
from scripted_model import serving

import ragpill

OFFLINE = {
    "HAYSTACK_TELEMETRY_ENABLED": "false",
    "LANGSMITH_TRACING": "false",
    "LITELLM_LOCAL_MODEL_COST_MAP": "true",
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "MLFLOW_MODEL_CATALOG_URI": "",
    "RAGPILL_MLFLOW": "false",
}
NOT_INHERITED = ("RAGPILL_", "MLFLOW_", "OTEL_", "OPENINFERENCE_", "TRACELOOP_", "LANGCHAIN_")


def write_sheet(path):
    """Every row forbids something that an app does for a refund, so none may pass on one."""
    rows = [["Question", "test_type", "expected", "tags", "check"]]
    for question in shop.REFUNDS + shop.GREETINGS:
        refund = {"name": "refund", "arguments": {"amount": 30}}
        lookup = {"name": "find_order", "arguments": {"order_id": shop.order_in(question)}}
        rows += [
            [question, "RegexInSources", "false", "forbidden-source", "sent by post"],
            [question, "ToolCalled", "false", "forbidden-tool", "refund"],
            [question, "ToolCalled", "false", "forbidden-arguments", json.dumps(refund)],
            [question, "ToolCalled", "false", "forbidden-arguments", json.dumps(lookup)],
        ]
    with path.open("w", newline="") as file:
        csv.writer(file).writerows(rows)


@pytest.fixture(scope="session")
def runs(request, tmp_path_factory):
    """The results of each cell that a selected test is about, by its app and tracing."""
    folder = tmp_path_factory.mktemp("cells")
    write_sheet(folder / "sheet.csv")
    tests = [item for item in request.session.items if hasattr(item, "callspec")]
    wanted = [test.callspec.params["cell"] for test in tests if "cell" in test.callspec.params]
    names = {key: str(n) for n, key in enumerate(dict.fromkeys((c["app"], c["tracing"]) for c in wanted))}
    by_module = defaultdict(list)
    for (app, tracing), name in names.items():
        by_module[APPS[app][0]].append([name, app, tracing])

    with serving() as url, ThreadPoolExecutor(2) as pool:
        env = {name: value for name, value in os.environ.items() if not name.startswith(NOT_INHERITED)}
        env |= {**OFFLINE, "SCRIPTED_MODEL_URL": url, "DSPY_CACHEDIR": str(folder / "dspy")}

        def run_together(cells):
            command = [sys.executable, Path(__file__).with_name("run_cells.py"), json.dumps(cells)]
            subprocess.run(command, cwd=folder, env=env, check=True, timeout=600)

        list(pool.map(run_together, by_module.values()))

    def load(name):
        with pytest.MonkeyPatch.context() as patch:
            patch.chdir(folder / name)
            return list(ragpill.load_run().results())

    return {key: load(name) for key, name in names.items()}
