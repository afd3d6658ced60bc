"""What a sheet means, and what is refused."""

import msgspec
import pytest
from helpers import outcomes, run_sheet, sheet
from pydantic_evals import Dataset
from pydantic_evals.evaluators import EvaluationReason

from ragpill import check_testset, load_testset
from ragpill.base import BaseEvaluator
from ragpill.csv.testset import SheetError, SheetWarning, default_evaluator_classes
from ragpill.evaluators.registry import CheckDescription, Registry

TOP = "Question,test_type,expected,tags,check\n"


def problems(path, **options):
    with pytest.raises(SheetError) as raised:
        load_testset(path, **options)
    return [str(problem) for problem in raised.value.problems]


def test_rows_become_cases_and_what_they_share_is_promoted():
    dataset = load_testset(
        csv_path=sheet(
            ["", "NotEmpty"],
            ["b", "Contains", "false", "x, y", "1", "high", "me"],
            ["a", "Contains", "", "", "2"],
            ["b", "Contains", "false", "x", "3", "high", "you"],
            ["*", "Length", "", "", "9"],
            extra=["Priority Level", "owner"],
        )
    )
    assert isinstance(dataset, Dataset) and len(dataset.evaluators) == 2
    first, second = dataset.cases
    assert (first.inputs, second.inputs) == ("b", "a")
    assert (first.metadata.tags, first.metadata.attributes) == ({"x"}, {"Priority Level": "high"})
    assert first.metadata.expected is None and second.evaluators[0].expected is None
    assert first.evaluators[0].tags == {"x", "y"}
    assert first.evaluators[0].attributes == {"Priority Level": "high", "owner": "me"}


def test_case_columns_may_be_on_any_one_row():
    path = sheet(
        ["q", "Equals", "", "", "", "", "5"],
        ["q", "NotEmpty", "", "", "", "stable", "", "80%", "Paris"],
        ["r", "NotEmpty", "", "", "", "", "", "8,0E-01"],
        extra=["case_id", "repeat", "threshold", "reference"],
    )
    first, second = load_testset(path).cases
    assert (first.metadata.case_id, first.metadata.repeat, first.expected_output) == ("stable", 5, "Paris")
    assert first.metadata.threshold == second.metadata.threshold == 0.8


@pytest.mark.parametrize(
    "pair",
    [
        "true/false",
        "Yes/NO",
        "1/0",
        "WAHR/FALSCH",
        "VRAI/FAUX",
        "VERDADERO/FALSO",
        "ИСТИНА/ЛОЖЬ",
        "DOĞRU/YANLIŞ",
        "ΑΛΗΘΕΣ/ΨΕΥΔΕΣ",
    ],
)
def test_expected_in_any_locale(pair):
    case = load_testset(sheet(*(["q", "NotEmpty", word] for word in pair.split("/")))).cases[0]
    assert [evaluator.expected for evaluator in case.evaluators] == [True, False]


def test_names_in_any_case_or_spacing(write):
    path = write(
        "s.csv",
        "Checks, 2031\n\n CHECK ,Test Type\u00a0,QUESTION,,\nx,regex in output\u00a0,q,,\n,,\n,not_empty,q\n",
    )
    assert [e.describe() for e in load_testset(path).cases[0].evaluators] == [
        ("RegexInOutputEvaluator", "x"),
        ("NotEmpty", ""),
    ]


def test_columns_can_be_renamed_and_unknown_types_left_out(write):
    path = write("s.csv", "Frage,Art,Soll,Thema,Text\nq,Contains,nein,t,x\nq,Vibes,,,\n")
    names = dict(
        zip(
            ["question", "test_type", "expected", "tags", "check"],
            ["Frage", "Art", "Soll", "Thema", "Text"],
            strict=True,
        )
    )
    with pytest.warns(SheetWarning, match="B3.*'Vibes'"):
        dataset = load_testset(
            path, skip_unknown_evaluators=True, **{f"{k}_column": v for k, v in names.items()}
        )
    [evaluator] = dataset.cases[0].evaluators
    assert (evaluator.value, evaluator.expected, evaluator.tags) == ("x", False, {"t"})


def test_json_with_backslashes_loads_as_meant(write):
    path = write(
        "s.csv",
        TOP
        + r"""a,RegexInDocumentMetadata,true,search,"{\"pattern\": \".*2031.*\", \"key\": \"year\"}"
b,RegexInOutputEvaluator,true,ids,"order \d{4,6}"
c,RegexInOutput,,,"{\"pattern\": \"\\d, \d\"}"
d,RegexInOutput,,,"{""pattern"": ""\bword\b \\w""}"
e,RegexInOutput,,,"ends in \\"
f,RegexInOutput,,,"{\""pattern\"": \""z\""}"
""",
    )
    patterns = [case.evaluators[0].pattern for case in load_testset(path).cases]
    assert patterns == [".*2031.*", r"order \d{4,6}", r"\d, \d", r"\bword\b \w", r"ends in \\", "z"]


@pytest.mark.parametrize("test_type", ["RegexInOutput", "LLMJudge"])
@pytest.mark.parametrize(
    "check",
    [
        "{“pattern”: “x”}",
        '{"pattern": "x"',
        "{'pattern': 'x'}",
        "{pattern: x}",
        '"pattern": "x"}',
        '{"patern": "x"}',
        '{"pattern": "x",}',
    ],
)
def test_broken_json_is_never_plain_text(test_type, check):
    [problem] = problems(sheet(["q", test_type, "", "", check]))
    assert problem.startswith("sheet.csv:E2") and ("JSON" in problem or "unknown option" in problem)


@pytest.mark.parametrize(
    ("text", "place", "words"),
    [
        (TOP + 'q,Contains,,,"open\nr,Contains,,,x\n', "row 2", "not closed"),
        (TOP + 'q,Contains,,,"open\nr,Contains,,,a 5"\n', "E2", "not closed"),
        (TOP + "q,Contains,,,one, two\n", "F2", "6 cells, but the header has 5"),
        (TOP.strip() + ",note\nq,RegexInOutput,,,\\d{4,6}\n", "E2", "comma"),
        ("Question,test_type,check,Check\nq,Contains,x,y\n", "D1", "two 'Check' columns"),
        ("Question,test_type,expeted,check\nq,Contains,false,x\n", "C1", "Did you mean 'expected'"),
        ("Question,test_type,Expected result,check\nq,Contains,false,x\n", "C1", "Did you mean 'expected'"),
        ("Qestion,test_type,check\nq,Contains,x\n", "A1", "Did you mean 'Question'"),
        ("Question,expected,tags,check\nq,true,,x\n", "row 1", "no 'test_type' column"),
        (TOP + "q,NotEmpty\n,NotEmpty\n", "A3", "Repeat the question above, or type *"),
        (TOP + "q,RegexInOuput,,,x\n", "B2", "Did you mean 'RegexInOutputEvaluator'"),
        (TOP + "q,Contains,Paris,,x\n", "C2", "takes true or false"),
        (TOP + "q,RegexInOutput,,,(\n", "E2", "not a valid pattern"),
        (TOP + "q,RegexInOutput,,,\n", "E2", "needs a value"),
        (TOP + "q,Contains,,,\n", "E2", "reference"),
        (TOP + "q,,,,x\n", "B2", "test_type is empty"),
        (TOP + "q,RegexInDocumentMetadata,,,x\n", "E2", "JSON with 'pattern' and 'key'"),
        ("Question,test_type,repeat\nq,NotEmpty,2\nq,NotEmpty,3\n", "C3", "Keep one"),
        ("Question,test_type,repeat\nq,NotEmpty,1000000\n", "C2", "from 1 to 1000"),
        ("Question,test_type,threshold\nq,NotEmpty,80\n", "C2", "0.8 or 80%"),
        ("Question,test_type,case_id\nq,NotEmpty,a\nr,NotEmpty,a\n", "C3", "another question"),
        ("Question,test_type,repeat\nq,NotEmpty,\n*,NotEmpty,2\n", "C3", "for all of them"),
        (TOP, "", "no checks"),
        (TOP + "*,NotEmpty\n", "", "no question"),
        ("", "", "empty"),
    ],
)
def test_refusals_name_the_cell_and_the_fix(write, text, place, words):
    write("s.csv", text)
    [problem] = problems("s.csv")
    assert problem.startswith(f"s.csv:{place}  " if place else "s.csv  ") and words in problem


def test_garbled_text_is_pointed_out():
    with pytest.warns(SheetWarning, match="E2 .*another encoding"):
        load_testset(sheet(["q", "Contains", "false", "", "Gebühr".encode().decode("cp1252")]))


def test_every_problem_is_listed_at_once():
    path = sheet(*(["q", "Nope", "maybe", "", ""] for _ in range(10)))
    assert len(problems(path)) == 20
    assert [str(problem) for problem in check_testset(path).problems] == problems(path)


def test_the_caller_may_say_what_a_blank_question_means():
    path = sheet(["q", "NotEmpty"], ["", "Contains", "", "", "x"])
    assert len(load_testset(path, blank_question="above").cases[0].evaluators) == 2
    assert len(load_testset(path, blank_question="global").evaluators) == 1


def test_an_extra_column_may_have_any_name():
    class Strict(BaseEvaluator):
        @classmethod
        def from_csv_line(cls, expected, tags, check, **kwargs):
            return cls()

        async def run(self, ctx):
            return EvaluationReason(True)

    names, classes = (
        ["cls", "self", "kwargs", "height", "preference"],
        default_evaluator_classes | {"Strict": Strict},
    )
    [case] = load_testset(sheet(["q", "NotEmpty", "", "", "", *"abcde"], extra=names)).cases
    assert case.metadata.attributes == dict(zip(names, "abcde", strict=True))
    [problem] = problems(sheet(["q", "Strict", "", "", "", "a"], extra=["cls"]), evaluator_classes=classes)
    assert "F2" in problem and "Rename the column" in problem
    forgetful = load_testset(sheet(["q", "Strict", "false"]), classes)
    assert forgetful.cases[0].evaluators[0].expected is False


def test_ids_do_not_depend_on_order_or_spelling():
    def ids(*rows):
        return sorted(map(tuple, run_sheet(sheet(*rows), str.lower).checks[["case_id", "check_id"]].values))

    rows = [["a", "RegexInOutputEvaluator", "true", "", "x"], ["b", "NotEmpty"], ["a", "NotEmpty"]]
    assert ids(*rows) == ids(rows[2], rows[1], ["a", "regex in output", "", "t", "x"])
    assert len(set(ids(rows[1], rows[1]))) == 2


def test_any_of_and_weight():
    path = sheet(
        ["q", "Contains", "", "", "no", "greeting", "3"],
        ["q", "Contains", "", "", "hi", "Greeting"],
        ["q", "Contains", "", "", "bye"],
        ["r", "Contains", "", "", "no", "g"],
        ["r", "Contains", "false", "", "hi", "g"],
        extra=["any_of", "weight"],
    )
    run = run_sheet(path, lambda _: "hi")
    assert outcomes(run) == ["passed", "failed", "failed"]
    assert list(run.cases.weighted_score) == [0.75, 0]


def test_check_says_what_it_understood_and_what_is_doubtful(write, cli):
    rows = [
        "Question;test_type;expected;check;repeat;good_answer;bad_answer",
        "Größe?;Contains;;5;3;It is 5.;It is 25.",
        "Größe?;Contains;;5",
        "Größe?;Contains;false;5",
        "größe ?;RegexInOutput;;(yes)?",
        "Other;RegexInOutput;;5;;It is 5.;It is 25.",
        "Other;LLMJudge;;Is polite;;Thanks",
        "Other;RegexInSources;;x;;Thanks",
        "*;NotEmpty",
    ]
    write("s.csv", "\n".join(rows))
    result = cli("check", "s.csv")
    assert result.returncode == 1
    for words in (
        "utf-8, semicolon-separated",
        "3 cases and 8 checks, of which 1 global",
        "5 app calls and at most 1 judge call",
        "s.csv:D3  this is a duplicate of s.csv:D2",
        "s.csv:C4  this contradicts",
        "s.csv:A5  this differs from s.csv:A2 only in case or spacing",
        "'(yes)?' matches anything",
        "3 of 4 examples came out right",
        "s.csv:G6  the bad_answer passed",
        "s.csv:F7  it needs the judge",
        "s.csv:F8  an answer's text alone",
    ):
        assert words in result.stdout


def test_check_asks_the_judge_only_if_told_to(judge):
    path = sheet(
        ["q", "LLMJudge", "", "", "Says thanks", "no thanks", "thanks"], extra=["good_answer", "bad_answer"]
    )
    assert check_testset(path).ok and not judge.requests
    assert [problem.place for problem in check_testset(path, judge=True).wrong_examples] == ["sheet.csv:G2"]


def test_a_check_is_built_from_a_description_that_went_through_json():
    description = CheckDescription("regex in output", "a+", False, {"t"}, {"team": "law"}, 2)
    check = Registry().build(msgspec.json.decode(msgspec.json.encode(description), type=CheckDescription))
    path = sheet(["q", "RegexInOutput", "false", "t", "a+", "law", "2"], extra=["team", "weight"])
    assert [check] == load_testset(path).cases[0].evaluators
