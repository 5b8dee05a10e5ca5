"""Jobs on every core."""

import multiprocessing
import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor, as_completed
from concurrent.futures.process import BrokenProcessPool
from typing import Any, TypeVar

import psutil

from dvg.graph import graph_environment
from dvg.supervisor import end_with_parent
from dvg_geometry.errors import DvgError

MAX_WORKERS, WORKER_BYTES = 32, 1.2e9

Result = TypeVar("Result")


def in_parallel(
    work: Callable[..., Result], jobs: Sequence[tuple[Any, ...]], most: int = MAX_WORKERS
) -> Iterator[Result]:
    """Results come as they are ready. Each job is the arguments of one call."""
    workers = min(len(os.sched_getaffinity(0)), int(psutil.virtual_memory().available / WORKER_BYTES), len(jobs), most)
    if workers < 2:
        yield from (work(*job) for job in jobs)
        return
    before = dict(os.environ)
    os.environ.update(graph_environment(), LP_NUM_THREADS="0")  # each worker keeps to one core
    pool = ProcessPoolExecutor(workers, multiprocessing.get_context("spawn"), end_with_parent)
    try:
        yield from (job.result() for job in as_completed([pool.submit(work, *job) for job in jobs]))
    except BrokenProcessPool as error:
        raise DvgError("a worker was killed, perhaps for lack of memory; run the command again") from error
    finally:
        pool.shutdown(cancel_futures=True)
        os.environ.clear()
        os.environ.update(before)
