"""Writes a run as JUnit `.xml`, with a test for each case."""

from collections import Counter
from pathlib import Path
from xml.etree.ElementTree import Element, ElementTree, SubElement

from ragpill.analysis.differences import Differences
from ragpill.common.plain import printable, shorten
from ragpill.reports import wording
from ragpill.results.run_results import RunResults

# GitLab matches the tests of two runs by class and name, so the class must be the same in every run.
_CLASS = "ragpill"


def write_run(run: RunResults, comparison: Differences | None, path: Path) -> None:
    suite = Element("testsuite", name=printable(run.name))
    regressed = {case.case_id for case in comparison.standing_regressions} if comparison else set()
    unstable = {case.case_id for case in comparison.unstable} if comparison else set()
    if run.gating and not comparison:
        regressed, unstable = set(run.gating.regressed), set(run.gating.unstable)
    names: Counter[str] = Counter()
    counts: Counter[str] = Counter()

    def add(name: str, seconds: float, kind: str | None, message: str, text: str = "") -> None:
        names[name] += 1
        name += f" ({names[name]})" if names[name] > 1 else ""
        test = SubElement(suite, "testcase", classname=_CLASS, name=printable(name), time=f"{seconds:.3f}")
        if kind:
            counts[kind] += 1
            SubElement(test, kind, message=printable(message)).text = printable(text)

    for case_id, case in run.planned.items():
        outcome, name = run.case_outcomes[case_id], case.label(200) or case_id
        seconds = sum(
            run.replies[case_id, grading.attempt].duration or 0 for grading in run.graded_attempts(case)
        )
        if case_id in unstable:
            add(name, seconds, "skipped", "unstable: it failed, and passed when it was asked again")
        elif outcome == "failed":
            faults = wording.faults(run, case)
            kind = "error" if faults and all(r.verdict.outcome == "error" for r in faults) else "failure"
            message = shorten(faults[0].verdict.reason, 500) if faults else wording.attempts_text(run, case)
            add(
                name,
                seconds,
                kind,
                f"regressed: {message}" if case_id in regressed else message,
                wording.failure_text(run, case),
            )
        elif outcome == "unfinished":
            add(name, seconds, "error", "the run ended before this case did")
        elif case_id in regressed:
            add(
                name,
                seconds,
                "failure",
                "regressed: it passed in the baseline, and those checks no longer do",
            )
        else:
            add(name, seconds, "skipped" if outcome == "skipped" else None, "no check applied")
    summary = run.summary
    if not (summary.complete and (summary.decided or summary.measured)) or summary.rows_that_saw_nothing:
        add("the run as a whole", 0, "error", " ".join(wording.notices(run)) or "nothing was checked")
    elif run.gating and run.gating.objections and not (counts["failure"] or counts["error"]):
        add("the run as a whole", 0, "failure", wording.gate_line(run.gating.objections))
    totals = {"tests": len(suite), "failures": counts["failure"], "errors": counts["error"]}
    root = Element("testsuites", {name: str(count) for name, count in totals.items()})
    suite.attrib |= root.attrib | {"skipped": str(counts["skipped"])}
    root.append(suite)
    ElementTree(root).write(path, encoding="utf-8", xml_declaration=True)
