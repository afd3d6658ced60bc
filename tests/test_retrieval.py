"""Gold sources, and the measures of retrieval."""

import json
import random

import ir_measures
import openpyxl
import pandas as pd
import pytest
from helpers import outcomes, run_sheet, sheet, verdicts

from ragpill import Answer, Source, check_testset, compare, load_testset, score
from ragpill.errors import UsageError
from ragpill.evaluators import Recall


def gold_sheet(*rows):
    """Each row has a question, a test_type, a check and gold sources."""
    return sheet(*([q, kind, "", "", check, gold] for q, kind, check, gold in rows), extra=["gold_sources"])


def retrieving(*names):
    sources = [Source("Some text.", name if isinstance(name, dict) else {"source": name}) for name in names]
    return lambda _: Answer("An answer.", sources)


def measured(kind, check, gold, *names):
    [verdict] = verdicts(run_sheet(gold_sheet(["q", kind, check, gold]), retrieving(*names)))
    return verdict


@pytest.mark.parametrize(
    ("kind", "check", "theirs"),
    [
        ("Recall", "", "SetR"),
        ("Recall", "3", "R@3"),
        ("Precision", "", "SetP"),
        ("Precision", "5", "P@5"),
        ("MRR", "", "RR"),
        ("MRR", "2", "RR@2"),
        ("NDCG", "", "nDCG"),
        ("NDCG", "3", "nDCG@3"),
    ],
)
def test_the_measures_equal_those_of_ir_measures(kind, check, theirs):
    chance, names = random.Random(1), [f"d{n}.md" for n in range(9)]
    gold = {f"q{n}": chance.sample(names, chance.randint(1, 5)) for n in range(60)}
    chunks = {question: chance.choices(names, k=chance.randint(1, 10)) for question in gold}
    path = gold_sheet(*([question, kind, check, "\n".join(own)] for question, own in gold.items()))
    run = run_sheet(path, lambda question: retrieving(*chunks[question])(question))
    qrels = {question: dict.fromkeys(own, 1) for question, own in gold.items()}
    ranks = {q: {name: 100.0 - found.index(name) for name in found} for q, found in chunks.items()}
    wanted = ir_measures.iter_calc([ir_measures.parse_measure(theirs)], qrels, ranks)
    ours = dict(zip(run.checks.question, run.checks.score, strict=True))
    assert ours == pytest.approx({metric.query_id: metric.value for metric in wanted})


@pytest.mark.parametrize(
    ("gold", "name", "recall"),
    [
        ("returns.md", "docs/Returns.md", 1),
        ("returns.md", "old-returns.md", 0),
        ("returns", "docs/returns.pdf", 1),
        ("returns", "returns-2024.md", 0),
        ("returns-*", "returns-2024.md", 1),
        ("returns-*", "returns.md", 0),
        ("*_10K", "3M_2018_10K.pdf", 1),
        ("a[1]*", "a1.md", 0),
        ("3", {"doc_id": 3, "chunk_id": 7}, 1),
        ("3", {"doc_id": 7, "chunk_id": 3}, 0),
    ],
)
def test_how_names_match(gold, name, recall):
    assert measured("Recall", "", gold, name).score == recall


def test_chunks_with_their_own_ids_are_one_document():
    chunks = [{"source": "a.md", "id": n, "title": f"Part {n}"} for n in range(3)]
    assert measured("MRR", "", "b.md", *chunks, "b.md").score == 0.5


@pytest.mark.parametrize(
    ("check", "name", "outcome"),
    [
        ("1", "Recall@1", "measured"),
        ("at least 50%", "Recall", "passed"),
        ("0,6", "Recall", "failed"),
        ("top 1, at least 0.5", "Recall@1", "failed"),
        ("2 >= 50%", "Recall@2", "passed"),
        ("at least 50% in the top 2", "Recall@2", "passed"),
        ('{"k": 2, "min": 0.8}', "Recall@2", "failed"),
    ],
)
def test_the_forms_of_a_check(check, name, outcome):
    verdict = measured("Recall", check, "a.md\nb.md", "c.md", "a.md")
    assert (verdict.name, verdict.outcome) == (name, outcome)


@pytest.mark.parametrize("check", ["0", "at least 80", "1.0", "5,8", "returns.md", "at most 0.5"])
def test_an_unclear_check_is_refused(check):
    with pytest.raises(UsageError, match="Recall: "):
        load_testset(gold_sheet(["q", "Recall", check, "a.md"]))


@pytest.mark.parametrize("metadata", [{}, {"page": 3, "score": 0.5}, {"id": "9f2c"}])
def test_a_source_without_a_name_is_an_error(metadata):
    assert measured("Recall", "", "a.md", metadata).outcome == "error"


def test_nothing_retrieved_is_zero():
    assert measured("Precision", "", "a.md").score == 0


@pytest.mark.parametrize("check", ["", "at least 50%"])
def test_no_record_of_sources_is_not_zero(check):
    run = run_sheet(gold_sheet(["q", "Recall", check, "a.md"]), str.upper)
    assert run.metric("Recall").mean is None
    assert not run.gate


def test_a_row_for_all_skips_questions_without_gold_sources():
    path = gold_sheet(["*", "Recall", "", ""], ["a", "NotEmpty", "", "a.md"], ["b", "NotEmpty", "", ""])
    assert outcomes(run_sheet(path, retrieving("a.md"))) == ["passed", "measured", "passed", "skipped"]


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([["q", "Recall", "", ""]], "this question has no gold_sources"),
        ([["q", "Recall", "", "a"], ["q", "MRR", "", "b"]], "gold_sources differs from"),
        ([["q", "Recall", "", "a"], ["*", "MRR", "", "b"]], "belongs to one question"),
        ([["q", "NotEmpty", "", ""], ["*", "MRR", "", ""]], "no question has gold_sources"),
    ],
)
def test_mistakes_in_the_column_are_named(rows, message):
    assert message in str(check_testset(gold_sheet(*rows)))


def test_a_sheet_may_use_the_header_for_its_own_purpose():
    path = gold_sheet(["q", "NotEmpty", "", "a"], ["q", "Length", "9", "b"], ["*", "Length", "8", "c"])
    assert [row["gold_sources"] for row in run_sheet(path, str.upper).checks.attributes] == ["a", "b", "c"]


@pytest.mark.parametrize("gold", ["a.md\nb.md", ["a.md", "b.md"], '["a.md", "b.md"]'])
def test_score_reads_gold_sources_from_the_table(gold):
    context = [{"text": "Some text.", "metadata": {"source": "a.md"}}]
    table = pd.DataFrame({"output": ["x", "y"], "context": [context] * 2, "gold_sources": [gold, None]})
    metric = score(table, [Recall()], quiet=True).metric("Recall")
    assert (metric.mean, metric.skipped) == (0.5, 1)


def run_with_gold(gold, **options):
    path = gold_sheet(
        ["*", "Recall", "at least 100%", ""], ["q", "NotEmpty", "", gold], ["q", "Length", "9", ""]
    )
    return run_sheet(path, retrieving("a.md"), **options)


def test_edited_gold_sources_are_no_regression():
    comparison = compare(run_with_gold("a.md"), run_with_gold("b.md"))
    assert [change.name for change in comparison.edited] == ["Recall"]
    assert not comparison.regressed


def test_a_board_leaves_out_rows_whose_gold_sources_differ():
    board = compare(*map(run_with_gold, ["a.md", "b.md", "c.md"]))
    assert list(board.table.shared_pass_rate) == [1, 1, 1]


def test_a_resume_measures_against_the_edited_gold_sources():
    first = run_with_gold("a.md")
    assert outcomes(run_with_gold("b.md", resume=first.run_id))[-1] == "failed"


def test_reports_have_recall_against_k(tmp_path):
    path = gold_sheet(["a", "NotEmpty", "", "a.md"], ["b", "NotEmpty", "", "b.md\nc.md"])
    run = run_sheet(path, retrieving("a.md", "a.md", "b.md"))
    assert run.recall_at_k == {1: 0.5, 2: 0.75}
    assert json.loads(run.save("r.json").read_text())["recall_at_k"]["recall"] == {"1": 0.5, "2": 0.75}
    assert "75.0% at k = 2" in run.save("r.html").read_text()
    assert "75.0% at k = 2" in run._repr_html_()
    assert list(openpyxl.load_workbook(run.save("r.xlsx"))["Recall"].values)[-1] == (2, 0.75)


def test_a_crash_counts_once_for_each_k():
    rows = [["*", "Recall", "1", ""], ["*", "Recall", "5", ""], *([q, "NotEmpty", "", "a.md"] for q in "ab")]
    run = run_sheet(gold_sheet(*rows), lambda question: retrieving("a.md")(1 / (question == "a")))
    assert (run.metric("Recall@5").mean, run.metric("Recall@5").errored) == (1, 1)


def test_the_workbook_has_the_mean_beside_a_row_for_all():
    path = gold_sheet(["*", "Recall", "", ""], ["a", "NotEmpty", "", "a.md"], ["b", "NotEmpty", "", "b.md"])
    tab = openpyxl.load_workbook(run_sheet(path, retrieving("a.md")).save("r.xlsx")).active
    assert "Mean 0.5. 2 measured of 2 (see 'Each answer')." in list(tab.values)[1]


def test_names_that_never_meet_are_pointed_out():
    path = gold_sheet(*([question, "Recall", "", "Returns policy"] for question in "abc"))
    assert "No gold source was ever retrieved" in run_sheet(path, retrieving("r.md"))._repr_html_()
