"""Work that releases the GIL, on every core."""

import os
from collections import deque
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import ThreadPoolExecutor
from itertools import islice
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")


def threaded(work: Callable[[Item], Result], items: Iterable[Item]) -> Generator[Result, None, None]:
    """Results in order, worked out only a few ahead. Closing it waits for the work that has begun."""
    pool = ThreadPoolExecutor(threads := len(os.sched_getaffinity(0)))
    try:
        jobs = (pool.submit(work, item) for item in items)
        waiting = deque(islice(jobs, threads))
        while waiting:
            waiting.extend(islice(jobs, 1))
            yield waiting.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)
