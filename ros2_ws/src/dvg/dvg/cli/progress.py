"""Progress bars."""

import sys
import time
from collections.abc import Iterable, Iterator
from datetime import timedelta
from typing import TypeVar

LOG_PERIOD_S = 15

Item = TypeVar("Item")


def track(items: Iterable[Item], description: str, total: int | None) -> Iterable[Item]:
    """A bar on a terminal, and otherwise a plain line now and then."""
    if not sys.stderr.isatty():
        return _logged(items, description, total)
    import rich.progress
    from rich.console import Console

    return rich.progress.track(items, description, total, console=Console(stderr=True), transient=True)


def _logged(items: Iterable[Item], description: str, total: int | None) -> Iterator[Item]:
    began_s = shown_s = time.monotonic()
    for count, item in enumerate(items, 1):
        yield item
        if time.monotonic() - shown_s > LOG_PERIOD_S:
            shown_s = time.monotonic()
            left = timedelta(seconds=round((shown_s - began_s) * max((total or 0) / count - 1, 0)))
            print(f"{description}: {count}" + (f" of {total}, {left} left" if total else ""), flush=True)
