"""Progress bars."""

import sys
from collections.abc import Iterable
from typing import TypeVar

Item = TypeVar("Item")


def track(items: Iterable[Item], description: str, total: int | None) -> Iterable[Item]:
    """Shown on a terminal only, so that a log or an error stays plain."""
    import rich.progress
    from rich.console import Console

    return rich.progress.track(
        items, description, total, console=Console(stderr=True), transient=True, disable=not sys.stderr.isatty()
    )
