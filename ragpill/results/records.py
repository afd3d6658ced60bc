"""The records of a run file, one JSON object a line. docs/reference/stored-files.md describes the format."""

from collections.abc import Mapping
from typing import Any, Literal

from msgspec import Struct

from ragpill.common.plain import shorten, to_text
from ragpill.results.answers import Evidence, Usage
from ragpill.results.documents import without_documents
from ragpill.results.reasoning import split_reasoning

FORMAT_VERSION = 2

Outcome = Literal["passed", "failed", "error", "skipped", "measured"]
OUTCOMES: tuple[Outcome, ...] = ("passed", "failed", "error", "skipped", "measured")

Cause = Literal["retrieval", "generation", "refusal", "unknown"]
CAUSES: tuple[Cause, ...] = ("retrieval", "generation", "refusal", "unknown")

# The `details` of a check that failed or was skipped for lack of a record.
NO_EVIDENCE = {"evidence": "none"}


def is_gold_header(header: object) -> bool:
    return str(header).casefold().replace(" ", "").replace("_", "").replace("-", "") == "goldsources"


def with_inputs(question: str, keywords: Mapping[str, Any] | None, width: int | None = None) -> str:
    """A question followed by its other inputs, such as `Can I refund this? [role=agent]`.

    If it must fit a `width`, the inputs get up to half of it, and the question is cut to the rest.
    """
    listed = ", ".join(f"{name}={to_text(value)}" for name, value in keywords.items()) if keywords else ""
    if width:
        listed = shorten(listed, width // 2)
        question = shorten(question, width - (len(listed) + 3 if listed else 0))
    return f"{question} [{listed}]" if listed else question


class _Part(Struct, omit_defaults=True, gc=False):
    pass


class _Record(_Part, tag_field="record"):
    pass


class Choice(_Part):
    """The filters that chose a run's cases. A case must pass every filter that is set."""

    texts: tuple[str, ...] = ()  # the case's question contains one of these, or its id is one of them
    failed_in: str | None = None  # the id of a run in which the case failed
    limit: int | None = None  # only this many of the matching cases are taken, from the top


class Start(_Record, tag="start"):
    """Opens a run, and opens it again on each resume. The tables and cases after it replace earlier ones."""

    format: int
    run_id: str
    name: str
    time: float
    ragpill_version: str
    task: str
    cases: int  # how many `PlannedCase` records follow
    attempts: int
    params: dict[str, Any] = {}
    sheets: tuple[str, ...] = ()
    sheet_digest: str = ""
    repeat: int = 1
    threshold: float = 1
    only_tags: tuple[str, ...] = ()
    # For a scored table, this has each header, with its role if it has one.
    input_columns: dict[str, str] = {}
    git_commit: str | None = None
    judge_model: str | None = None
    traces: Literal["all", "failed", "none"] = "all"
    only_some_cases: bool = False  # true if cases were left out, as by `pytest -k`
    chosen_by: Choice | None = None
    sweep: str | None = None  # an id that the variants of one sweep share
    sweep_name: str | None = None
    baseline: str | None = None  # the id of the run that the gate compares this one with
    confirm: int = 0  # how many tries that gate gives a case that newly fails
    code: str | None = None  # the commit, and after a `+` a digest of any uncommitted changes
    # A digest of each of the app's modules, by path. Git may not track those files.
    source_digests: dict[str, str] = {}
    earlier_code: tuple[str, ...] = ()  # other versions of the code that answered before a resume
    finds_causes: bool = False  # false if the run was begun by a release that did not look for causes


class Table(_Record, tag="table"):
    """One tab of a sheet, as its author typed it."""

    path: str  # empty for a DataFrame
    tab: str  # empty for a text file
    header: list[str]
    rows: dict[int, list[str]]  # by the row number that the author sees
    columns: dict[str, int] = {}  # where each standard column is: "question", "test_type", ...


class Check(_Part):
    """A check as it applies to one case: `expected`, tags and attributes are merged with the case's."""

    check_id: str
    test_type: str
    check: str
    expected: bool
    row: int | None = None
    table: int = 0  # an index into the run's tables, where there is a row
    tags: tuple[str, ...] = ()
    attributes: dict[str, Any] | None = None
    weight: float = 1
    is_global: bool = False
    version: str | None = None
    reads_reference: bool = False
    member_rows: tuple[tuple[int, int], ...] = ()  # table and row of each alternative of an `any_of`
    reads_gold_sources: bool = False


class PlannedCase(_Record, tag="case"):
    case_id: str
    question: str
    checks: list[Check]
    inputs: Any = None  # the `Case`'s inputs, if they are not plain text
    reference: Any = None
    tags: tuple[str, ...] = ()
    attributes: dict[str, Any] | None = None
    repeat: int = 1
    threshold: float = 1
    conversation_id: str | None = None
    earlier_turns: str = ""  # a digest of the conversation's questions before this one
    name: str | None = None  # the `Case`'s name, if it differs from the question
    metadata: Any = None  # the `Case`'s metadata, if it is not a `TestCaseMetadata`
    keywords: dict[str, Any] | None = None  # the inputs besides the question, as the sheet has them
    has_twin: bool = False  # another case asks just the same, so only its `case_id` tells it apart
    gold_sources: tuple[str, ...] = ()

    def label(self, width: int | None = None) -> str:
        """The question, with whatever tells it from the same question in another case."""
        twin = {"case_id": self.case_id} if self.has_twin else {}
        return with_inputs(self.question, (self.keywords or {}) | twin, width)

    @property
    def input(self) -> Any:
        """The task's first argument, as plain data."""
        is_named = self.keywords is not None and isinstance(self.inputs, dict)
        return self.question if self.inputs is None else self.inputs["question"] if is_named else self.inputs

    @property
    def asked(self) -> tuple[str, dict[str, Any] | None, str]:
        """What the app is asked. A stored answer is valid for the case only while this stays the same."""
        return self.question, self.keywords or None, self.earlier_turns


class Span(_Part):
    """One of the app's spans. One without `parent_id` hangs directly under the attempt."""

    span_id: str
    name: str
    start_ns: int
    end_ns: int
    parent_id: str | None = None
    span_type: str = "UNKNOWN"  # as MLflow names them
    inputs: Any = None
    outputs: Any = None
    attributes: dict[str, Any] = {}
    events: list[dict[str, Any]] = []
    error: str | None = None


class Spans(_Record, tag="spans"):
    """The app's spans for the `Reply` that follows. They are kept apart, since most readers skip them."""

    case_id: str
    attempt: int
    spans: list[Span]


class Reply(_Record, tag="reply"):
    """What the app gave for one attempt, stored before it is checked. A later one replaces it."""

    case_id: str
    attempt: int
    time: float
    duration: float | None  # seconds; unknown for answers that were recorded elsewhere
    output: Any = None
    output_type: str | None = None  # the name of the output's class, if it was not plain JSON data
    error: str | None = None
    evidence: Evidence | None = None
    attributes: dict[str, Any] | None = None  # from pydantic-evals' `set_eval_attribute`
    metrics: dict[str, float | None] | None = None  # from `increment_eval_metric`; NaN is stored as null
    returned_in: Literal["Answer", "dict", "object"] | None = None  # what the task had put around the output
    is_masked: bool = False  # a key was masked in it, so it is no longer what the checks saw
    cut_off: bool = False  # the model reached its token limit part-way
    held_up: float = 0  # seconds of `duration` in which other code blocked the event loop
    first_token: float | None = None  # seconds until a stream gave its first text
    thoughts: str | None = None  # reasoning that the model gave apart from the output
    # The names of the output's class and its bases. They are set only if storing the output changed it.
    output_classes: tuple[str, ...] = ()

    @property
    def answer(self) -> Any:
        """The output without the reasoning that a model put before it."""
        return split_reasoning(self.output)[0]

    @property
    def reasoning(self) -> str | None:
        return self.thoughts or split_reasoning(self.output)[1]

    @property
    def shown_answer(self) -> str:
        return ("[cut off] " if self.cut_off else "") + to_text(without_documents(self.answer)[0])


class Verdict(_Part):
    outcome: Outcome
    value: bool | int | float | str | None  # whether it passed, or what was measured
    reason: str
    name: str = ""  # tells apart the results of a check that gives several
    score: float | None = None
    higher_is_better: bool = True
    details: Any = None
    check_id: str = ""
    cause: Cause | None = None  # set only for a failed check that wanted something in the answer
    cause_reason: str = ""

    @property
    def has_known_cause(self) -> bool:
        return self.cause not in (None, "unknown")

    @property
    def lacks_record(self) -> bool:
        """Whether the check had nothing to look at, as when the app recorded no sources."""
        return bool(self.details == NO_EVIDENCE)


class Grading(_Record, tag="grading"):
    """The verdicts on the latest `Reply` of one attempt. A later one replaces it.

    The verdicts of column evaluators are missing until all answers are in.
    """

    case_id: str
    attempt: int
    verdicts: list[Verdict]
    judge_usage: Usage | None = None


class Try(_Record, tag="try"):
    """An answer that a gate asked for again, to tell a regression from noise. No pass rate counts it.

    A try has one such record for each of the case's attempts, but it ends early once its outcome is certain.
    """

    number: int
    reply: Reply
    verdicts: list[Verdict]  # empty for a turn that is asked only as part of its conversation
    judge_usage: Usage | None = None


class Gating(_Record, tag="gating"):
    """The gate's decision. The run passed the gate if there are no objections."""

    objections: list[str]
    regressed: list[str] = []  # the ids of the cases that fail the gate on the baseline
    unstable: list[str] = []  # the ids of cases that newly failed, but passed when asked again
    is_default: bool = False  # true if no gate was given, in which case any failed case is an objection


class Analyses(_Record, tag="analyses"):
    """What the dataset's report evaluators made of the whole run, in pydantic-evals' JSON forms."""

    found: list[dict[str, Any]]
    failures: list[tuple[str, str]] = []  # the name and the error of each evaluator that broke


class End(_Record, tag="end"):
    """Closes a run. A run file whose last record is anything else was cut off, or is still being written."""

    status: Literal["finished", "interrupted", "stopped"]
    time: float
    summary: dict[str, Any]
    reason: str | None = None
    held_baseline: bool = False  # whether it passed the gate on `Start.baseline`


RunRecord = Start | Table | PlannedCase | Spans | Reply | Grading | Try | Gating | Analyses | End

# If the app fails on a case that has no checks, the error is recorded under this stand-in check.
APP_CHECK = Check(check_id="app", test_type="App", check="answers without an error", expected=True)
