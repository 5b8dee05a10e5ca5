"""Runs the functions of `jobs` on every core, here or on a Dask cluster."""

import contextlib
import os
import sys
import threading
import weakref
from collections.abc import Iterator
from concurrent.futures import FIRST_COMPLETED, Executor, Future, ThreadPoolExecutor, wait
from itertools import islice
from typing import Any, NamedTuple

from dvg_geometry.errors import DvgError
from dvg_geometry.worker import Worker

IDLE_S = 30.0
MOST_WAITING = 2000
_ONE_CORE = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "OPENCV_FOR_THREADS_NUM"), "1")
_own, _workers = threading.local(), weakref.WeakSet[Worker]()


class Job(NamedTuple):
    function: str
    limit_s: float
    arguments: dict[str, Any]


class Failure(NamedTuple):
    cause: str
    is_fatal: bool  # to its worker, so it may go better another time


@contextlib.contextmanager
def crew(scheduler: str | None, cores: int | None) -> Iterator[Executor]:
    with contextlib.ExitStack() as resources:
        if scheduler:
            from distributed import Client

            try:
                client = resources.enter_context(Client(scheduler, timeout=10, set_as_default=False))
            except (OSError, ValueError) as error:
                raise DvgError(f"no Dask scheduler answers at {scheduler}; start `dask scheduler` there") from error
            if not client.nthreads():
                print(f"Waiting for a worker: dask worker {scheduler}", file=sys.stderr)
            yield client.get_executor(pure=False)
        else:
            pool = ThreadPoolExecutor(cores or len(os.sched_getaffinity(0)))
            resources.callback(lambda: [worker.close() for worker in list(_workers)])
            resources.callback(pool.shutdown, wait=False, cancel_futures=True)
            yield pool


def results(executor: Executor, jobs: list[Job]) -> Iterator[tuple[int, Any]]:
    """Each job's number and its result or Failure, as they are ready."""
    unsent, waiting = enumerate(jobs), dict[Future[Any], int]()
    while True:
        waiting |= {executor.submit(_run, *job): number for number, job in islice(unsent, MOST_WAITING - len(waiting))}
        if not waiting:
            return
        for done in wait(waiting, return_when=FIRST_COMPLETED).done:
            error = done.exception()  # such as Dask's, when a job has outlived several workers
            yield waiting.pop(done), Failure(str(error), True) if error else done.result()


def _run(function: str, limit_s: float, arguments: dict[str, Any]) -> Any:
    """Each thread keeps one worker."""
    if not (hasattr(_own, "worker") and _own.worker.close.alive):
        command = [sys.executable, "-I", "-m", "dvg_data.jobs"]
        _own.worker = Worker("its worker", command, os.environ | _ONE_CORE, IDLE_S, "the same command tries it again")
        _workers.add(_own.worker)
    try:
        return _own.worker.call(f"jobs.{function}", limit_s, **arguments)
    except DvgError as error:
        return Failure(str(error), not _own.worker.close.alive)
