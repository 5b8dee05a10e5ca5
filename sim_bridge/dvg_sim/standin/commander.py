"""The stand-in's modes, arming and failsafes."""

import math

import numpy as np

from dvg_geometry.px4 import Mode
from dvg_sim.quadrotor import Quadrotor, Target

TAKEOFF_MPS, RETURN_MPS, LANDING_MPS = 1.5, 5.0, 0.7
HOLD_BRAKING_MPS2 = 3.0
RC_LOSS_S, FAILSAFE_DELAY_S = 0.5, 5.0
STICK_OVERRIDE = 0.3
SET_UP_FOR_DVG = {"COM_OF_LOSS_T": 0.5, "COM_OBL_RC_ACT": 5, "COM_RC_OVERRIDE": 3, "MIS_TAKEOFF_ALT": 8.0}

_LOSS_ACTIONS = {0: Mode.POSITION, 3: Mode.RETURN, 4: Mode.LAND, 5: Mode.HOLD}


class Commander:
    def __init__(self, drag_per_s: float, height_m: float) -> None:
        """Starts disarmed on the ground, or holding at a height above zero. Its parameters are PX4's defaults."""
        self.vehicle = Quadrotor(np.array([0, 0, height_m]), math.pi / 2, drag_per_s)
        self.armed = height_m > 0
        self.parameters: dict[str, int | float] = {
            "COM_OF_LOSS_T": 1.0,
            "COM_OBL_RC_ACT": 0,
            "COM_RC_OVERRIDE": 1,
            "MIS_TAKEOFF_ALT": 2.5,
            "SIH_KDV": float(drag_per_s),
            "SIH_MASS": 1.0,
        }
        self.mode = self.intended_mode = Mode.HOLD
        self.failsafe = False
        self.channels: list[int] = []
        self._setpoint, self._setpoint_age_s, self._sticks_age_s = Target(), math.inf, math.inf
        self._hold = self.vehicle.position

    @property
    def in_air(self) -> bool:
        return bool(self.vehicle.position[2] > 0.2)

    @property
    def has_sticks(self) -> bool:
        return self._sticks_age_s < RC_LOSS_S

    def ask_mode(self, mode: Mode) -> bool:
        if (mode is Mode.OFFBOARD and self._stream_lost()) or (mode is Mode.POSITION and not self.has_sticks):
            return False
        self.intended_mode = mode
        self._choose_mode()
        return True

    def take_setpoint(self, target: Target) -> None:
        self._setpoint, self._setpoint_age_s = target, 0.0

    def take_channels(self, channels: list[int]) -> None:
        """Pulses in microseconds, the first two being roll and pitch. The sticks take over, but fly nothing."""
        moved = any(
            abs(new - old) > 500 * STICK_OVERRIDE for new, old in zip(channels[:2], self.channels, strict=False)
        )
        self.channels, self._sticks_age_s = channels, 0.0
        if moved and int(self.parameters.get("COM_RC_OVERRIDE", 3)) & (2 if self.mode is Mode.OFFBOARD else 1):
            self.ask_mode(Mode.POSITION)

    def step(self, dt: float) -> None:
        self._setpoint_age_s += dt
        self._sticks_age_s += dt
        self._choose_mode()
        if not self.armed:
            self.channels = self.channels if self.has_sticks else []  # sticks that are absent at arming are not missed
            return
        if self.mode is Mode.TAKEOFF:
            self._hold = np.add(self._hold, (0, 0, TAKEOFF_MPS * dt))
            if self._hold[2] >= self.parameters["MIS_TAKEOFF_ALT"]:
                self.mode = self.intended_mode = Mode.HOLD
        elif self.mode is Mode.RETURN and (distance_m := math.hypot(*self._hold[:2])) > RETURN_MPS * dt:
            self._hold = self._hold - self._hold * (1, 1, 0) * RETURN_MPS * dt / distance_m
        elif self.mode in (Mode.RETURN, Mode.LAND):
            self._hold = np.add(self._hold, (0, 0, -LANDING_MPS * dt))
            self.armed = self.in_air
        self.vehicle.fly(self._setpoint if self.mode is Mode.OFFBOARD else Target(self._hold), dt)
        if self.vehicle.position[2] < 0:
            self.vehicle.position[2], self.vehicle.velocity = 0, np.zeros(3)

    def _choose_mode(self) -> None:
        """Like PX4, it goes back to the intended mode by itself when a failsafe's cause has gone."""
        action = None
        if self.armed and self.channels and not self.has_sticks:
            action = Mode.HOLD if self._sticks_age_s < RC_LOSS_S + FAILSAFE_DELAY_S else Mode.RETURN
        elif self.intended_mode is Mode.OFFBOARD and self._stream_lost():
            action = _LOSS_ACTIONS.get(int(self.parameters["COM_OBL_RC_ACT"]), Mode.LAND)
            action = Mode.RETURN if action is Mode.POSITION and not self.has_sticks else action
        self.failsafe, mode = action is not None, action or self.intended_mode
        if mode is not self.mode:
            velocity = self.vehicle.velocity
            self.mode = mode
            self._hold = self.vehicle.position + velocity * np.linalg.norm(velocity) / (2 * HOLD_BRAKING_MPS2)

    def _stream_lost(self) -> bool:
        return self._setpoint_age_s > self.parameters["COM_OF_LOSS_T"]
