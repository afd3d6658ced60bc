"""Threads and tasks that outlive an attempt: no question may get another's evidence."""

import asyncio
import threading
from concurrent.futures import Future, ThreadPoolExecutor
from contextvars import copy_context
from queue import Queue

import mlflow
import pytest
from helpers import outcomes, run_sheet, sheet, traces_of, verdicts

QUESTIONS = ["q0", "q1", "q2"]
EACH_ITS_OWN = {question: [f"doc {question}"] for question in QUESTIONS}
ALL_UNKNOWN = dict.fromkeys(QUESTIONS)

pytestmark = pytest.mark.filterwarnings("ignore:Some spans were made")


@mlflow.trace(span_type="RETRIEVER")
def retrieve(question):
    return [f"doc {question}"]


def sources_by_question(task, **options):
    run = run_sheet(sheet(*([question, "NotEmpty"] for question in QUESTIONS)), task, **options)
    evidence = {result.case.question: result.reply.evidence for result in run.results()}
    return {
        question: found and found.recorded_sources and [source.text for source in found.recorded_sources]
        for question, found in evidence.items()
    }


class Worker:
    """One thread that does everyone's jobs. `start` starts it when the first job comes."""

    def __init__(self, start):
        self.start, self.jobs, self.lock = start, Queue(), threading.Lock()

    def serve(self):
        for result, function, arguments in iter(self.jobs.get, None):
            result.set_result(function(*arguments))

    def do(self, function, *arguments):
        with self.lock:
            if self.start:
                self.start(self.serve)
                self.start = None
        self.jobs.put((result := Future(), function, arguments))
        return result.result(60)


def as_a_thread(serve):
    threading.Thread(target=serve, daemon=True).start()


def as_a_thread_with_the_context(serve):
    threading.Thread(target=copy_context().run, args=(serve,), daemon=True).start()


def as_a_pool_job(serve):
    ThreadPoolExecutor(1).submit(serve)


@pytest.fixture(params=[as_a_thread, as_a_thread_with_the_context, as_a_pool_job])
def worker(request):
    worker = Worker(request.param)
    yield worker
    worker.jobs.put(None)


def all_at_once(work):
    """A task whose attempts are all open for as long as any of them works."""
    everyone = threading.Barrier(len(QUESTIONS), timeout=60)

    def task(question):
        everyone.wait()
        work(question)
        everyone.wait()
        return "ok"

    return task


def test_a_worker_started_on_first_use_gives_nobody_its_sources(worker):
    assert sources_by_question(all_at_once(lambda q: worker.do(retrieve, q))) == ALL_UNKNOWN


def test_a_worker_that_runs_each_job_in_its_callers_context_is_followed(worker):
    task = all_at_once(lambda q: worker.do(copy_context().run, retrieve, q))
    found = sources_by_question(task)
    assert found == EACH_ITS_OWN


def test_a_worker_is_followed_when_attempts_run_one_at_a_time(worker):
    assert sources_by_question(lambda q: str(worker.do(retrieve, q)), concurrency=1) == EACH_ITS_OWN


@pytest.mark.parametrize("in_a_subtask", [False, True])
def test_an_asyncio_worker_started_on_first_use_gives_nobody_its_sources(in_a_subtask):
    jobs, everyone, workers = asyncio.Queue(), asyncio.Barrier(len(QUESTIONS)), []

    async def do(question, result):
        result.set_result(retrieve(question))

    async def serve():
        while True:
            job = do(*await jobs.get())
            await (asyncio.create_task(job) if in_a_subtask else job)

    async def task(question):
        if not workers:
            workers.append(asyncio.create_task(serve()))
        jobs.put_nowait((question, result := asyncio.get_running_loop().create_future()))
        await result
        await everyone.wait()
        return "ok"

    found = sources_by_question(task)
    workers[0].cancel()
    assert found == ALL_UNKNOWN


def test_tasks_that_end_with_their_attempt_are_followed():
    everyone = asyncio.Barrier(len(QUESTIONS))

    async def search(question, has_searched):
        retrieve(question)
        has_searched.set()
        await asyncio.Event().wait()

    async def task(question):
        helper = asyncio.create_task(search(question, has_searched := asyncio.Event()))
        await has_searched.wait()
        await everyone.wait()
        helper.cancel()
        return "ok"

    assert sources_by_question(task) == EACH_ITS_OWN


def test_an_attempts_own_sources_do_not_pass_for_all_when_a_worker_also_retrieved(with_mlflow):
    worker = Worker(None)
    as_a_thread(worker.serve)
    task = all_at_once(lambda q: (retrieve(q), worker.do(retrieve, "secret")))
    run = run_sheet(sheet(*([q, "RegexInSources", "false", "", "secret"] for q in QUESTIONS)), task)
    worker.jobs.put(None)
    assert outcomes(run) == ["error"] * 3
    assert "outlives an attempt" in verdicts(run)[0].reason
    assert "spans of a shared worker" in [span.name for span in traces_of(run)[0].data.spans]


def late_task(hand_over, waits=True):
    """The first question's retrieval happens only once the second question is being answered."""
    second_has_begun, late_work_is_done = threading.Event(), threading.Event()

    def late():
        second_has_begun.wait(60)
        retrieve("q0")
        late_work_is_done.set()

    async def task(question):
        if question == "q0":
            hand_over(late)
            if waits:
                await asyncio.Event().wait()
        else:
            second_has_begun.set()
            late_work_is_done.wait(60)
            retrieve(question)
        return "ok"

    return task


@pytest.mark.parametrize("times_out", [True, False])
@pytest.mark.parametrize("hand_over", [as_a_thread, as_a_pool_job])
def test_work_that_an_attempt_left_behind_is_not_the_next_ones(hand_over, times_out):
    found = sources_by_question(late_task(hand_over, times_out), concurrency=1, timeout=2)
    assert found["q1"] in (["doc q1"], None)
    assert found["q2"] == ["doc q2"]


def test_a_shared_workers_late_span_is_not_the_next_attempts():
    worker = Worker(None)
    as_a_thread(worker.serve)
    task = late_task(lambda late: worker.jobs.put((Future(), late, ())))
    found = sources_by_question(task, concurrency=1, timeout=2)
    worker.jobs.put(None)
    assert found["q1"] is None
    assert found["q2"] == ["doc q2"]
