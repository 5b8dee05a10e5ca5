"""What PX4's telemetry says of the vehicle, at one moment."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from dvg.flight.state import Home
from dvg_geometry.arrays import Array
from dvg_geometry.px4 import Mode

STILL_MPS = 0.5
SWITCH_ON = 0.4  # of a control's position


@dataclass(frozen=True)
class VehicleStatus:
    """The defaults describe a healthy real vehicle in a hover."""

    simulated: bool = False
    link_alive: bool = True
    mode: int = Mode.HOLD
    mode_changes: int = 0
    failsafe: bool = False
    can_arm: bool = True
    armed: bool = True
    in_air: bool = True
    velocity_enu: Array = field(default_factory=lambda: np.zeros(3))  # the last valid one
    epoch: int = 0
    estimate_valid: bool = True
    odometry_hz: float = 30.0
    home: Home | None = None
    has_sticks: bool = True
    switch: bool | None = None  # None while its position is not known
    controls: Mapping[str, float] = field(default_factory=dict)  # the vehicle file's channels, from -1 to 1
    battery_percent: int | None = 100
    battery_low: bool = False
    clock_error_s: float = 0.0
    gimbal_alive: bool = True
    parameters: Mapping[str, float] = field(default_factory=dict)
    parameters_s: float = -math.inf  # when their reading began

    @property
    def speed_mps(self) -> float:
        return math.hypot(*self.velocity_enu)

    @property
    def is_hovering(self) -> bool:
        return self.armed and self.in_air and self.mode in (Mode.HOLD, Mode.POSITION) and self.speed_mps < STILL_MPS
