"""Runs cells of one framework: `python run_cells.py '[[folder, app, tracing], ...]'`.

Tracers cannot be taken off cleanly, so each cell has a process of its own. It is forked, since importing
a framework takes far longer than running a cell.
"""

import json
import multiprocessing
import os
import sys
from importlib import import_module
from pathlib import Path

import cells
import mlflow  # noqa: F401

from ragpill import evaluate_sync, load_testset


def run_cell(folder, app, tracing):
    testset = load_testset("sheet.csv")
    Path(folder).mkdir()
    os.chdir(folder)
    evaluate_sync(testset, cells.set_up(app, tracing), quiet=True)


if __name__ == "__main__":
    for cell in json.loads(sys.argv[1]):
        import_module(f"apps.{cells.APPS[cell[1]][0]}")
        process = multiprocessing.get_context("fork").Process(target=run_cell, args=cell)
        process.start()
        process.join()
