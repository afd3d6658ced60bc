"""The contract of `ragpill.base`, under ragpill's runner and under plain pydantic-evals."""

import asyncio
import subprocess
import sys
from copy import deepcopy
from dataclasses import dataclass, field

import pytest
from helpers import ROOT, outcomes, sheet, verdicts
from pydantic_evals import Case, Dataset, increment_eval_metric, set_eval_attribute
from pydantic_evals.evaluators import Contains, EqualsExpected, EvaluationReason
from pydantic_settings import BaseSettings

from ragpill import Answer, SkipCheck, evaluate_sync, load_testset
from ragpill.base import BaseEvaluator, EvaluatorMetadata, TestCaseMetadata, merge_metadata
from ragpill.evaluators import RegexInOutputEvaluator as Regex


@pytest.fixture(params=["ragpill", "pydantic-evals"])
def values(request):
    """Each case's verdicts, as value and reason, from either runner."""

    def run(dataset, task):
        if request.param == "pydantic-evals":
            report = dataset.evaluate_sync(task, progress=False)
            return [[(a.value, a.reason) for a in case.assertions.values()] for case in report.cases]
        ours = evaluate_sync(dataset, task, quiet=True)
        by_case = ([result.verdict for result in ours.results([case])] for case in ours.planned.values())
        return [[(v.value, v.reason) for v in found if v.outcome != "skipped"] for found in by_case]

    return run


def one_case(*evaluators, metadata=None, for_all=()):
    return Dataset(
        name="d", cases=[Case(inputs="q", metadata=metadata, evaluators=evaluators)], evaluators=for_all
    )


@pytest.mark.parametrize(
    ("of_case", "of_evaluator", "as_own", "as_global"),
    [
        (None, None, True, True),
        (False, None, False, False),
        (None, False, False, False),
        (False, True, True, False),
        (True, False, False, True),
    ],
)
def test_merge_metadata(of_case, of_evaluator, as_own, as_global):
    case = TestCaseMetadata(expected=of_case, tags={"a"}, attributes={"k": "case", "c": 1})
    for is_global, expected in ((False, as_own), (True, as_global)):
        own = EvaluatorMetadata(
            expected=of_evaluator, tags={"b"}, attributes={"k": "own"}, is_global=is_global
        )
        before = deepcopy((case, own))
        merged = merge_metadata(case, own)
        assert (merged.expected, merged.tags) == (expected, {"a", "b"})
        assert merged.attributes == {"k": "case" if is_global else "own", "c": 1}
        assert (case, own) == before


def test_own_evaluators_inherit_or_override_and_the_case_wins_over_global_ones(values):
    dataset = one_case(
        Regex(pattern="1"), Regex(pattern="3", expected=True), metadata=TestCaseMetadata(expected=False)
    )
    dataset.evaluators.append(Regex(pattern="2", expected=True))
    assert values(dataset, lambda _: "1 2 3") == [
        [
            (False, "found '1', which should be absent"),
            (True, "found '3'"),
            (False, "found '2', which should be absent"),
        ]
    ]


class Shared(BaseSettings):
    word: str = "hello"


class Undecorated(BaseEvaluator):
    pattern: str
    settings: Shared

    async def run(self, ctx):
        return EvaluationReason(self.pattern in ctx.output and self.settings.word in ctx.output, "looked")


@dataclass
class Decorated(Undecorated):
    more: list[str] = field(default_factory=list)


@pytest.mark.parametrize("kind", [Undecorated, Decorated])
def test_fields_are_declared_with_or_without_dataclass(kind, values):
    evaluator = kind(expected=True, tags={"t"}, attributes={"a": 1}, pattern="x", settings=Shared())
    assert values(one_case(evaluator), lambda _: "hello x") == [[(True, "looked")]]
    assert kind.from_csv_line(None, set(), '{"pattern": "y"}', a="1").pattern == "y"


def test_an_annotation_that_cannot_be_resolved_stops_nothing(values):
    class Local(Undecorated):
        client: "OnlyForTypeCheckers" = None  # noqa: F821

    assert values(one_case(Local(pattern="x", settings=Shared())), lambda _: "hello x") == [
        [(True, "looked")]
    ]


def test_type_checkers_see_the_fields(write):
    program = write(
        "typed.py",
        "from ragpill.base import BaseEvaluator\n"
        "class Mine(BaseEvaluator):\n    pattern: str\n"
        "Mine(expected=True, tags={'a'}, attributes={}, pattern='x')\n"
        "Mine(pattern=3)\n",
    )
    checked = subprocess.run(
        [sys.executable, "-m", "mypy", program], cwd=ROOT, capture_output=True, text=True
    )
    [error] = [line for line in checked.stdout.splitlines() if ": error:" in line]
    assert "typed.py:5" in error and '"pattern"' in error


class Raises(BaseEvaluator):
    error: BaseException

    async def run(self, ctx):
        raise self.error


@pytest.mark.parametrize("expected", [True, False])
@pytest.mark.parametrize("error", [ValueError("boom"), SystemExit("boom")])
def test_an_exception_is_never_a_pass_and_the_run_goes_on(values, expected, error):
    [[(value, reason), other]] = values(
        one_case(Raises(error=error, expected=expected), Regex(pattern="a")), str.lower
    )
    assert value is False and "boom" in reason
    assert other == (False, "did not find 'a'")


def test_a_skip_is_no_verdict(values):
    assert values(one_case(Raises(error=SkipCheck())), str.lower) == [[]]


def test_a_global_evaluator_carries_nothing_between_cases(values):
    class Echo(BaseEvaluator):
        async def run(self, ctx):
            await asyncio.sleep(0.001)
            return EvaluationReason(True, merge_metadata(ctx.metadata, self.metadata).attributes["n"])

    shared = Echo(attributes={"n": "own"})
    metadata = [TestCaseMetadata(expected=n % 2 == 0, attributes={"n": f"<{n}>"}) for n in range(60)]
    dataset = Dataset(
        name="d", cases=[Case(inputs=str(n), metadata=m) for n, m in enumerate(metadata)], evaluators=[shared]
    )
    for n, [(value, reason)] in enumerate(values(dataset, str.lower)):
        assert value is (n % 2 == 0) and reason.startswith(f"<{n}>")
    assert (shared.expected, shared.attributes) == (None, {"n": "own"})


@pytest.mark.parametrize("answer", [Answer("yes", sources=["doc"]), {"answer": "yes", "sources": ["doc"]}])
def test_both_runners_agree_on_a_sheet(values, answer):
    path = sheet(
        ["q", "RegexInOutput", "", "", "^yes$"],
        ["q", "RegexInSources", "false", "", "doc"],
        ["q", "Contains", "", "", "no", "g"],
        ["q", "Contains", "", "", "yes", "g"],
        extra=["any_of"],
    )
    assert [value for value, _ in values(load_testset(path), lambda _: answer)[0]] == [True, False, True]


def test_a_hand_built_dataset_with_stock_evaluators():
    def task(question):
        set_eval_attribute("route", "fast")
        increment_eval_metric("hops", 2)
        return question.upper()

    def saw_the_task(ctx):
        return ctx.attributes == {"route": "fast"} and ctx.metrics == {"hops": 2}

    cases = [
        Case(inputs="a", expected_output="A"),
        Case(inputs="a", metadata={"any": 1}, evaluators=[Contains("b")]),
    ]
    run = evaluate_sync(
        Dataset(name="d", cases=cases, evaluators=[EqualsExpected(), saw_the_task]), task, quiet=True
    )
    assert outcomes(run) == ["passed", "passed", "failed", "skipped", "passed"]
    assert len(run.cases) == 2


def test_mistakes_in_a_class_say_what_to_write():
    class Forgot(BaseEvaluator):
        pass

    class Bare(BaseEvaluator):
        async def run(self, ctx):
            return True

    with pytest.raises(ValueError, match=r"Forgot has no run method\. Write: async def run"):
        evaluate_sync(one_case(Forgot()), str.lower)
    [verdict] = verdicts(evaluate_sync(one_case(Bare(expected=False)), str.lower))
    assert verdict.outcome == "error" and "return EvaluationReason(" in verdict.reason
