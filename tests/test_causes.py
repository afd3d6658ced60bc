"""Why a check failed."""

import csv
import json
import runpy

import openpyxl
import pytest
from helpers import ROOT, mlflow_client, run_sheet, sheet, traces_of, verdicts

from ragpill import Answer, Source, ToolCall, compare, load_run

RETURNS = Source("Return it within 30 days, with the receipt.", {"source": "returns.md"})
HELMETS = Source("Helmets are final sale.", {"source": "returns.md"})
SHIPPING = Source("Shipping costs 4.90 euros and takes 2 years.", {"source": "shipping.md"})
WRONG = "Come back tomorrow."


def cause_of(kind, check, answer, gold="", expected="", question="How long do I have?"):
    path = sheet([question, kind, expected, "", check, gold], extra=["gold_sources"])
    [verdict] = verdicts(run_sheet(path, lambda _: answer))
    assert verdict.outcome == "failed"
    return verdict.cause


@pytest.mark.parametrize(
    ("kind", "check"),
    [
        ("Contains", "30 days"),
        ("ContainsAny", "a fortnight | 30 days"),
        ("ContainsAll", "30 days | receipt | tomorrow"),
        ("Correct", "thirty days"),
        ("Number", "30"),
        ("Equals", "30 days"),
        ("RegexInOutput", r"\b30 days?"),
        ("AnyOf", '{"Contains": "fortnight", "Number": "30"}'),
    ],
)
@pytest.mark.parametrize(
    ("sources", "cause"), [([SHIPPING, RETURNS], "generation"), ([SHIPPING], "retrieval"), (None, "unknown")]
)
def test_the_wanted_text_decides(kind, check, sources, cause):
    assert cause_of(kind, check, Answer(WRONG, sources)) == cause


@pytest.mark.parametrize(
    ("check", "gold", "sources", "cause"),
    [
        ("30 days", "returns.md", [RETURNS], "generation"),
        ("30 days", "returns.md", [HELMETS], "retrieval"),
        ("30 days", "returns.md", [], "retrieval"),
        ("30 days", "other.md", [RETURNS], "retrieval"),
        ("30 days", "returns.md\nother.md", [RETURNS], "unknown"),
        ("30 days", "returns.md\nother.md", [HELMETS], "retrieval"),
        ("30 days", "returns.md", [SHIPPING.text], "unknown"),
        ("30 days", "returns.md", [RETURNS.text], "generation"),
        ("30 days", "", ["returns.md"], "unknown"),
        ("30 days", "", ["You have 1 month for that."], "unknown"),
        ("30 days", "returns.md", [Source("", {"source": "returns.md"})], "generation"),
        ("Yes", "", [RETURNS], "unknown"),
        ("Yes", "returns.md", [RETURNS], "generation"),
        ("Yes", "returns.md", [SHIPPING], "retrieval"),
        ("Yes", "returns.md\nother.md", [RETURNS], "unknown"),
    ],
)
def test_gold_sources_and_the_text_together(check, gold, sources, cause):
    assert cause_of("Correct", check, Answer(WRONG, sources), gold) == cause


@pytest.mark.parametrize("question", ["What do 3 parcels cost?", "What is the total?"])
@pytest.mark.parametrize(("gold", "cause"), [("", "unknown"), ("shipping.md", "generation")])
def test_a_computed_number_need_not_be_in_a_source(question, gold, cause):
    assert cause_of("Number", "14.70", Answer(WRONG, [SHIPPING]), gold, question=question) == cause


@pytest.mark.parametrize(
    ("answer", "cause"),
    [
        (Answer("Sorry, I do not know.", [RETURNS]), "refusal"),
        (Answer("Sorry, I do not know.", [SHIPPING]), "retrieval"),
        (Answer("", [RETURNS]), "unknown"),
        (Answer("", [SHIPPING]), "retrieval"),
        (Answer("You have", [RETURNS], cut_off=True), "unknown"),
        (Answer(WRONG, [SHIPPING], [ToolCall("policy", {}, "It is 30 days.")]), "unknown"),
    ],
)
def test_what_became_of_the_answer(answer, cause):
    assert cause_of("Contains", "30 days", answer) == cause


@pytest.mark.parametrize(
    ("kind", "check"),
    [("Contains", "could not find"), ("RegexInOutput", r"^Dear"), ("RegexInOutput", r"\[\d+\]")],
)
def test_a_wanted_refusal_or_format_is_not_blamed_on_retrieval(kind, check):
    assert cause_of(kind, check, Answer(WRONG, [SHIPPING]), "returns.md") == "unknown"


def test_a_phrase_for_all_answers_is_not_blamed_on_retrieval():
    path = sheet(["q", "NotEmpty", "", "", ""], ["*", "Contains", "", "", "Kind regards"])
    assert verdicts(run_sheet(path, lambda _: Answer(WRONG, [SHIPPING])))[1].cause == "unknown"


@pytest.mark.parametrize(
    ("kind", "check", "expected"), [("Contains", "tomorrow", "false"), ("Length", "1", "")]
)
def test_other_failures_have_no_cause(kind, check, expected):
    assert cause_of(kind, check, Answer(WRONG, [SHIPPING]), "returns.md", expected) is None


def test_an_app_that_should_not_have_declined():
    assert cause_of("Declines", "", Answer("I do not know.", [RETURNS]), "returns.md", "false") == "refusal"


@pytest.mark.parametrize(
    ("gold", "cause"), [("", "unknown"), ("returns.md", "generation"), ("other.md", "retrieval")]
)
def test_a_rubric_goes_by_gold_sources(gold, cause, judge):
    assert cause_of("LLMJudge", "It mentions the receipt", Answer(WRONG, [RETURNS]), gold) == cause


def run_shop(text=WRONG, sources=(RETURNS,), **options):
    path = sheet(
        ["returns", "Contains", "", "", "30 days"],
        ["shipping", "Number", "", "", "4.90"],
        ["manners", "Contains", "false", "", "tomorrow"],
    )
    return run_sheet(path, lambda _: Answer(text, sources), **options)


LINE = "3 failed: 1 retrieval, 1 generation, 1 of other kinds"


def test_every_summary_has_the_line(cli):
    run = run_shop()
    assert LINE in cli("report", run.run_id).stdout
    assert LINE in run.save("r.md").read_text()
    assert LINE in run.save("r.html").read_text()
    assert LINE in run._repr_html_()
    assert LINE in [row[1] for row in openpyxl.load_workbook(run.save("r.xlsx"))["Summary"].values]


def test_each_table_has_the_cause():
    run, causes = run_shop(), ["generation", "retrieval", None]
    assert list(run.checks.cause[:2]) == causes[:2]
    assert [row["cause"] for row in json.loads(run.save("r.json").read_text())["results"]] == causes
    with run.save("r.csv").open(encoding="utf-8-sig") as file:
        assert [row["Cause"] or None for row in csv.DictReader(file)] == causes
    columns = openpyxl.load_workbook(run.save("r.xlsx")).active.iter_cols(values_only=True)
    assert ("Cause", *causes) in columns


def test_cases_have_their_sources():
    assert run_shop().cases.sources[0] == [{"text": RETURNS.text, "metadata": RETURNS.metadata}]


def test_the_page_filters_by_cause(page):
    page.goto(run_shop().save("r.html").resolve().as_uri())
    page.get_by_label("Cause").select_option("retrieval")
    assert page.locator("article h3").all_inner_texts() == ["shipping"]


def test_a_comparison_says_how_the_counts_moved():
    comparison = compare(run_shop(), run_shop(sources=[]))
    assert "retrieval 1 → 2, generation 1 → 0" in comparison.save("c.md").read_text()


def test_a_board_has_the_counts():
    board = compare(run_shop(name="a"), run_shop(sources=[], name="b"), run_shop("30 days, 4.90", name="c"))
    assert board.table.set_index("name")["cause.retrieval"].to_dict() == {"a": 1, "b": 2, "c": 0}


def test_a_run_from_before_causes_is_not_said_to_have_had_none():
    old = load_run(ROOT / "tests/format-1/run.jsonl")
    assert old.checks.cause.isna().all()
    assert compare(old, run_shop()).failure_causes == {}


def test_mlflow_has_causes_in_no_further_assessment(with_mlflow):
    run = run_shop()
    assert mlflow_client().get_run(run.mlflow_run_id).data.metrics["cause/retrieval"] == 1
    [trace] = [trace for trace in traces_of(run) if trace.info.request_preview == "shipping"]
    causes = {each.name: each.metadata["cause"] for each in trace.info.assessments}
    assert causes == {"passed": "retrieval", "test: Number": "retrieval"}


def test_the_examples_small_chunks_find_the_document_and_lose_the_passage():
    example = ROOT / "testsets/helpdesk"
    run = run_sheet(example / "testset.csv", runpy.run_path(example / "app.py")["answer_with_small_chunks"])
    assert run.recall_at_k == {1: 1}
    assert set(run.checks.cause.dropna()) == {"retrieval"}


@pytest.mark.parametrize(
    ("question", "answer", "cause"),
    [
        ("Wie lange habe ich Zeit?", "Das weiß ich leider nicht.", "refusal"),
        ("Wie lange habe ich Zeit?", "Tut mir leid. Dazu habe ich keine Informationen.", "refusal"),
        ("How long do I have?", "Nie wiem.", "refusal"),
        ("Combien de temps ?", "Désolé, je ne sais pas.", "refusal"),
        ("何日ですか？", "申し訳ありませんが、わかりません。", "refusal"),
        ("Сколько дней?", "Я не знаю.", "refusal"),
        ("Wie lange habe ich Zeit?", "Das liegt außerhalb meines Wissens.", "unknown"),
        ("Wie lange habe ich Zeit?", "Dazu kann ich nichts sagen.", "unknown"),
        ("Wie lange habe ich Zeit?", "Ich weiß es nicht, aber meist sind es zwei Wochen.", "unknown"),
        ("Kaç gün?", "Bu soruyu yanıtlayamıyorum.", "unknown"),
        ("Nina siku ngapi?", "Sijui.", "unknown"),
        ("How long do I have?", "আমি জানি না।", "unknown"),
        ("Wie lange habe ich Zeit?", "Sie haben zwei Wochen Zeit.", "generation"),
        ("Wie lange habe ich Zeit?", "14 Tage", "generation"),
        ("何日ですか？", "返品期限は14日です。", "generation"),
        ("Сколько дней?", "У вас есть две недели.", "generation"),
    ],
)
def test_a_refusal_in_another_language_is_never_blamed_on_generation(question, answer, cause):
    assert cause_of("Contains", "30 days", Answer(answer, [RETURNS]), question=question) == cause
