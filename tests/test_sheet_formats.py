"""The same table gives the same dataset, however it was saved."""

import csv
import datetime
import io
import zipfile
from pathlib import Path

import openpyxl
import pandas as pd
import pytest
import xlsxwriter
import xlwt
from helpers import HEADER, sheet
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from odf import opendocument, table, text

from ragpill import load_testset
from ragpill.csv.testset import SheetError


def as_text(rows, delimiter=",", ending="\r\n"):
    buffer = io.StringIO()
    csv.writer(buffer, delimiter=delimiter, lineterminator="\r\n").writerows(rows)
    return buffer.getvalue().replace("\r\n", ending)


def as_csv(rows, encoding="utf-8", **layout):
    Path("t.csv").write_bytes(as_text(rows, **layout).encode(encoding))
    return "t.csv"


def as_xlsx(rows):
    with xlsxwriter.Workbook("t.xlsx") as book:
        tab = book.add_worksheet("Checks")
        for r, cells in enumerate(rows):
            for c, cell in enumerate(cells):
                (tab.write_string if isinstance(cell, str) else tab.write)(r, c, cell)
    return "t.xlsx"


def as_xls(rows, number_format="General"):
    book = xlwt.Workbook()
    tab, style = book.add_sheet("Checks"), xlwt.easyxf(num_format_str=number_format)
    for r, cells in enumerate(rows):
        for c, cell in enumerate(cells):
            tab.write(r, c, cell, style)
    book.save("t.xls")
    return "t.xls"


def as_ods(rows):
    book, tab = opendocument.OpenDocumentSpreadsheet(), table.Table(name="Checks")
    for cells in rows:
        tab.addElement(row := table.TableRow())
        for cell in cells:
            shown, typed = cell if isinstance(cell, tuple) else (cell, {"valuetype": "string"})
            row.addElement(element := table.TableCell(**typed))
            for line in shown.split("\n"):
                element.addElement(text.P(text=line))
    book.spreadsheet.addElement(tab)
    book.save("t.ods")
    return "t.ods"


WRITERS = {
    "csv": as_csv,
    "csv with BOM, semicolons": lambda rows: as_csv(rows, "utf-8-sig", delimiter=";"),
    "UTF-16 with tabs": lambda rows: as_csv(rows, "utf-16", delimiter="\t"),
    "old Mac line ends": lambda rows: as_csv(rows, ending="\r"),
    "xlsx": as_xlsx,
    "xls": as_xls,
    "ods": as_ods,
    "DataFrame": lambda rows: pd.DataFrame(rows[1:], columns=rows[0]),
}
awkward = st.sampled_from(
    ["0042", "1.10", "NA", "null", "{{total}}", "=2+3", "1e5", "TRUE", "-", "a\nb", 'say "x"', "a,b;c\td"]
)
cell = (
    awkward | st.text(st.characters(categories=["L", "N", "P", "S"], include_characters=' \n,;"'), min_size=1)
).map(str.strip)


@pytest.mark.parametrize("writer", WRITERS)
@settings(max_examples=25, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(st.tuples(cell, cell, st.sampled_from([True, False, None])), min_size=1, max_size=6))
def test_any_table_survives_every_format(writer, cells):
    rows = [
        [f"{n}", "NotEmpty", str(expected or "") if expected is not False else "no", "", "", a, b]
        for n, (a, b, expected) in enumerate(cells)
    ]
    dataset = load_testset(WRITERS[writer]([[*HEADER, "first", "second"], *rows]))
    read = [
        (
            c.metadata.attributes.get("first", ""),
            c.metadata.attributes.get("second", ""),
            c.evaluators[0].expected,
        )
        for c in dataset.cases
    ]
    assert read == cells
    assert dataset.cases == load_testset(as_csv([[*HEADER, "first", "second"], *rows])).cases


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.text(alphabet='ab,;"\\{}:\n\r\t* \0', max_size=40))
def test_any_text_loads_or_is_refused(tail):
    Path("t.csv").write_bytes(f"Question,test_type,check\nq,RegexInOutput,x\nr,RegexInOutput,{tail}".encode())
    try:
        assert load_testset("t.csv").cases[0].inputs == "q"
    except SheetError as error:
        assert error.problems[0].place.startswith("t.csv")


@pytest.mark.parametrize(
    ("encoding", "question"),
    [
        ("cp1252", "Wie groß ist die Gebühr für Rücksendungen – 5 €?"),
        ("cp1251", "Сколько стоит доставка заказа в другой город?"),
        ("cp1250", "Ile kosztuje przesyłka zamówienia i jak długo się czeka na paczkę?"),
        ("cp932", "返品の送料はいくらですか。教えてください。"),
    ],
)
def test_windows_code_pages(encoding, question):
    path = as_csv([HEADER, [question, "NotEmpty"]], encoding, delimiter=";")
    assert (
        load_testset(path).cases[0].inputs
        == load_testset(path, encoding=encoding).cases[0].inputs
        == question
    )


def test_an_accent_far_into_the_file():
    rows = [[f"question {n}", "NotEmpty"] for n in range(20_000)]
    assert load_testset(as_csv([HEADER, *rows, ["café?", "NotEmpty"]])).cases[-1].inputs == "café?"


def test_rows_are_numbered_as_the_author_sees_them(write):
    path = write(
        "t.csv", 'sep=;\nTitle\n\nQuestion;test_type;check\n"two\nlines";Contains;a, b\n\nq;Contains;c\n'
    )
    assert [case.evaluators[0].origin.row for case in load_testset(path).cases] == [4, 6]


def checks_in(path):
    return [case.evaluators[0].value for case in load_testset(path).cases]


def formatted(*cells):
    with xlsxwriter.Workbook("t.xlsx") as book:
        tab = book.add_worksheet("Checks")
        tab.write_row(0, 0, ["Question", "test_type", "check"])
        for row, (value, code) in enumerate(cells, 1):
            tab.write_row(row, 0, [f"q{row}", "Contains"])
            tab.write(
                row,
                2,
                value,
                book.add_format({"num_format": code}),
                *(["#DIV/0!"] if value == "=1/0" else []),
            )
    return "t.xlsx"


def test_number_cells_read_as_they_are_shown():
    cells = [
        (3, "General"),
        (0.15, "0%"),
        (1, "0%"),
        (42, "0000"),
        (1.1, "0.00"),
        (8849, "#,##0"),
        (0.1 + 0.2, "General"),
    ]
    assert checks_in(formatted(*cells)) == ["3", "15%", "100%", "0042", "1.10", "8,849", "0.3"]
    assert checks_in(as_xls([["Question", "test_type", "check"], ["q", "Contains", 0.15]], "0%")) == ["15%"]
    percentage = ("15 %", {"valuetype": "percentage", "value": 0.15})
    assert checks_in(as_ods([["Question", "test_type", "check"], ["q", "Contains", percentage]])) == ["15 %"]
    assert load_testset(as_xlsx([HEADER, [3, "NotEmpty", False]])).cases[0].evaluators[0].expected is False
    frame = pd.DataFrame(
        {"Question": ["q", "r"], "test_type": "Equals", "check": [3, 4.5], "expected": [None, 0]}
    )
    assert checks_in(frame) == ["3", "4.5"]


@pytest.mark.parametrize(
    "stored",
    [
        (datetime.date(2031, 3, 4), "d-mmm"),
        ("=1/0", "General"),
        (0.155, "0%"),
        (5, "[$€-407] 0.00"),
        (12345678901234567, "General"),
    ],
)
def test_cells_that_show_something_else_are_refused(stored):
    with pytest.raises(SheetError, match=r"t\.xlsx:Checks!C2 .*Format the cell as text"):
        load_testset(formatted(stored))


def test_a_formula_without_its_result_is_not_an_empty_cell():
    book = openpyxl.Workbook()
    book.active.append(HEADER)
    book.active.append(["q", "Contains", "=1=2", "", "x"])
    book.save("t.xlsx")
    with pytest.raises(SheetError, match=r"C2 .*no saved result"):
        load_testset("t.xlsx")


def test_tabs_merged_cells_and_several_files():
    with xlsxwriter.Workbook("t.xlsx") as book:
        book.add_worksheet("Notes").write_column(0, 0, ["Question", "what to ask"])
        for name in ("One", "Two"):
            tab = book.add_worksheet(name)
            tab.write_row(2, 1, ["Question", "test_type", "check"])
            tab.merge_range(3, 1, 4, 1, f"in {name}")
            tab.write_row(3, 2, ["Contains", "a"])
            tab.write_row(4, 2, ["Contains", "b"])
    dataset = load_testset(["t.xlsx", sheet(["in One", "NotEmpty"])])
    assert [(case.inputs, len(case.evaluators)) for case in dataset.cases] == [("in One", 3), ("in Two", 2)]
    assert [case.inputs for case in load_testset("t.xlsx", sheet="Two").cases] == ["in Two"]
    with pytest.raises(SheetError, match="The tabs are: Notes, One, Two"):
        load_testset("t.xlsx", sheet="Three")


def test_merged_cells_in_ods_and_xls():
    header = ["Question", "test_type", "check"]
    merged = ("q", {"valuetype": "string", "numberrowsspanned": 2})
    book = xlwt.Workbook()
    tab = book.add_sheet("Checks")
    for row, cells in enumerate([header, [None, "Contains", "a"], [None, "Contains", "b"]]):
        for column, value in enumerate(cells):
            if value:
                tab.write(row, column, value)
    tab.write_merge(1, 2, 0, 0, "q")
    book.save("t.xls")
    for path in (as_ods([header, [merged, "Contains", "a"], ["", "Contains", "b"]]), "t.xls"):
        assert [len(case.evaluators) for case in load_testset(path).cases] == [2]


def test_limits():
    assert len(load_testset(sheet(["x" * 200_000, "NotEmpty"])).cases[0].inputs) == 200_000
    with pytest.raises(SheetError, match="1,000,000 characters"):
        load_testset(sheet(["x" * 1_000_001, "NotEmpty"]))
    Path("rows.csv").write_text("Question,test_type\n" + "q,x\n" * 1_000_001)
    with pytest.raises(SheetError, match="1,000,000 rows"):
        load_testset("rows.csv")
    with Path("big.csv").open("wb") as file:
        file.truncate(200_000_001)
    with pytest.raises(SheetError, match="200 MB"):
        load_testset("big.csv")
    with (
        zipfile.ZipFile(as_xlsx([HEADER]), "a", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
        archive.open("pad", "w") as pad,
    ):
        for _ in range(101):
            pad.write(bytes(10_000_000))
    with pytest.raises(SheetError, match="unpacked"):
        load_testset("t.xlsx")
    with xlsxwriter.Workbook("far.xlsx") as book:
        tab = book.add_worksheet()
        tab.write_row(0, 0, HEADER)
        tab.write(900_000, 16_000, "stray")
    with pytest.raises(SheetError, match="stray cells"):
        load_testset("far.xlsx")


def test_a_damaged_workbook_is_refused():
    Path("t.xlsx").write_bytes(Path(as_xlsx([HEADER])).read_bytes()[:900])
    with pytest.raises(SheetError, match="cannot read it as a workbook"):
        load_testset("t.xlsx")
