"""Rewrites the parts of the docs that come from the code. A test fails if they are out of date."""

import re
from pathlib import Path

import typer

from ragpill.cli import load_commands
from ragpill.evaluators.registry import BUILT_IN, Registry

DOCS = Path(__file__).parent


def code(text):
    return f"`{text}`" if text else ""


def table(header, rows):
    lines = ([cell.replace("|", "\\|") for cell in row] for row in (header, ["---"] * len(header), *rows))
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)


def checks(*, stock):
    entries = [e for e in Registry().entries() if e.pack == BUILT_IN and hasattr(e.factory, "stock") is stock]
    rows = [
        [
            code(e.name),
            *([] if stock else [e.description]),
            code(e.factory.example),
            ", ".join(e.factory.parameters()),
        ]
        for e in entries
    ]
    return table(["test_type", *([] if stock else ["holds when"]), "example check", "options"], rows)


def commands():
    sections = []
    for name, command in typer.main.get_command(load_commands()).commands.items():
        arguments = [p.metavar or p.name.upper() for p in command.params if p.param_type_name == "argument"]
        options = [
            [code(" ".join(filter(None, [p.opts[0], p.metavar]))), " ".join((p.help or "").split())]
            for p in command.params
            if p.param_type_name == "option"
        ]
        sections += [f"## `{' '.join(['ragpill', name, *arguments])}`", command.help]
        sections += [table(["option", "meaning"], options)] if options else []
    return "\n\n".join(sections)


def pages():
    """Each page's path, and what it should hold."""
    parts = {"checks": checks(stock=False), "stock checks": checks(stock=True), "commands": commands()}
    for path in sorted(DOCS.rglob("*.md")):
        marked = r"(<!-- generated: (.*?) -->\n).*?(<!-- end -->)"
        text = path.read_text(encoding="utf-8")
        yield path, re.sub(marked, lambda m: f"{m[1]}{parts[m[2]]}\n{m[3]}", text, flags=re.DOTALL)


if __name__ == "__main__":
    for path, text in pages():
        path.write_text(text, encoding="utf-8")
