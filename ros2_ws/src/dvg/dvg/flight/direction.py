"""What can be changed while a shot is flown, and the transmitter's knobs and switches that change it."""

import math
from collections.abc import Mapping

from pydantic import Field

from dvg.flight.script import MAX_KEYFRAMES, Keyframe, Subject
from dvg.flight.status import SWITCH_ON
from dvg_geometry.strict import Strict
from dvg_model.runtime.description import Style

MIN_PACE_MPS = 0.5  # of the knob
DEAD_BAND, KNOB_STEP = 0.1, 0.04
NUDGES = ("nudge_left", "nudge_up", "nudge_turn")


class Direction(Strict):
    pace: float | None = Field(None, ge=0.2, le=100)
    style: Style = "fpv"
    seed: int = Field(0, ge=0, lt=2**31)
    nudge_left: float = Field(0, ge=-1, le=1)
    nudge_up: float = Field(0, ge=-1, le=1)
    nudge_turn: float = Field(0, ge=-1, le=1)
    subject: Subject | None = None
    marks: tuple[Keyframe, ...] = Field((), max_length=MAX_KEYFRAMES)

    def changed(self, **changes: object) -> "Direction":
        return Direction.model_validate(dict(self) | changes)


class Knobs:
    """A knob counts only when it moves, so that it does not undo what a parameter has set."""

    def __init__(self, top_speed_mps: float) -> None:
        self._top_speed_mps, self._last = top_speed_mps, dict[str, float]()

    def turn(self, direction: Direction, positions: Mapping[str, float]) -> tuple[dict[str, object], bool]:
        """Positions are from -1 to 1. Returns the changes, and whether a keyframe is to be marked.

        A nudge ends when the signal does.
        """
        before, changes = (
            self._last,
            dict[str, object](dict.fromkeys((self._last.keys() & NUDGES) - positions.keys(), 0)),
        )
        moved = {name: at for name, at in positions.items() if not abs(at - before.get(name, math.inf)) < KNOB_STEP}
        self._last = {name: moved.get(name, before.get(name, at)) for name, at in positions.items()}
        flicked = {name for name, at in moved.items() if before.get(name, 1) < SWITCH_ON <= at}
        for name in moved.keys() & NUDGES:
            changes[name] = math.copysign(max(abs(moved[name]) - DEAD_BAND, 0) / (1 - DEAD_BAND), moved[name])
        if "pace" in moved:
            changes["pace"] = MIN_PACE_MPS + (moved["pace"] + 1) / 2 * max(self._top_speed_mps - MIN_PACE_MPS, 0)
        if "style" in moved:
            changes["style"] = "fpv" if moved["style"] >= SWITCH_ON else "steady"
        if "seed" in flicked:
            changes["seed"] = (direction.seed + 1) % 2**31
        return changes, "mark" in flicked
