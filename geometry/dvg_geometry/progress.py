"""How long work tells its caller how far it has got."""

from collections.abc import Callable, Iterable
from typing import Any

Track = Callable[[Iterable[Any], str, int], Iterable[Any]]  # passes on items, given what they are and how many
