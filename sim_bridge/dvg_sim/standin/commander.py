"""The stand-in's modes, arming and Offboard failsafe."""

import math

import numpy as np

from dvg_geometry.px4 import Mode
from dvg_sim.quadrotor import Quadrotor, Target

TAKEOFF_MPS = 1.5
HOLD_BRAKING_MPS2 = 3.0


class Commander:
    def __init__(self, drag_per_s: float, height_m: float) -> None:
        """Starts disarmed on the ground, or holding at a height above zero."""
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
        self._setpoint, self._setpoint_age_s = Target(), math.inf
        self.mode = self.intended_mode = Mode.HOLD
        self._hold = self.vehicle.position

    @property
    def in_air(self) -> bool:
        return bool(self.vehicle.position[2] > 0.2)

    def ask_mode(self, mode: Mode) -> bool:
        if mode is Mode.OFFBOARD and self._stream_lost():
            return False
        self.intended_mode = mode
        self._enter(mode)
        return True

    def take_setpoint(self, target: Target) -> None:
        self._setpoint, self._setpoint_age_s = target, 0.0

    def step(self, dt: float) -> None:
        self._setpoint_age_s += dt
        if self.intended_mode is Mode.OFFBOARD:
            # Like PX4, it goes back into Offboard by itself when setpoints return.
            self._enter(Mode.HOLD if self._stream_lost() else Mode.OFFBOARD)
        if not self.armed:
            return
        if self.mode is Mode.TAKEOFF:
            self._hold = np.add(self._hold, (0, 0, TAKEOFF_MPS * dt))
            if self._hold[2] >= self.parameters["MIS_TAKEOFF_ALT"]:
                self.mode = self.intended_mode = Mode.HOLD
        self.vehicle.fly(self._setpoint if self.mode is Mode.OFFBOARD else Target(self._hold), dt)
        if self.vehicle.position[2] < 0:
            self.vehicle.position[2], self.vehicle.velocity = 0, np.zeros(3)

    def _stream_lost(self) -> bool:
        return self._setpoint_age_s > self.parameters["COM_OF_LOSS_T"]

    def _enter(self, mode: Mode) -> None:
        if mode is not self.mode:
            velocity = self.vehicle.velocity
            self.mode = mode
            self._hold = self.vehicle.position + velocity * np.linalg.norm(velocity) / (2 * HOLD_BRAKING_MPS2)
