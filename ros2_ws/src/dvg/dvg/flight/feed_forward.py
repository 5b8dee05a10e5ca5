"""The acceleration term that makes PX4 follow a reference closely."""

import numpy as np

from dvg_geometry.arrays import Array
from dvg_geometry.lag import lagged

# About how long a multirotor takes to tilt to a new acceleration.
LEAD_S = 0.28
SMOOTHING_S = 0.06
# PX4's velocity controller takes a share of the level acceleration off again: MPC_XY_VEL_D_ACC, by default 0.2.
GAIN = np.array([1.2, 1.2, 1.0])


class FeedForward:
    """PX4 turns the term straight into a tilt, so it must cover drag too, and come early."""

    def __init__(self, drag_per_s: float) -> None:
        self._drag_per_s = drag_per_s
        self._smoothed: Array | None = None
        self._time_s = 0.0

    def restart(self) -> None:
        """For a reference that does not continue the last one."""
        self._smoothed = None

    def terms(self, state: Array, time_s: float) -> tuple[Array, Array, Array]:
        """The position, velocity and acceleration to send for a reference's state."""
        position, velocity, acceleration = state
        thrust = GAIN * acceleration + self._drag_per_s * velocity
        dt, self._time_s = max(time_s - self._time_s, 1e-3), time_s
        before = thrust if self._smoothed is None else self._smoothed
        self._smoothed = lagged(before, thrust, dt, SMOOTHING_S)
        # Upward thrust needs no tilt, and so no lead.
        return position, velocity, thrust + np.array([LEAD_S, LEAD_S, 0]) * (self._smoothed - before) / dt
