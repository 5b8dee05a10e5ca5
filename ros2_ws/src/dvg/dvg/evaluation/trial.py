"""The settings of an evaluation."""

from typing import Literal

from dvg_geometry.strict import Strict
from dvg_model.runtime.description import Style


class Trial(Strict):
    suite: Literal["starter", "guard", "paper"]
    policy: str
    style: Style
    vehicle: str | None  # with none, the guard suite flies each that ships
    seed: int
    duration_s: float
    guard: bool
    ideal_camera: bool
    # The rest are for the paper suite, whose protocol also chooses each run's style.
    scene: str | None = None
    renderer: str = "live"
    look: Literal["own", "unseen"] = "own"
    view_deg: float | None = None
    reference: str | None = None
    takes: str | None = None
    take_fps: Literal[3, 15] = 15
