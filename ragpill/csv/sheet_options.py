"""The options for reading a sheet, for the Python functions and the commands alike."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any, Literal, TypedDict

from ragpill.common.options import Option

BlankQuestion = Literal["global", "above"] | None


class SheetOptions(TypedDict, total=False):
    evaluators: Annotated[
        Sequence[Any] | None,
        Option(
            "Your own evaluators, or the files or modules that define them.",
            "--evaluators",
            "FILE|MODULE",
            flag_help="Register the evaluators in a .py, .ts or .js file, a module, or a Wasm plugin.",
        ),
    ]
    sandboxed: Annotated[
        Sequence[str | Path] | None,
        Option(
            "Python files with a perform_eval, to run with no network and none of your files.",
            "--sandboxed",
            "FILE.py",
            flag_help="Register its perform_eval, to run with no network and none of your files.",
        ),
    ]
    sheet: Annotated[str | None, Option("Read only this tab.", "--sheet", "TAB")]
    encoding: Annotated[str | None, Option("A text file's encoding, if it is misread.", "--encoding")]
    blank_question: Annotated[
        BlankQuestion, Option("What an empty Question means: global or above.", "--blank-question")
    ]
    skip_unknown_evaluators: Annotated[
        bool, Option("Leave out rows of an unknown test_type.", "--skip-unknown-evaluators")
    ]
    question_column: Annotated[
        str, Option("The header of the column with the questions.", default="Question")
    ]
    test_type_column: Annotated[
        str, Option("The header of the column with each check's kind.", default="test_type")
    ]
    expected_column: Annotated[
        str, Option("The header of the column with true or false.", default="expected")
    ]
    tags_column: Annotated[str, Option("The header of the column with the tags.", default="tags")]
    check_column: Annotated[str, Option("The header of the column with what to look for.", default="check")]
