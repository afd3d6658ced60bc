"""Writes a board as JUnit `.xml`, with a test for each run. A run that is worse than the best fails."""

from pathlib import Path
from xml.etree.ElementTree import Element, ElementTree, SubElement

from ragpill.analysis.board import Ranking
from ragpill.analysis.board_entries import Entry
from ragpill.common.plain import printable, to_text
from ragpill.reports import wording
from ragpill.reports.board import sentences, tables

_SUITE = "ragpill board"


def write_board(board: Ranking, path: Path) -> None:
    suite = Element("testsuite", name=_SUITE)
    for entry, record in zip(board.entries, tables.records(board), strict=True):
        test = SubElement(suite, "testcase", classname=_SUITE, name=printable(entry.label), time="0")
        properties = SubElement(test, "properties")
        for name, value in record.items():
            if value is not None:
                SubElement(properties, "property", name=printable(name), value=printable(to_text(value)))
        if fault := _fault(board, entry):
            SubElement(test, fault[0], message=printable(fault[1]))
    SubElement(suite, "system-out").text = printable("\n".join(sentences.remarks(board)))
    kinds = {"failures": "failure", "errors": "error", "skipped": "skipped"}
    totals = {name: str(len(suite.findall(f"testcase/{kind}"))) for name, kind in kinds.items()}
    root = Element("testsuites", {"tests": str(len(board.entries)), **totals})
    suite.attrib |= root.attrib
    root.append(suite)
    ElementTree(root).write(path, encoding="utf-8", xml_declaration=True)


def _fault(board: Ranking, entry: Entry) -> tuple[str, str] | None:
    """The JUnit element and message for a run whose test does not pass, or `None` if it passes."""
    # A gate that the user asked for decides the test, as it decides the exit code.
    if (gate := wording.gate_text(entry.run)) and entry.run.gating:
        return ("failure", f"its gate {gate}") if entry.run.gating.objections else None
    if entry.standing == "worse":
        first = board.ranked[0]
        return (
            "failure",
            f"{entry.rate} is worse than {first.rate} of {first.label!r}, {sentences.p_text(entry)}",
        )
    if why := sentences.why_unranked(entry):
        return "skipped" if entry.run.summary.complete else "error", f"not ranked: {why}"
    return None if board.best_entry else ("skipped", sentences.headline(board))
