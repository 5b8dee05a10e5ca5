"""The error that users see."""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pydantic import ValidationError


class DvgError(Exception):
    """A failure that the user can mend. Its message is one line: the cause, then the fix."""

    def __init__(self, message: str) -> None:
        super().__init__(" ".join(line.strip() for line in message.splitlines()))


def describe_invalid(error: ValidationError) -> str:
    """Name the field, the rule and the value of the first few faults."""
    faults = []
    for fault in error.errors()[:3]:
        field = ".".join(str(part) for part in fault["loc"])
        rule = "unknown key" if fault["type"] == "extra_forbidden" else fault["msg"].removeprefix("Value error, ")
        value = fault["input"]
        shown = f" (got {value!r:.40})" if field and isinstance(value, str | int | float | None) else ""
        faults.append(f"{field}: {rule}{shown}" if field else rule)
    return "; ".join(faults)
