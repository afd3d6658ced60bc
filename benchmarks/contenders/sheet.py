"""The workload, for contenders that cannot read a sheet themselves."""

import csv
import re
import sys

sys.path.insert(0, ".")  # for the workload's app.py

MODE = sys.argv[1]
VARIANTS = range(1, 7) if MODE == "sweep" else [1]

CHECKS, TEST_TYPES = {}, {}
with open("sheet.csv", newline="") as file:  # noqa: PTH123
    for row in csv.DictReader(file):
        CHECKS.setdefault(row["Question"], []).append(row["check"])
        TEST_TYPES[row["test_type"]] = None
EACH_CHECK = range(len(next(iter(CHECKS.values()))))


def _has_phrase(phrase, text, _):
    return phrase.lower() in text.lower()


def _has_number(number, text, _):
    return float(number) in (float(found.replace(",", "")) for found in re.findall(r"\d[\d,]*\.?\d*", text))


def _quotes_are_real(_, text, sources):
    return all(any(quote in source for source in sources) for quote in re.findall(r"(?m)^> (.+)", text))


def _citations_are_valid(_, text, sources):
    return all(1 <= int(number) <= len(sources) for number in re.findall(r"\[(\d+)\]", text))


# What a peer's user would write. Each is the least code that gives the right verdicts on these answers.
RULES = {
    "RegexInOutputEvaluator": lambda pattern, text, _: bool(re.search(pattern, text, re.IGNORECASE)),
    "Correct": _has_phrase,
    "Contains": _has_phrase,
    "Number": _has_number,
    "LiteralQuote": _quotes_are_real,
    "ValidCitations": _citations_are_valid,
}
_NTH_RULE = [RULES.get(test_type) for test_type in TEST_TYPES] * len(EACH_CHECK)


def parts(result):
    """The text and the sources of what the app returned."""
    return (result, []) if isinstance(result, str) else (result["answer"], result["sources"])


def holds(question, n, text, sources):
    """Whether a question's check number `n` holds."""
    return _NTH_RULE[n](CHECKS[question][n], text, sources)
