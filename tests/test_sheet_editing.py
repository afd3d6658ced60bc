"""Writing edits into a sheet's own file, as the workbench and `review --update` do."""

import csv
import io
import zipfile
from pathlib import Path

import openpyxl
import pytest
import xlsxwriter
import xlwt
from helpers import HEADER
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from ragpill import RagpillError
from ragpill.csv.editing import RowEdit, save_edits
from ragpill.csv.testset import load_sheets

ROWS = [HEADER, ["a", "Contains", "", "", "één"], ["a", "Contains", "", "", "two"], ["b", "NotEmpty"]]


def save(path, *edits, **options):
    return save_edits(
        load_sheets(path, None, options).tabs, edits, blank_question=options.get("blank_question")
    )


def checks(path, **options):
    loaded = load_sheets(path, None, options)
    assert loaded.problems == []
    return [(row.question, row.evaluator.describe()[1]) for row in loaded.rows]


def usual_edits(tab="", first=2):
    new = {"Question": "a", "test_type": "Contains", "check": "=1+1", "priority": "high"}
    return (
        RowEdit(tab, first, {"check": 'say "x";\nnow'}),
        RowEdit(tab, first + 1, is_deleted=True),
        RowEdit(tab, None, new, after=first),
    )


@pytest.mark.parametrize(
    ("encoding", "ending"), [("cp1252", "\r\n"), ("utf-8-sig", "\n"), ("utf-16", "\r\n")]
)
def test_a_csv_keeps_its_encoding_its_separator_and_its_other_rows(encoding, ending):
    last = '"b";NotEmpty;;;'
    lines = ["sep=;", "Régles générales", "", *(";".join(row) for row in ROWS[:3]), last]
    Path("s.csv").write_bytes(before := ending.join(lines).encode(encoding))
    saved = save("s.csv", *usual_edits(first=4))
    assert checks("s.csv") == [("a", 'say "x";\nnow'), ("a", "=1+1"), ("b", "")]
    text = Path("s.csv").read_bytes().decode(encoding)
    assert text.startswith(ending.join([*lines[:3], "Question;test_type;expected;tags;check;priority", ""]))
    assert text.endswith(ending + last)
    assert saved.backup.read_bytes() == before


def workbook(*, merged=False):
    with xlsxwriter.Workbook("s.xlsx") as book:
        tab, notes, bold = (
            book.add_worksheet("Checks"),
            book.add_worksheet("Notes"),
            book.add_format({"bold": True}),
        )
        for number, row in enumerate(ROWS):
            tab.write_row(number, 0, row, bold)
        if merged:
            tab.merge_range("A2:A3", "a")
        else:
            tab.add_table("A1:E4", {"columns": [{"header": name} for name in HEADER]})
        tab.write_formula("D4", '="t"&"ag"', None, "tag")
        tab.data_validation("C2:C99", {"validate": "list", "source": ["true", "false"]})
        tab.write_comment("B2", "mind this")
        notes.write_column("A1", [1, 2])
        chart = book.add_chart({"type": "bar"})
        chart.add_series({"values": "=Notes!A1:A2"})
        notes.insert_chart("C1", chart)
    return "s.xlsx"


def parts(path):
    with zipfile.ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def test_a_workbook_keeps_all_its_other_parts():
    before = parts(workbook())
    assert save("s.xlsx", *usual_edits("Checks")).why_a_copy is None
    assert checks("s.xlsx") == [("a", 'say "x";\nnow'), ("b", ""), ("a", "=1+1")]
    changed = [name for name, content in parts("s.xlsx").items() if content != before[name]]
    assert sorted(changed) == ["xl/tables/table1.xml", "xl/worksheets/sheet1.xml"]
    tab = openpyxl.load_workbook("s.xlsx")["Checks"]
    assert (tab["D4"].value, tab["E5"].data_type, tab["A5"].font.bold) == ('="t"&"ag"', "s", True)
    assert (tab.data_validations.count, tab.tables["Table1"].ref) == (1, "A1:E5")


def test_the_rows_under_a_merged_question_keep_it():
    save(workbook(merged=True), RowEdit("Checks", 2, is_deleted=True))
    assert checks("s.xlsx") == [("a", "two"), ("b", "")]


def test_the_rows_under_a_question_that_is_not_repeated_keep_it(write):
    path = write("s.csv", "Question,test_type,check\nz,NotEmpty,\na,Contains,one\n,Contains,two\n")
    save(path, RowEdit("", 3, is_deleted=True), blank_question="above")
    assert checks(path, blank_question="above") == [("z", ""), ("a", "two")]


def test_a_boolean_as_libreoffice_saves_it_is_no_formula():
    with xlsxwriter.Workbook("s.xlsx") as book:
        tab = book.add_worksheet("Checks")
        for number, cells in enumerate([["Question", "test_type", "expected"], ["a", "NotEmpty"]]):
            tab.write_row(number, 0, cells)
        tab.write_formula("C2", "=TRUE()", None, True)
    save("s.xlsx", RowEdit("Checks", 2, {"expected": "false"}))
    assert openpyxl.load_workbook("s.xlsx")["Checks"]["C2"].value == "false"


def test_a_formula_is_not_overwritten():
    before = Path(workbook()).read_bytes()
    with pytest.raises(RagpillError, match="D4 is a formula"):
        save("s.xlsx", RowEdit("Checks", 4, {"tags": "other"}))
    assert Path("s.xlsx").read_bytes() == before


def test_a_file_that_changed_on_disk_is_not_overwritten(write):
    tabs = load_sheets(write("s.csv", "Question,test_type\na,NotEmpty\n"), None, {}).tabs
    path = write("s.csv", "Question,test_type\nb,NotEmpty\n")
    with pytest.raises(RagpillError, match="changed on disk"):
        save_edits(tabs, [RowEdit("", 2, {"Question": "c"})])
    assert checks(path) == [("b", "")]


def test_a_file_that_is_open_in_excel_is_not_overwritten(write):
    write("~$s.xlsx", "")
    with pytest.raises(RagpillError, match="open in a spreadsheet program"):
        save(workbook(), RowEdit("Checks", 2, {"check": "x"}))


def old_workbook():
    book = xlwt.Workbook()
    tab = book.add_sheet("Checks")
    for number, row in enumerate(ROWS):
        for column, text in enumerate(row):
            tab.write(number, column, text)
    book.save("s.xls")
    return "s.xls", "Checks"


def western_csv():
    Path("s.csv").write_bytes("\n".join(map(",".join, ROWS)).encode("cp1252"))
    return "s.csv", ""


@pytest.mark.parametrize("make", [old_workbook, western_csv])
def test_what_cannot_be_kept_goes_into_a_copy(make):
    path, tab = make()
    before = Path(path).read_bytes()
    saved = save(path, RowEdit(tab, 3, {"check": "三"}))
    assert (str(saved.path), Path(path).read_bytes()) == ("s-edited.xlsx", before)
    assert checks(saved.path) == [("a", "één"), ("a", "三"), ("b", "")]
    assert "s-edited.xlsx" in saved.why_a_copy


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=30)
@given(st.lists(st.sampled_from([*'a ,;"\n<&é\x07', "_x0041_", "=", "😀"]), max_size=8).map("".join))
def test_any_text_comes_back(text):
    lines = io.StringIO()
    csv.writer(lines).writerows(ROWS)
    Path("s.csv").write_text(lines.getvalue(), "utf-8-sig", newline="")
    for path, tab in (("s.csv", ""), (workbook(), "Checks")):
        assert save(path, RowEdit(tab, 2, {"Question": f"<{text}>"})).why_a_copy is None
        assert load_sheets(path, None, {}).tabs[0].table.rows[2][0] == f"<{text}>"


def test_a_copy_is_not_made_of_a_file_that_changed_on_disk():
    Path("s.csv").write_bytes("Question,test_type\nGröße für Müller?,NotEmpty\n".encode("cp1252"))
    tabs = load_sheets("s.csv", None, {"encoding": "cp1252"}).tabs
    Path("s.csv").write_text("Question,test_type\nb,NotEmpty\n")
    with pytest.raises(RagpillError, match="changed on disk"):
        save_edits(tabs, [RowEdit("", 2, {"Question": "尺寸?"})])
