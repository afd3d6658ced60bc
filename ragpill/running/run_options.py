"""The options of a run. The Python functions, the commands and the RAGPILL_* variables all come from here."""

from collections.abc import Callable, Collection, Mapping
from functools import cache
from os import PathLike
from typing import TYPE_CHECKING, Annotated, Any, Literal, TypedDict, cast

from ragpill.common.limits import MAX_REPEAT
from ragpill.common.options import Option, options_of, refuse_unknown

if TYPE_CHECKING:
    from ragpill.judge import JudgeSettings
    from ragpill.results.run_results import RunResults


class RunOptions(TypedDict, total=False):
    """The options of a run. Passing `None` is the same as leaving an option out."""

    task_factory: Annotated[
        Callable[[], Callable[..., Any]] | None,
        Option("In place of a task: makes a new task for each attempt.", "--task-factory", "FILE.py:FUNC"),
    ]
    answers: Annotated[
        "RunResults | str | PathLike[str] | None",
        Option("In place of a task: check the answers of this run or file.", "--answers", "FILE|RUN"),
    ]
    columns: Annotated[
        Mapping[str, str] | None,
        Option(
            "With a file of answers: its own header for a role, such as `output`.",
            "--column",
            "ROLE=HEADER",
            flag_help="With --answers FILE: its own header for a role, as in output=response.",
        ),
    ]
    body: Annotated[
        Any,
        Option(
            "What the app is given in place of the bare question, as JSON with {{question}} or {{messages}}.",
            "--body",
            "JSON",
        ),
    ]
    arguments: Annotated[
        Mapping[str, Any] | None,
        Option("Keyword arguments, or fields of the body, for every call. They are recorded as params."),
    ]
    answer_path: Annotated[
        str | None,
        Option(
            "Where the app's result has the answer, such as data.text.",
            "--answer-path",
            "PATH",
            is_setting=True,
        ),
    ]
    sources_path: Annotated[
        str | None,
        Option("Where the app's result has the sources.", "--sources-path", "PATH", is_setting=True),
    ]
    sources_from_tool: Annotated[
        str | None,
        Option(
            "Take the sources from the results of this tool.", "--sources-from-tool", "NAME", is_setting=True
        ),
    ]
    prices: Annotated[
        Mapping[str, tuple[float, float]] | None,
        Option(
            "The US dollars that a model costs for a million input and a million output tokens.",
            "--price",
            "MODEL=IN/OUT",
            is_setting=True,
        ),
    ]
    name: Annotated[str | None, Option("The run's name. Without one, it is named after the file.", "--name")]
    params: Annotated[
        Mapping[str, Any] | None,
        Option("Values to record with the run, such as the model.", "--param", "K=V"),
    ]
    tags: Annotated[
        Collection[str] | None,
        Option("Run only the checks with these tags, and the global checks of their questions.", "--tag"),
    ]
    cases: Annotated[
        Collection[str] | None,
        Option(
            "Run only the cases whose question has this text in it, or that have this id.", "--case", "TEXT"
        ),
    ]
    failed_in: Annotated[
        "RunResults | str | PathLike[str] | None",
        Option("Run only the cases that failed in this run.", "--failed-in", "RUN"),
    ]
    limit: Annotated[int | None, Option("Run only this many cases, from the top.", "--limit", "N")]
    repeat: Annotated[
        int,
        Option(
            "How often to ask each question.",
            "--repeat",
            default=1,
            is_setting=True,
            limits={"ge": 1, "le": MAX_REPEAT},
        ),
    ]
    threshold: Annotated[
        float,
        Option(
            "The share of a case's attempts that must pass.",
            "--threshold",
            "SHARE",
            default=1,
            is_setting=True,
            limits={"gt": 0, "le": 1},
        ),
    ]
    concurrency: Annotated[
        int,
        Option(
            "How many attempts run at a time. With 1, the app runs on the thread that started the run.",
            "--concurrency",
            default=16,
            is_setting=True,
            limits={"ge": 1, "le": 1000},
        ),
    ]
    timeout: Annotated[
        float,
        Option(
            "The seconds allowed for each call to the app, and for each check.",
            "--timeout",
            "SECONDS",
            default=120,
            is_setting=True,
            limits={"gt": 0, "allow_inf_nan": False},
        ),
    ]
    retries: Annotated[
        int,
        Option(
            "How often to ask again after a 408, a 429, a 5xx or a dropped connection.",
            "--retries",
            default=3,
            is_setting=True,
            limits={"ge": 0, "le": 100},
        ),
    ]
    requests_per_minute: Annotated[
        float | None,
        Option(
            "The most calls to the app in a minute.",
            "--requests-per-minute",
            is_setting=True,
            limits={"gt": 0},
        ),
    ]
    min_pass_rate: Annotated[
        float | Mapping[str | None, float] | None,
        Option(
            "Gate on the pass rate. A dict gives the minimums of tags, and under `None` the whole run's.",
            "--min-pass-rate",
            "[TAG=]SHARE",
            flag_help="Gate on the pass rate.",
        ),
    ]
    baseline: Annotated[
        "RunResults | str | PathLike[str] | None",
        Option("Gate on no case that passed in this run failing now.", "--baseline", "RUN"),
    ]
    confirm: Annotated[
        int,
        Option(
            "With a baseline: how many more tries a case gets that newly fails. With 0 it gets none.",
            "--confirm",
            "N",
            default=30,
            is_setting=True,
            limits={"ge": 0, "le": MAX_REPEAT},
        ),
    ]
    resume: Annotated[
        bool | str | None,
        Option(
            "Continue this sheet's latest unfinished run, or the run with this id.",
            "--resume",
            "[RUN]",
        ),
    ]
    allow_changed_code: Annotated[
        bool | None,
        Option(
            "Resume even though the code has changed. The run then names both versions.",
            "--allow-changed-code",
        ),
    ]
    retry_errors: Annotated[
        bool | None, Option("Do again whatever was an error in this sheet's latest run.", "--retry-errors")
    ]
    judge: Annotated[
        "JudgeSettings | None", Option("The LLM judge. Without it, the RAGPILL_JUDGE_* variables name one.")
    ]
    cache: Annotated[
        bool | None,
        Option(
            "Whether to read and store the judge's verdicts. Without it, the judge's settings decide.",
            "--no-cache",
            flag_help="Ask the judge anew, and store none of its verdicts.",
        ),
    ]
    mlflow: Annotated[
        bool,
        Option(
            "Whether to log the run to MLflow.",
            "--no-mlflow",
            default=True,
            is_setting=True,
            flag_help="Write nothing to MLflow.",
        ),
    ]
    traces: Annotated[
        Literal["all", "failed", "none"],
        Option(
            "Which attempts become MLflow traces: all, failed or none.",
            "--traces",
            default="all",
            is_setting=True,
        ),
    ]
    ray: Annotated[
        bool | str | None,
        Option("Spread the work over a local Ray cluster, or the one at this address.", "--ray", "[ADDRESS]"),
    ]
    ray_cpus: Annotated[
        float,
        Option("The CPUs that Ray reserves for each call.", default=1, is_setting=True, limits={"ge": 0}),
    ]
    ray_gpus: Annotated[
        float,
        Option("The GPUs that Ray reserves for each call.", default=0, is_setting=True, limits={"ge": 0}),
    ]
    quiet: Annotated[bool | None, Option("Print no progress and no summary.")]


def with_settings(given: Mapping[str, Any]) -> RunOptions:
    """Fills in every option, and validates the settings among them.

    A setting that is not given comes from its variable, or else from `.env`, or else from its default.
    """
    refuse_unknown(given, RunOptions)
    settings = _settings_class()
    read = settings(**{name: given.get(name) for name in settings.model_fields})
    return cast(RunOptions, {name: given.get(name) for name in options_of(RunOptions)} | vars(read))


@cache
def _settings_class() -> Any:
    # These slow imports are not at the top, because the command reads the options above before it starts
    # MLflow's process.
    from pydantic import Field, create_model

    from ragpill.settings import EnvSettings

    fields: dict[str, Any] = {
        name: (kind, Field(option.default, **option.limits))
        for name, (kind, option) in options_of(RunOptions).items()
        if option.is_setting
    }
    return create_model("RunSettings", __base__=EnvSettings, **fields)
