"""The workload, for contenders that cannot read a sheet themselves."""

import csv
import sys

sys.path.insert(0, ".")  # for the workload's app.py

CHECKS = {}
with open("sheet.csv", newline="") as file:  # noqa: PTH123
    for row in csv.DictReader(file):
        CHECKS.setdefault(row["Question"], []).append(row["check"])

MODE = sys.argv[1]
