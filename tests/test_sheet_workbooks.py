"""Workbooks as other programs write them: a cell is read as it is shown, or refused by name."""

import re
import zipfile
from pathlib import Path

import openpyxl
import pandas as pd
import pytest
import xlsxwriter
import xlwt
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from odf import opendocument, table, text

import ragpill
from ragpill import load_testset
from ragpill.csv.testset import SheetError

HEADER = ["Question", "test_type", "check", "expected", "note"]
TAB, BOOK, STYLES = "xl/worksheets/sheet1.xml", "xl/workbook.xml", "xl/styles.xml"
JOINED = '"30"&amp;" days"'
in_one_folder = settings(max_examples=40, suppress_health_check=[HealthCheck.function_scoped_fixture])


def xlsx(*rows, header=HEADER, more=lambda book, tab: None):
    with xlsxwriter.Workbook("t.xlsx") as book:
        tab = book.add_worksheet("Checks")
        for number, cells in enumerate([header, *rows]):
            tab.write_row(number, 0, cells)
        more(book, tab)
    return "t.xlsx"


def percentage():
    return xlsx(
        ["q", "Contains"], more=lambda book, tab: tab.write("C2", 0.15, book.add_format({"num_format": "0%"}))
    )


def edited(path, part, *replacements):
    """Applies each pattern and its replacement to the parts whose name starts with `part`."""
    with zipfile.ZipFile(path) as archive:
        parts = {name: archive.read(name).decode() for name in archive.namelist()}
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in parts.items():
            for pattern, replacement in replacements if name.startswith(part) else ():
                content = re.sub(pattern, replacement, content)
            archive.writestr(name, content)
    return path


def calculated_xlsx(cell):
    """With `cell` as E2, in a file that does not ask to be calculated."""
    path = edited(xlsx(["q", "Contains", "x", "", 1]), TAB, (r'<c r="E2".*?</c>', f'<c r="E2"{cell}</c>'))
    return edited(path, BOOK, (' fullCalcOnLoad="1"', ""))


def ods(*rows):
    """Each row is the XML of a row, to go below the header."""
    book, tab = opendocument.OpenDocumentSpreadsheet(), table.Table(name="Checks")
    tab.addElement(header := table.TableRow())
    for name in HEADER:
        header.addElement(cell := table.TableCell(valuetype="string"))
        cell.addElement(text.P(text=name))
    book.spreadsheet.addElement(tab)
    book.save("t.ods")
    return edited("t.ods", "content.xml", ("(?=</table:table>)", "".join(rows)))


def ods_row(*cells, times=1):
    return f'<table:table-row table:number-rows-repeated="{times}">{"".join(cells)}</table:table-row>'


def ods_cell(shown="", times=1):
    content = f' office:value-type="string"><text:p>{shown}</text:p></table:table-cell>' if shown else "/>"
    return f'<table:table-cell table:number-columns-repeated="{times}"{content}'


def ods_with_note(cell):
    note = f"<table:table-cell {cell}</table:table-cell>"
    return ods(ods_row(*map(ods_cell, ["q", "Contains", "x", ""]), note))


def xls(*rows, stray_tabs=0):
    book = xlwt.Workbook()
    tab = book.add_sheet("Checks")
    for row, cells in enumerate([HEADER, *rows]):
        for column, value in enumerate(cells):
            tab.write(row, column, value)
    for number in range(stray_tabs):
        book.add_sheet(f"Stray {number}").write(29_999, 255, "stray")
    book.save("t.xls")
    return "t.xls"


def checks_in(path):
    return [case.evaluators[0].value for case in load_testset(path).cases]


def note_in(path):
    return load_testset(path).cases[0].metadata.attributes.get("note", "")


def cells_without_result(path):
    with pytest.raises(SheetError) as caught:
        load_testset(path)
    problems = caught.value.problems
    return [problem.place.split("!")[1] for problem in problems if "no saved result" in problem.message]


# Ways to write the same tab.
SPELLINGS = {
    "prefix": [(r"<(/?)(?=\w+[ />])", r"<\1x:"), ('xmlns="', 'xmlns:x="')],
    "wrong dimension": [(r'dimension ref="[^"]*"', 'dimension ref="A1"')],
    "no addresses": [(r' r="\w+"', "")],
    "address last": [(r'(<(?:x:)?c)( r="\w+")([^>/]*)', r"\1\3\2")],
    "single quotes": [(r'(\w)="([^"]*)"', r"\1='\2'")],
    "indented": [("><", ">\n  <")],
    "comments": [("(?=</(?:x:)?sheetData>)", '<!-- <c r="XFD999999"><f>1</f></c> -->')],
}
spellings = st.sets(st.sampled_from(list(SPELLINGS)))


def respelled(path, chosen):
    return edited(path, TAB, *(edit for name in SPELLINGS if name in chosen for edit in SPELLINGS[name]))


@pytest.mark.parametrize("cell", ["A2", "B2", "C2", "D2", "E2", "D1"])
def test_an_uncalculated_formula_is_refused_in_any_column(cell):
    path = xlsx(["q", "Contains", "x"], more=lambda _, tab: tab.write(cell, "=1+1"))
    assert cells_without_result(path) == [cell]


def test_an_uncalculated_formula_from_pandas_is_refused_with_the_fix():
    frame = pd.DataFrame({"Question": ["q"], "test_type": "Contains", "check": '="30"&" days"'})
    frame.to_excel("t.xlsx", index=False, engine="xlsxwriter")
    with pytest.raises(SheetError, match=r"C2 .*no saved result.*Recalculate Hard"):
        load_testset("t.xlsx")


def test_an_uncalculated_formula_is_refused_in_manual_mode():
    path = xlsx(["q", "Contains", "=1+1"], more=lambda book, _: book.set_calc_mode("manual"))
    assert cells_without_result(path) == ["C2"]


def test_every_cell_of_an_uncalculated_array_is_refused():
    rows = [["q", "Contains"], ["r", "Contains"]]
    path = xlsx(*rows, more=lambda _, tab: tab.write_array_formula("C2:C3", "{=A2:A3}"))
    assert cells_without_result(path) == ["C2", "C3"]


def test_an_uncalculated_formula_from_openpyxl_is_refused_when_typed_as_text():
    book = openpyxl.Workbook()
    book.active.append(HEADER)
    book.active.append(["q", "Contains", "x", "=A2"])
    book.save("t.xlsx")
    assert cells_without_result(edited("t.xlsx", TAB, ('<c r="D2"', '<c r="D2" t="str"'))) == ["D2"]


def test_an_uncalculated_formula_in_recorded_answers_is_refused():
    path = xlsx(["q", '="yes"'], header=["question", "answer"])
    with pytest.raises(SheetError, match=r"B2 .*no saved result"):
        ragpill.score(path, [lambda output: bool(output)])


def test_an_uncalculated_formula_above_the_header_does_no_harm():
    assert checks_in(xlsx(HEADER, ["q", "Contains", "x"], header=["=TODAY()"])) == ["x"]


def test_a_result_that_the_script_supplied_is_read():
    path = xlsx(["q", "Contains"], more=lambda _, tab: tab.write_formula("C2", "=B9", None, "30 days"))
    assert checks_in(path) == ["30 days"]


@in_one_folder
@given(
    spellings,
    st.sampled_from(
        [
            "><f>A2</f>",
            "><f>A2</f><v/>",
            ' t="str"><f>A2</f>',
            '><f t="shared" si="0"/>',
            "><f><![CDATA[A2<1]]></f>",
            f' t="str"><f>{JOINED}</f><v></v>',
            f' t="n"><f aca="false">{JOINED}</f><v>0</v>',  # LibreOffice keeps the 0 that xlsxwriter saved
            "><f>_xlfn.CONCAT(A2,B2)</f><v>0</v>",
        ]
    ),
)
def test_a_missing_or_impossible_result_is_refused_however_it_is_written(chosen, cell):
    path = edited(calculated_xlsx(cell), TAB, (r'(<c r="C2".*?</c>)', r'\1<c r="D2"/>'))
    assert cells_without_result(respelled(path, chosen - {"indented"} if "<v></v>" in cell else chosen)) == [
        "E2"
    ]


@pytest.mark.parametrize(
    ("cell", "shown"),
    [
        ("><f>1-1</f><v>0</v>", "0"),
        ('><f>LEN(A9&amp;"")</f><v>0</v>', "0"),
        ("><f>'Q&amp;A'!A1</f><v>0</v>", "0"),
        ("><f>LEFT(A9)*1</f><v>0</v>", "0"),
        ('><f>A2&amp;"x"="y"</f><v>0</v>', "0"),
        (' t="b"><f>1=2</f><v>0</v>', "FALSE"),
        (' t="str"><f>""&amp;0</f><v>0</v>', "0"),
        (' t="str"><f>IF(A2="q","","a"&amp;"b")</f><v/>', ""),
        (' t="str"><f aca="false">A9&amp;&quot;&quot;</f><v></v>', ""),
        (' t="str"><f t="shared" si="0"/><v></v>', ""),
    ],
)
def test_a_formula_that_gave_zero_or_empty_text_is_read(cell, shown):
    assert note_in(calculated_xlsx(cell)) == shown


@in_one_folder
@given(st.text(alphabet="a1&=<(){}[]'\"", max_size=12))
def test_nothing_in_quotes_makes_a_real_zero_look_impossible(content):
    quoted = content.replace('"', '""').replace("&", "&amp;").replace("<", "&lt;")
    assert note_in(calculated_xlsx(f'><f>0*LEN("{quoted}"&amp;A2)</f><v>0</v>')) == "0"


@pytest.mark.parametrize(
    "cell",
    [
        'table:formula="of:=1+1">',
        'table:formula="of:=[.A2]" office:value-type="string">',
        'table:formula="of:=1+1" office:value-type="float" office:value="0">',
        'table:formula="of:=[.A2]&amp;[.B2]" office:value-type="float" office:value="0"><text:p>0</text:p>',
    ],
)
def test_an_uncalculated_formula_in_ods_is_refused(cell):
    assert cells_without_result(ods_with_note(cell)) == ["E2"]


@pytest.mark.parametrize(
    ("cell", "shown"),
    [
        ('table:formula="of:=1-1" office:value-type="float" office:value="0"><text:p>0</text:p>', "0"),
        ('table:formula="of:=&quot;&quot;"><text:p/>', ""),
        ('table:formula="of:=IF([.A2]>1;[.A9])"><text:p/>', ""),
        ('table:formula="of:=[.A2]" office:value-type="string"><text:p>q</text:p>', "q"),
        (
            'table:formula="of:=1/0" office:value-type="string" office:string-value="" '
            'calcext:value-type="error"><text:p>#DIV/0!</text:p>',
            "#DIV/0!",
        ),
    ],
)
def test_a_calculated_formula_in_ods_is_read(cell, shown):
    assert note_in(ods_with_note(cell)) == shown


def test_an_uncalculated_formula_in_xls_is_refused():
    assert cells_without_result(xls(["q", "Contains", "x", xlwt.Formula("1=2")])) == ["D2"]


def zero_in_xlsx(column):
    path = xlsx(["q", "Contains", "x"], more=lambda _, tab: tab.write(f"{column}2", "=Other!A1"))
    return edited(path, BOOK, (' fullCalcOnLoad="1"', ""))


def zero_in_ods(column):
    cells = [*map(ods_cell, ["q", "Contains", "x", "", ""])]
    cells["ABCDE".index(column)] = (
        '<table:table-cell table:formula="of:=[$Other.A1]" office:value-type="float" office:value="0">'
        "<text:p>0</text:p></table:table-cell>"
    )
    return ods(ods_row(*cells))


def zero_in_xls(column):
    cells = ["q", "Contains", "x", "", ""]
    cells["ABCDE".index(column)] = xlwt.Formula("A9")
    path = Path(xls(cells))
    # xlwt saves empty text as the result. The number 0 takes its place.
    path.write_bytes(path.read_bytes().replace(b"\x03\0\0\0\0\0\xff\xff", bytes(8)))
    return path


with_a_saved_zero = pytest.mark.parametrize("zero_in", [zero_in_xlsx, zero_in_ods, zero_in_xls])


@with_a_saved_zero
@pytest.mark.parametrize("column", ["A", "C", "D"])
def test_a_zero_that_libreoffice_may_have_kept_is_refused(zero_in, column):
    with pytest.raises(SheetError, match=rf"{column}2 .*saved result is 0.*type 0"):
        load_testset(zero_in(column))


@with_a_saved_zero
def test_a_formulas_zero_is_read_in_an_extra_column(zero_in):
    assert note_in(zero_in("E")) == "0"


def test_a_typed_zero_is_read():
    assert checks_in(xlsx(["q", "Contains", 0])) == ["0"]


def test_empty_text_that_excel_calculated_in_xls_is_read():
    path = Path(xls(["q", "Contains", "x", "", xlwt.Formula('""')]))
    # Excel's note of the version that calculated, in place of a record of the same size.
    path.write_bytes(path.read_bytes().replace(b"\x60\x01\x02\x00", b"\xc1\x01\x02\x00"))
    assert note_in(path) == ""


@in_one_folder
@given(spellings)
def test_a_percentage_is_read_however_the_tab_is_written(chosen):
    assert checks_in(respelled(percentage(), chosen)) == ["15%"]


def test_a_percentage_in_strict_ooxml():
    strict = [
        (r"schemas.openxmlformats.org/spreadsheetml/2006", "purl.oclc.org/ooxml/spreadsheetml"),
        (r"schemas.openxmlformats.org/officeDocument/2006", "purl.oclc.org/ooxml/officeDocument"),
    ]
    assert checks_in(edited(percentage(), "", *strict)) == ["15%"]


@pytest.mark.parametrize(
    "edit", [("<fill>.*?</fill>", "<fill/>"), ('family val="2"', 'family val="99"'), ("<xf ", '<xf odd="1" ')]
)
def test_odd_styles_do_not_hide_a_number_format(edit):
    assert checks_in(edited(percentage(), STYLES, edit)) == ["15%"]


@pytest.mark.parametrize(
    ("part", "edit"),
    [(STYLES, ("</cellXfs>", "")), (STYLES, ('numFmtId="', 'numFmtId="x')), (TAB, ('r="C2"', 'r="2C"'))],
)
def test_a_damaged_part_is_refused(part, edit):
    with pytest.raises(SheetError, match="cannot read it as a workbook"):
        load_testset(edited(percentage(), part, edit))


def test_a_damaged_xls_is_refused():
    path = Path(xls(["q", "Contains", "x"]))
    path.write_bytes(path.read_bytes()[:900])
    with pytest.raises(SheetError, match="cannot read it as a workbook"):
        load_testset(path)


@in_one_folder
@given(st.lists(st.tuples(st.integers(1, 4), st.integers(1, 99)), min_size=1, max_size=4))
def test_ods_numbers_keep_their_text_among_repeated_rows(gaps_and_numbers):
    rows = []
    for index, (gap, number) in enumerate(gaps_and_numbers):
        share = f'office:value-type="percentage" office:value="{number / 100}"><text:p>{number}%</text:p>'
        cells = [ods_cell(f"q{index}"), ods_cell("Contains"), f"<table:table-cell {share}</table:table-cell>"]
        row = ods_row(*cells, ods_cell(times=16_000))
        rows += [ods_row(ods_cell(), times=gap), f"<table:table-row-group>{row}</table:table-row-group>"]
    assert checks_in(ods(*rows)) == [f"{number}%" for _, number in gaps_and_numbers]


@pytest.mark.parametrize("element", ["office:annotation", "draw:custom-shape"])
def test_a_note_or_drawing_is_no_part_of_an_ods_number(element):
    attached = f"<{element}><text:p>see above</text:p></{element}>"
    cell = f'office:value-type="percentage" office:value="0.15">{attached}<text:p>15%</text:p>'
    assert note_in(ods_with_note(cell)) == "15%"


def test_a_stray_cell_in_ods_is_refused_by_name():
    path = ods(ods_row(ods_cell(), times=89_998), ods_row(ods_cell(times=999), ods_cell("stray")))
    with pytest.raises(SheetError, match=r"Checks .*ALL90000.*stray cells"):
        load_testset(path)


@pytest.mark.parametrize(("shown", "across"), [("x", 1_000), ("x" * 30_000, 1)], ids=["many", "long"])
def test_ods_cells_that_repeat_beyond_the_limit_are_refused(shown, across):
    with pytest.raises(SheetError, match="repeated cells"):
        load_testset(ods(ods_row(ods_cell(shown, across), times=90_000)))


def test_empty_ods_cells_after_the_table_do_not_count():
    row = ods_row(*map(ods_cell, ["q", "Contains", "x"]), ods_cell(times=16_381))
    assert checks_in(ods(row, ods_row(ods_cell(times=16_384), times=1_048_574))) == ["x"]


@in_one_folder
@given(spellings)
def test_a_stray_cell_in_xlsx_is_refused_by_name(chosen):
    path = xlsx(["q", "Contains", "x"], more=lambda _, tab: tab.write("XFD3000", "stray"))
    with pytest.raises(SheetError, match=r"Checks .*XFD3000.*stray cells"):
        load_testset(respelled(path, chosen - {"no addresses"}))


def test_a_far_cell_that_is_only_formatted_does_not_count():
    def format_far_cell(book, tab):
        tab.write_blank("XFD900000", None, book.add_format({"bold": True}))

    assert checks_in(xlsx(["q", "Contains", "x"], more=format_far_cell)) == ["x"]


def test_a_stray_cell_within_the_limit_is_left_out():
    path = xlsx(["q", "Contains", "x"], more=lambda _, tab: tab.write("XFD2", "stray"))
    with pytest.warns(UserWarning, match="XFD2 .*no header"):
        assert checks_in(path) == ["x"]


def test_empty_cells_are_counted_over_all_tabs():
    with pytest.raises(SheetError, match=r"IV30000.*stray cells"):
        load_testset(xls(["q", "Contains", "x"], stray_tabs=2))


def test_an_xlsb_file_is_refused_because_its_formats_cannot_be_read():
    path = edited(percentage(), "_rels/.rels", ("workbook.xml", "workbook.bin"))
    with pytest.raises(SheetError, match="Save or export it as xlsx"):
        load_testset(path)


def test_ods_text_without_a_type_is_read():
    def untyped(shown):
        return f"<table:table-cell><text:p>{shown}</text:p></table:table-cell>"

    mixed = ods_row(ods_cell("q"), ods_cell("Contains"), untyped("x"))
    assert checks_in(ods(mixed, ods_row(*map(untyped, ["r", "Contains", "y"])))) == ["x", "y"]
