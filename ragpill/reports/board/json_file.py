"""Writes all of a board as `.json`, for other programs."""

from pathlib import Path
from typing import Any

import msgspec

from ragpill.analysis.board import Ranking
from ragpill.analysis.board_entries import Entry, Question
from ragpill.reports.board import sentences, tables


def write_board(board: Ranking, path: Path) -> None:
    head = {
        "headline": sentences.headline(board),
        "best": board.best_entry and board.best_entry.run.run_id,
        "notices": sentences.notices(board),
        "shared_checks": len(board.shared),
        "shared_cases": board.cases,
        "runs": [_run(board, entry) for entry in board.given],
    }
    # Questions are written one at a time to save memory, since each has every run's answer.
    with path.open("wb") as file:
        file.write(msgspec.json.format(msgspec.json.encode(head))[:-2] + b',\n  "questions": [')
        for number, question in enumerate(board.questions):
            file.write((b",\n" if number else b"\n") + msgspec.json.encode(_question(board, question)))
        file.write(b"]\n}\n")


def _run(board: Ranking, entry: Entry) -> dict[str, Any]:
    return tables.figures(board, entry) | {
        "label": entry.label,
        "params": entry.run.params,
        "not_ranked_because": sentences.why_unranked(entry),
        "tags": {name: rate._asdict() | {"pass_rate": rate.share} for name, rate in entry.groups.items()},
        "scores": entry.scores,
    }


def _question(board: Ranking, question: Question) -> dict[str, Any]:
    case = question.case
    answers = [
        {"run_id": side.entry.run.run_id, "outcome": side.outcome, "answer": side.answer}
        | side.rate._asdict()
        for side in board.sides(question)
    ]
    return {
        "case_id": case.case_id,
        "question": case.question,
        "inputs": case.keywords or {},
        "label": case.label(),
        "answers": answers,
    }
