"""The example plugin, built with Go, gives the results that Evals.si's own runner gives."""

import json
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from fixtures.mlflow_versions import lacks
from helpers import ROOT, run_sheet, sheet, try_row, verdicts

from ragpill import Answer

SOURCE = "Refunds take 30 days."
ANSWERS = [SOURCE, "Refunds take a very long time, désolé 🙂. Ask again!", "...", 'We "never"\nrefund.']
OUTCOMES = {"OUTCOME_SKIPPED": "skipped", "OUTCOME_ERROR": "error"}


@pytest.fixture(scope="module")
def example(tmp_path_factory):
    if not shutil.which("go"):
        lacks("Go")
    folder = shutil.copytree(ROOT / "examples/wasm-plugin", tmp_path_factory.mktemp("go") / "style")
    subprocess.run([sys.executable, folder / "build.py"], check=True)
    return folder


@pytest.fixture
def evalsid():
    installed = ROOT.glob(".evalsi/evalsi/_bin/evalsid")
    return next(installed, None) or shutil.which("evalsid") or lacks("evalsid: run `make evalsi`")


def reference_results(evalsid, folder, name, params):
    """For each score, its value and explanation. For a result without scores, its outcome."""
    records = [json.dumps({"output": {"text": text}, "context": [{"text": SOURCE}]}) for text in ANSWERS]
    command = [evalsid, "wasm", "run", "--params", params, folder / "evalsi-plugin.yaml", name]
    for line in subprocess.check_output(command, input="\n".join(records), text=True).splitlines():
        result = json.loads(line)
        if result.get("outcome") in OUTCOMES:
            yield OUTCOMES[result["outcome"]]
        for score in result.get("scores", []):
            yield score.get("passed", score.get("number")), score.get("explanation", "")


@pytest.mark.parametrize(
    ("name", "params", "copies"),
    [
        ("style/short-sentences", '{"max_words": 5}', 1),
        ("style/from-sources", "{}", 1),
        ("style/varied-openings", "{}", len(ANSWERS)),  # each answer gets the dataset's one score
    ],
)
def test_results_match_the_reference_runner(example, evalsid, name, params, copies):
    path = sheet(*([text, name, "", "", params] for text in ANSWERS))
    ours = [
        verdict.outcome if verdict.outcome in OUTCOMES.values() else (verdict.value, verdict.reason)
        for verdict in verdicts(run_sheet(path, lambda text: Answer(text, [SOURCE]), [example]))
    ]
    assert ours == [*reference_results(evalsid, example, name, params)] * copies


def test_go_running_out_of_memory_is_named(example):
    folder = shutil.copytree(example, Path("small"))
    manifest = folder / "evalsi-plugin.yaml"
    manifest.write_text(manifest.read_text().replace("memory_mb: 64", "memory_mb: 16"))
    verdict = try_row("style/short-sentences", "", "a " * 2_000_000, evaluators=[folder])
    assert verdict.outcome == "error"
    assert "ran out of its 16 MB of memory" in verdict.reason


def test_the_docs_show_what_the_commands_print(example, cli, write):
    shutil.copytree(example, "examples/wasm-plugin")
    page = (ROOT / "docs/wasm-plugins.md").read_text()
    for title, text in re.findall(r'^```\w+ title="(.*?)"\n(.*?)^```', page, re.MULTILINE | re.DOTALL):
        write(title, text)
    commands = re.findall(r"^\$ ragpill (.*)\n((?:[^$`].*\n)*)", page, re.MULTILINE)
    assert commands
    for command, shown in commands:
        assert shown.strip() in cli(*shlex.split(command)).stdout
