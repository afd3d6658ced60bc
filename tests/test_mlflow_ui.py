"""MLflow's own pages, in a browser, say what the terminal says."""

import os
import re
import runpy
import signal
import subprocess
import sys

import pytest
from fixtures.mlflow_server import is_up
from helpers import ROOT, free_port, numbered_sheet, run_sheet, wait_until
from playwright.sync_api import expect

from ragpill import compare

pytestmark = pytest.mark.usefixtures("with_mlflow")

EXAMPLE = ROOT / "testsets/helpdesk"


@pytest.fixture
def visit(page):
    """Starts `ragpill ui`, and opens a page under "Evaluation runs" on a laptop's screen."""
    port, started = free_port(), []
    page.route(lambda url: not url.startswith("http://127.0.0.1"), lambda route: route.abort())
    page.set_default_timeout(60_000)
    page.set_viewport_size({"width": 1440, "height": 900})

    def open_page(path=""):
        command = [sys.executable, "-m", "ragpill", "ui", "--port", str(port)]
        started.append(subprocess.Popen(command, start_new_session=True))
        wait_until(lambda: is_up(f"http://127.0.0.1:{port}"))
        page.goto(f"http://127.0.0.1:{port}/#/experiments/1/evaluation-runs{path}")
        page.get_by_role("button", name="Close", exact=True).click()  # the panel of MLflow's assistant

    yield open_page
    for ui in started:
        os.killpg(ui.pid, signal.SIGKILL)
        ui.wait()


@pytest.mark.parametrize("change", ["small chunks", "crashes"])
def test_the_compare_view_shows_the_terminals_rates_and_regressions(change, page, visit):
    app = runpy.run_path(EXAMPLE / "app.py")

    def crashing(question):
        return app["answer"](question) if len(question) % 2 else 1 / 0

    base = run_sheet(EXAMPLE / "testset.csv", app["answer"], name="base")
    task = crashing if change == "crashes" else app["answer_with_small_chunks"]
    new = run_sheet(EXAMPLE / "testset.csv", task, name="new")
    regressed = sorted(case.question for case in compare(base, new).cases_regressed)

    visit(f"/{base.mlflow_run_id}/details?compare=true&compareRuns={new.mlflow_run_id}")
    page.get_by_text(re.compile("improves on 0 and regresses on [1-9]")).wait_for()
    page.get_by_role("tab", name="Details").click()
    page.get_by_text("30 comparison rows").wait_for()
    passed = page.get_by_role("columnheader", name="passed Column options")
    expect(passed).to_be_in_viewport(ratio=0.99)
    for run in (base, new):
        rate = passed.get_by_role("button", name=f"summary for {run.name}")
        assert re.search(r"\d+%", rate.inner_text())[0] == f"{run.summary.case_pass_rate:.0%}"
    assert page.get_by_role("status").filter(has_text="Error").count() == 0

    rate.click()
    page.get_by_role("menuitemcheckbox", name="regressed").click()
    page.keyboard.press("Escape")
    page.get_by_text(f"{len(regressed)} comparison rows").wait_for()
    assert sorted(page.get_by_role("button", name="Open trace comparison").all_inner_texts()) == regressed
    expect(page.get_by_text("False", exact=True).first).to_be_in_viewport()


def test_the_variants_of_a_sweep_can_be_grouped(page, visit, cli):
    for name in ("k=2", "k=5"):
        run = run_sheet(numbered_sheet(1), lambda _: "ok", name=name, mlflow=False)
        sweep = b'{"record":"start","sweep":"abc123","sweep_name":"top k",'
        run.path.write_bytes(run.path.read_bytes().replace(b'{"record":"start",', sweep))
        cli("publish", name)
    visit()
    page.get_by_role("button", name="Display").click()
    page.get_by_role("menuitem", name="Group by").click()
    for tag in ("ragpill.sweep", "ragpill.sweep_name"):
        page.get_by_role("menuitemcheckbox", name=tag, exact=True).click()
    for _ in range(2):
        page.keyboard.press("Escape")
    group = page.get_by_role("row").filter(has_text="Group:")
    expect(group).to_have_count(1)
    expect(group).to_contain_text("abc123")
    expect(group).to_contain_text("top k")
