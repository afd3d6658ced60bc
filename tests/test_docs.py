"""The docs, notebooks and example say what the product does."""

import json
import os
import re
import runpy
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import nbformat
import pytest
from helpers import PIP, ROOT, run_sheet, sheet, traces_of, verdicts
from nbclient import NotebookClient
from opentelemetry import trace

from ragpill import Answer, Source, check_testset, load_run
from ragpill.csv.testset import default_evaluator_classes

PAGES = {
    path.relative_to(ROOT).as_posix(): path.read_text(encoding="utf-8")
    for path in (ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/**/*.md")))
}
BLOCK = re.compile(r'^```(\w+)(?: title="(.*?)")?\n(.*?)^```', re.MULTILINE | re.DOTALL)
# test_wasm_example.py runs the page on Wasm plugins, after it has built the plugin.
WITH_EXAMPLES = [
    page
    for page, text in PAGES.items()
    if re.search(r"^```(console|python)$", text, re.MULTILINE) and page != "docs/wasm-plugins.md"
]


def single_spaced(text):
    return " ".join(text.split())


@pytest.mark.parametrize("page", WITH_EXAMPLES)
def test_examples(page, write, cli, monkeypatch, tmp_path, request):
    """A block with a title is a file. Others are run, and a `console` block must print each line it shows."""
    if page == "docs/sandboxes.md":
        request.getfixturevalue("bubblewrap")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "site"), prepend=os.pathsep)
    for language, title, text in BLOCK.findall(PAGES[page]):
        if title:
            write(title, text)
        elif language == "python":
            subprocess.run([sys.executable, write("example.py", text)], check=True)
        elif language == "console":
            for command, shown in re.findall(r"^\$ (.*)\n((?:[^$].*\n)*)", text, re.MULTILINE):
                program, *arguments = shlex.split(command)
                result = (
                    cli(*arguments)
                    if program == "ragpill"
                    else subprocess.run([*PIP, "."], capture_output=True, text=True)
                )
                assert result.returncode == 0, result
                for line in shown.splitlines():
                    assert single_spaced(line) in single_spaced(result.stdout), command


def test_the_generated_parts_are_up_to_date():
    for path, text in runpy.run_path(ROOT / "docs/generate.py")["pages"]():
        assert path.read_text(encoding="utf-8") == text, "run `make docs`"


def links(page):
    """The file and the anchor of each link that stays within the repository."""
    for name, anchor in re.findall(r"\]\((?!http)([^)#\s]*)#?([^)\s]*)\)", PAGES[page]):
        yield ((ROOT / page).parent / name if name else ROOT / page).resolve(), anchor


def anchors(path):
    """The anchors that GitHub makes of a page's headings."""
    headings = re.findall(r"^#+ (.*)", BLOCK.sub("", path.read_text(encoding="utf-8")), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES)
def test_links_lead_to_a_file_and_its_heading(page):
    for path, anchor in links(page):
        assert path.exists()
        assert not anchor or anchor in anchors(path), path


def test_every_page_is_listed_in_the_readme_or_the_reference():
    listed = {path for index in ("README.md", "docs/reference.md") for path, _ in links(index)}
    assert [page for page in PAGES if (ROOT / page).resolve() not in listed] == []


@pytest.mark.parametrize("name", default_evaluator_classes)
def test_each_example_row_gives_a_verdict(name, judge):
    def task(_):
        for attributes in (
            {"gen_ai.tool.name": "find_order", "gen_ai.tool.call.arguments": "{}"},
            {"gen_ai.request.model": "m"},
        ):
            trace.get_tracer("app").start_span("find_order", attributes=attributes).end()
        text = '{"order": {"status": "shipped"}}' if "Json" in name else "> Refunds take 30 days [1]"
        return Answer(text, [Source("Refunds take 30 days", {"source": "returns.md"})], tokens=5)

    row = ["q", name, "", "", default_evaluator_classes[name].example, "Yes", "returns.md"]
    path = sheet(row, extra=["reference", "gold_sources"])
    assert {verdict.outcome for verdict in verdicts(run_sheet(path, task))} <= {
        "passed",
        "failed",
        "measured",
    }


def execute(name):
    shutil.copytree(ROOT / "testsets", "testsets")
    Path("notebooks").mkdir()
    notebook = nbformat.read(ROOT / f"notebooks/{name}.ipynb", 4)
    NotebookClient(notebook, timeout=300, resources={"metadata": {"path": "notebooks"}}).execute()
    return json.dumps([cell.get("outputs") for cell in notebook.cells])


def test_the_quick_start_in_a_real_kernel(with_mlflow, monkeypatch):
    shown = execute("quick-start")
    assert "<b>It got worse</b>" in shown and "Checking" in shown and "stderr" not in shown
    monkeypatch.chdir("notebooks")
    assert [len(traces_of(load_run(name))) for name in ("paragraphs", "small-chunks")] == [30, 30]


def test_the_notebook_goes_from_gold_answers_to_a_diagnosis():
    shown = execute("diagnosis")
    assert shown.count("image/png") == 2
    assert "the gold sources were retrieved, but no passage with what was wanted" in shown
    assert "stderr" not in shown


def test_the_notebook_of_styles():
    assert "mean=0.5, scored=2, skipped=1" in execute("custom-evaluators")


def test_the_example_sheets_are_sound():
    for path in ROOT.glob("testsets/helpdesk/*.csv"):
        report = check_testset(path)
        assert report.ok and not report.warnings


def test_the_wheel_runs_outside_the_checkout(with_mlflow, monkeypatch, tmp_path):
    subprocess.run(
        [sys.executable, "-m", "build", "--wheel", "--no-isolation", "--outdir", "dist", ROOT], check=True
    )
    subprocess.run([*PIP, *Path("dist").glob("*.whl")], check=True)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "site"))
    where = subprocess.check_output(
        [sys.executable, "-c", "import ragpill; print(ragpill.__file__)"], text=True
    )
    assert where.startswith(str(tmp_path))
    for command in ("init", "run testset.xlsx --task app.py:answer --out report.html"):
        subprocess.run(["site/bin/ragpill", *command.split()], check=True)
    assert len(traces_of(load_run())) == 2
