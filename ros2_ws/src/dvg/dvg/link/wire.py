"""MAVLink messages as plain values."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation

from dvg_geometry.arrays import Array
from dvg_geometry.pose import rotation_from_wxyz

AUTOPILOT, COMPANION = 1, 195  # component ids
TICK_HZ = 60  # of the stand-in, in lockstep
RETRY_S, MAX_TRIES = 0.5, 5

Fields = dict[str, Any]


class Message(NamedTuple):
    """`component` is the sender of one that came, and the target of one that is to go."""

    name: str
    fields: Fields
    component: int = AUTOPILOT


Send = Callable[[Message], None]


def command(number: int, *parameters: float, component: int = AUTOPILOT) -> Message:
    fields = {f"param{index + 1}": float(value) for index, value in enumerate(parameters)}
    return Message("COMMAND_LONG", {"command": number, **fields}, component)


def stream_request(message_id: int, rate_hz: float, component: int = AUTOPILOT) -> Message:
    return command(511, message_id, 1e6 / rate_hz, component=component)


def numbers(fields: Fields, *names: str) -> Array:
    """NaN for a field that is absent, or that was NaN on the wire."""
    return np.array([fields.get(name) for name in names], dtype=float)


def attitude(quaternion: list[float | None]) -> Rotation | None:
    values = np.array(quaternion, dtype=float)
    return rotation_from_wxyz(values) if abs(np.linalg.norm(values) - 1) < 0.1 else None


class Tries:
    """A bounded number of spaced attempts."""

    def __init__(self, now_s: float) -> None:
        self._due_s, self._left = now_s, MAX_TRIES

    def is_due(self, now_s: float) -> bool:
        """True once for each attempt."""
        if not self._left or now_s < self._due_s:
            return False
        self._due_s, self._left = now_s + RETRY_S, self._left - 1
        return True

    def is_spent(self, now_s: float) -> bool:
        return not self._left and now_s >= self._due_s
