"""The workbench's logic, apart from HTTP and the page. Its methods take and return plain data."""

import time
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from itertools import islice
from pathlib import Path

import msgspec

from ragpill.api.bench.answers import RunAnswers, latest_run_of
from ragpill.api.bench.asking import Asking
from ragpill.api.bench.draft import Change, Draft
from ragpill.api.bench.editing import Form, Rows
from ragpill.api.bench.forms import Filled, describe_kinds
from ragpill.api.bench.grader import Grader, rows_of
from ragpill.api.bench.reviewing import Reviews, disagree
from ragpill.api.bench.sheet import Sheet
from ragpill.api.bench.views import Data, Detail, Filter, listing
from ragpill.api.bench.working import Working
from ragpill.api.runs import load_baseline, load_run
from ragpill.common.files import Locked, locking
from ragpill.common.plain import digest, shorten
from ragpill.common.redaction import keep_environment_secrets, redact
from ragpill.csv.formats.links import is_url, name_of
from ragpill.csv.sheet_options import SheetOptions
from ragpill.errors import UsageError
from ragpill.evaluators.registry import Registry
from ragpill.reports.wording import partial_notice
from ragpill.results.run_results import RunResults
from ragpill.results.stored_runs import find_run_file
from ragpill.settings import home

# A `*` row is tried on only this many questions in one request, so that typing never waits for long.
_QUESTIONS_A_STEP = 10
_MOST_PROBLEMS = 50
_DRAFT_FILE = "draft.json"


@contextmanager
def folder_of(sheet: str) -> Iterator[Path]:
    """Gives the folder for a sheet's unsaved edits, and locks it against other workbenches."""
    name = name_of(sheet) if is_url(sheet) else str(Path(sheet).expanduser().resolve())
    folder = home(create=True) / "workbench" / digest(name)
    folder.mkdir(parents=True, exist_ok=True)
    with ExitStack() as stack:
        try:
            stack.enter_context(locking(folder / "open.lock", wait=False))
        except Locked:
            raise UsageError(
                f"another workbench has {name_of(sheet)} open. Use its link, or stop it."
            ) from None
        yield folder


class Workbench:
    """An open sheet with its stored answers and unsaved edits. Call it from one thread only.

    Args:
        sheet: The sheet's path or URL.
        options: How to read the sheet.
        asking: Asks the app. Its folder also holds the unsaved edits.
        run: The run whose answers are shown. The default is the sheet's latest.
        baseline: The run whose answers are shown beside those. The default is the run's own baseline.
    """

    def __init__(
        self, sheet: str, options: SheetOptions, asking: Asking, run: str | None, baseline: str | None
    ) -> None:
        keep_environment_secrets()
        self._options, self._asking = options, asking
        self._registry = Registry(None, options.get("evaluators") or (), options.get("sandboxed") or ())
        self._draft, self._notes = Draft(asking.folder / _DRAFT_FILE), list[str]()
        self._open_copies = ExitStack()  # These stay locked for as long as the workbench runs.
        self._sheet = Sheet(sheet, options, self._registry)
        latest = None if run else latest_run_of(name_of(sheet))
        self._run = load_run(run) if run else RunResults.read(latest) if latest else None
        self._baseline = self._find_baseline(baseline)
        self._grader = Grader(self._run)
        for asked in reversed(asking.earlier_runs()):
            is_newer = not self._run or (asked.started > self._run.started and not run)
            at = 0 if is_newer else len(self._grader.sources)
            self._grader.sources.insert(at, RunAnswers(asked))
        self._carry_edits_over()

    def _find_baseline(self, given: str | None) -> RunAnswers | None:
        if given:
            return RunAnswers(load_baseline(given, self._run.start)[0] if self._run else load_run(given))
        own = self._run.start.baseline if self._run else None
        return RunAnswers(load_run(own)) if own and find_run_file(own) else None

    def _carry_edits_over(self) -> None:
        """Finds the edited rows again if the file has changed, and notes those that cannot be found."""
        sheet = self._sheet
        if self._draft.steps and self._draft.edition != sheet.edition:
            rows = {key: redact(sheet.cells(key)) for key in sheet.row_keys()}
            for change in self._draft.move_to(sheet.edition, rows, sheet.ends):
                question = shorten((change.before or {}).get("question", ""), 60)
                self._notes.append(
                    f"A check of “{question}” that you deleted was changed in the file, so it stays."
                    if change.is_deleted
                    else f"A check of “{question}” that you edited was changed or deleted in the file. "
                    "Your version is now a new row. Delete the one that you do not want."
                )
        self._load()

    def _load(self) -> None:
        self._working = Working(Rows(self._sheet, self._draft.changes, self._registry), self._grader)
        self._grader.complete(self._working.questions.values())
        self._find_reviews()

    def _find_reviews(self) -> None:
        sources = self._grader.sources
        self._reviews = Reviews(
            self._working.questions.values(), self._run or (sources[0].run if sources else None)
        )

    def _add_step(self, step: list[Change]) -> None:
        self._sheet.refuse_unless_savable(self._draft.changes_after(step).values())
        self._set_steps([*self._draft.steps, step])

    def _set_steps(self, steps: list[list[Change]]) -> None:
        self._draft.keep(self._sheet.edition, steps)
        self._load()

    def kinds(self) -> Data:
        """The kinds of check that the page offers, with the fields of their forms."""
        return {"kinds": describe_kinds(self._registry)}

    def overview(self) -> Data:
        """What the top of the page shows: the counts, the notices and the sheet's problems."""
        working, run, sheet = self._working, self._run, self._sheet
        questions = working.questions.values()
        given = [pair for question in questions for pair in self._reviews.given(question)]
        notices = [*self._notes, *filter(None, [run and partial_notice(run)])]
        if not run:
            notices.append("This sheet has not been run here yet, so there are no answers to read.")
        if run and self._grader.lacks_the_runs_judge:
            notices.append("The run had an AI judge, and none is set up here. New checks cannot use it.")
        problems = [{"text": str(problem), "form": None} for problem in sheet.file_problems]
        for problem in working.problems[:_MOST_PROBLEMS]:
            key = sheet.row_of(problem)
            form = msgspec.to_builtins(working.rows.form(key)) if key and working.rows.cells(key) else None
            problems.append({"text": str(problem), "form": form})
        when = time.strftime("%d %b %Y, %H:%M", time.localtime(run.started)) if run else ""
        return {
            "sheet": name_of(sheet.path) if is_url(sheet.path) else Path(sheet.path).name,
            "run": run and {"id": run.run_id, "name": run.name, "when": when},
            "outcomes": dict(Counter(question.outcome for question in questions)),
            "tags": sorted({tag for q in questions for check in q.case.checks for tag in check.tags}),
            "reviewed": len(given),
            "disagreements": sum(disagree(*pair) for pair in given),
            "unsaved": len(working.rows.changes),
            "can_undo": bool(self._draft.steps),
            "can_ask": self._asking.task is not None,
            "has_changed_on_disk": sheet.has_changed_on_disk,
            "notices": notices,
            "problems": problems[:_MOST_PROBLEMS],
        }

    def questions(self, wanted: Filter) -> Data:
        """One page of the list of questions that meet the `wanted` filter."""
        return listing(self._working.questions.values(), wanted, self._reviews)

    def question(self, case_id: str) -> Data:
        """One question with its checks, answers and verdicts."""
        return self._detail(self._working, case_id)

    def _detail(self, working: Working, case_id: str) -> Data:
        question = working.question(case_id)
        assert working.plan
        return Detail(question, working.plan, working.rows, self._reviews).data(self._baseline)

    def review(self, case_id: str, result: str, passes: bool | None, comment: str) -> Data:
        """Stores the expert's verdict and comment on a result. `passes=None` gives no verdict."""
        self._reviews.add(self._working.question(case_id), result, passes, comment)
        return self.question(case_id)

    def _step(self, form: Form, case_id: str | None) -> list[Change]:
        """The changes to rows that keeping this form would make."""
        siblings = self._working.keys_of(self._working.question(case_id).case.case_id) if case_id else []
        # A new row never reuses the number of a deleted new row, because undo may bring that one back.
        last = max((change.row for step in self._draft.steps for change in step), default=0)
        return self._working.rows.changed_by(form, siblings, last)

    def _tried(self, step: list[Change], case_id: str | None) -> Working:
        """Loads only the question that a step affects, as it would be after the step."""
        working = self._working
        if case_id:
            return working.trying(step, [working.question(case_id)])
        asked = (working.rows.cells(step[0].key) | step[0].cells)["question"]
        return working.trying(step, [q for q in working.questions.values() if q.case.question == asked])

    def preview(self, form: Form, case_id: str | None, ask_judge: bool = False) -> Data:
        """The open question as it would be if this form were kept, or the problems that the form has."""
        step = self._step(form, case_id)
        tried, key = self._tried(step, case_id), step[0].key
        problems = tried.messages_on(key, self._working)
        warnings = [w.message for w in tried.warnings if self._sheet.row_of(w) == key]
        if problems or case_id not in tried.questions or not tried.plan:
            return {"problems": problems, "warnings": warnings, "question": None}
        question = tried.questions[case_id]
        self._grader.complete([question], ask_judge=ask_judge)
        ids = (check.check_id for check in question.case.checks if key in rows_of(tried.plan, check))
        detail = self._detail(tried, case_id)
        found = {"question": detail, "check": next(ids, None), "cell": tried.rows.cells(key).get("check", "")}
        return {"problems": [], "warnings": warnings} | found

    def effect(self, form: Form, case_id: str | None, start: int) -> Data:
        """Counts what a `*` row would do to the answers of a few questions, beginning at `start`.

        `next` in the result is the `start` for the following call, or `None` after the last question.
        """
        end, questions = start + _QUESTIONS_A_STEP, self._working.questions.values()
        counts = self._working.effect_of(self._step(form, case_id), list(islice(questions, start, end)))
        return {"counts": counts, "next": end if end < len(questions) else None}

    def keep(self, form: Form, case_id: str | None) -> Data:
        """Adds the form's row to the unsaved edits, unless the sheet could not be loaded with it."""
        step = self._step(form, case_id)
        if problems := self._tried(step, case_id).messages_on(step[0].key, self._working):
            raise UsageError(" ".join(problems))
        self._add_step(step)
        return {"case_id": case_id or self._working.case_with(step[0].key)}

    def delete(self, row: str, case_id: str | None) -> Data:
        """Adds the deletion of a row to the unsaved edits."""
        rows = self._working.rows
        self._add_step(rows.deleting(rows.key(row), self._working.keys_of(case_id)))
        return {}

    def undo(self) -> Data:
        self._set_steps(self._draft.steps[:-1])
        return {}

    def add_question(self, text: str) -> Data:
        """Adds a question. It needs at least one row, so it starts with a check that there is an answer."""
        for question in self._working.questions.values():
            if question.case.label() == text.strip() and not question.earlier:
                return {"case_id": question.case.case_id}
        return self.keep(Form(Filled("NotEmpty"), question=text), None)

    def ask(self, case_id: str) -> Data:
        """Asks the app this question, and shows the new answer from then on."""
        self._grader.sources.insert(0, RunAnswers(self._asking.ask(self._working.question(case_id))))
        self._load()
        return {}

    def ask_judge(self, case_id: str) -> Data:
        """Asks the judge about those of the question's checks that are waiting for it."""
        self._grader.complete([self._working.question(case_id)], ask_judge=True)
        self._find_reviews()
        return {}

    def save(self) -> Data:
        """Writes the unsaved edits into the sheet, or into a copy if the file cannot take them."""
        # Edits that were carried over to a changed file may no longer fit it.
        if (
            problems := self._sheet.with_changes(self._draft.changes).problems
        ) and not self._sheet.loaded.problems:
            raise UsageError(
                f"With these edits the sheet could not be run. Mend or undo this first: {problems[0]}"
            )
        saved = self._sheet.save(self._draft.changes.values())
        self._draft.keep(self._sheet.edition, [])
        self._notes = [f"{saved.why_a_copy} You are now working on that copy."] if saved.why_a_copy else []
        if saved.why_a_copy:
            self._move_to_copy(saved.path)
        self._sheet = Sheet(str(saved.path), self._options, self._registry)
        self._load()
        before = f" The version before is kept as {saved.backup}." if saved.backup else ""
        return {"message": f"Saved to {saved.path.name}.{before}"}

    def _move_to_copy(self, copy: Path) -> None:
        """Keeps later edits in the copy's own folder, or the next start would apply them to the original."""
        self._asking.folder = self._open_copies.enter_context(folder_of(str(copy)))
        self._draft = Draft(self._asking.folder / _DRAFT_FILE)
        self._draft.keep("", [])  # The folder may still have edits of a deleted file of the same name.

    def reload(self) -> Data:
        """Reads the file again, and keeps the unsaved edits."""
        self._sheet, self._notes = Sheet(self._sheet.path, self._options, self._registry), []
        self._carry_edits_over()
        return {}
