"""What a node says of itself on `/diagnostics`."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Report:
    ready: bool
    message: str
    detail: str = ""  # why it is not ready, and the fix
