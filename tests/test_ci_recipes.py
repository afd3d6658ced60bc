"""The recipes in docs/ci.md work as they are printed."""

import re
import shlex
import shutil
import subprocess
from pathlib import Path
from xml.etree import ElementTree

import pytest
import yaml
from fixtures.github_actions import GitHub
from fixtures.mlflow_versions import lacks
from helpers import HEADER, ROOT
from openpyxl import Workbook

WORKFLOW, GITLAB = re.findall(r"^```yaml\n(.*?)^```", (ROOT / "docs/ci.md").read_text(), re.M | re.S)
APP = """
import os

def answer(question):
    return "no" if question in os.environ.get("BROKEN", "").split() else "ok"
"""
TOO_MANY = "q0 q1 q2 q3"  # for the minimum pass rate, which two would still reach


def write_project(*more_rows):
    Path("project").mkdir(exist_ok=True)
    Path("project/app.py").write_text(APP)
    book = Workbook()
    for row in [HEADER, *([f"q{n}", "Contains", "", f"t{n % 2}", "ok"] for n in range(20)), *more_rows]:
        book.active.append(row)
    book.save("project/testset.xlsx")


@pytest.fixture
def github():
    write_project()
    return GitHub(yaml.safe_load(WORKFLOW)["jobs"]["ragpill"]["steps"], Path("project"))


def test_actionlint_accepts_the_workflow():
    if not shutil.which("actionlint"):
        lacks("actionlint on PATH")
    result = subprocess.run(["actionlint", "-"], input=WORKFLOW, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr


def test_with_no_cache_only_the_minimum_applies_and_the_job_says_so(github):
    job = github.pull_request(BROKEN="q0")
    assert job.is_green, job.log
    assert "::warning::There is no baseline" in job.log
    assert not github.pull_request(BROKEN=TOO_MANY).is_green


def test_a_regression_is_red_each_time_and_gets_a_comment(github):
    assert github.push().is_green
    assert not github.pull_request(BROKEN="q7").is_green
    again = github.pull_request(BROKEN="q7")
    assert not again.is_green
    assert "q7" in again.read("comment")


def test_a_pull_request_follows_main_and_not_its_own_earlier_run(github):
    github.push("a", BROKEN="q7")
    assert github.pull_request("a", BROKEN="q7").is_green
    github.push("b")
    assert not github.pull_request("b", BROKEN="q7").is_green
    assert github.pull_request("a", BROKEN="q7").is_green


def test_a_red_run_on_main_is_no_baseline(github):
    github.push("a")
    assert not github.push("b", BROKEN=TOO_MANY).is_green
    assert "1 of the 20 cases that passed in the baseline" in github.pull_request("b", BROKEN="q0").log


@pytest.mark.parametrize("option", ["--tag t1", "--limit 3"])
def test_a_filtered_run_is_no_baseline(github, option):
    [step] = [step for step in github.steps if "ragpill run" in step.get("run", "")]
    step["run"] = step["run"].replace("--task", f"{option} --task")
    assert "cannot be the baseline" in github.push().log
    assert "There is no baseline" in github.pull_request().log


def test_a_fork_gets_a_summary_and_no_comment(github):
    job = github.pull_request(source="stranger/shop")
    assert job.is_green, job.log
    assert "20/20" in job.read("summary")
    assert not job.read("comment")


def test_the_judges_cache_outlives_a_red_run(github, judge):
    write_project(["q9", "LLMJudge", "", "", "The answer is polite."])
    assert not github.push(BROKEN=TOO_MANY).is_green
    assert len(judge.requests) == 1
    assert "/21)" in github.pull_request().log
    assert len(judge.requests) == 1


def test_the_gitlab_job_writes_the_junit_file_that_it_names(cli):
    write_project()
    job = yaml.safe_load(GITLAB)["ragpill"]
    assert cli(*shlex.split(job["script"][-1])[1:], cwd="project").returncode == 0
    report = ElementTree.parse(Path("project", job["artifacts"]["reports"]["junit"]))
    assert len(report.findall(".//testcase")) == 20
