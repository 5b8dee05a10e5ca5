"""Why the guard changed a command."""

from enum import Enum


class Reason(Enum):
    # Where several of these five hold, the last is the one reported.
    NONE = "none"
    SPEED_LIMIT = "speed_limit"
    UNSEEN_SPACE = "unseen_space"
    ENVELOPE = "envelope"
    OBSTACLE = "obstacle"

    OUTSIDE_ENVELOPE = "outside_envelope"
    NO_HOME = "no_home"
    CLOCK_FAULT = "clock_fault"
    STALE_COMMAND = "stale_command"
    BAD_COMMAND = "bad_command"
    STALE_DEPTH = "stale_depth"
    STALE_ODOMETRY = "stale_odometry"
    TRACKING_ERROR = "tracking_error"

    @property
    def is_fault(self) -> bool:
        return _ORDER.index(self) > _ORDER.index(Reason.OBSTACLE)

    @property
    def advice(self) -> str:
        return _ADVICE.get(self, "")


def gravest(*reasons: Reason) -> Reason:
    return max(reasons, key=_ORDER.index)


_ORDER = list(Reason)
_ADVICE = {
    Reason.STALE_ODOMETRY: "check the link to PX4, and its estimator",
    Reason.STALE_COMMAND: "check the planner, and the machine's load",
    Reason.BAD_COMMAND: "the planner sent NaN, infinity or a frame other than odom; check the policy",
    Reason.TRACKING_ERROR: "the vehicle strayed from its path; check the wind, and run dvg calibrate",
    Reason.NO_HOME: "the envelope needs PX4's home position; wait for GPS",
    Reason.OUTSIDE_ENVELOPE: "fly into the envelope, above its floor",
}
