"""The state of a flight, as `dvg/state` carries it."""

from enum import Enum

from dvg_geometry.arrays import Array
from dvg_geometry.frames import enu_from_geodetic
from dvg_geometry.strict import Strict


class Phase(Enum):
    PREPARING = "preparing"  # the vehicle has not hovered yet
    WAITING = "waiting"  # for a shot to be asked for
    CHECKING = "checking"  # reading PX4's parameters afresh
    ENGAGING = "engaging"
    FLYING = "flying"
    PAUSED = "paused"
    STOPPING = "stopping"
    RELEASING = "releasing"  # asking for Hold
    FINISHED = "finished"

    @property
    def is_idle(self) -> bool:
        return self in (Phase.PREPARING, Phase.WAITING)

    @property
    def in_shot(self) -> bool:
        return self in (Phase.FLYING, Phase.PAUSED, Phase.STOPPING)

    @property
    def is_engaged(self) -> bool:
        """Whether the planner and the guard are at work."""
        return self is Phase.ENGAGING or self.in_shot


class EndReason(Enum):
    NONE = "none"
    COMPLETED = "completed"
    STOPPED = "stopped"  # by `dvg/stop` or the switch
    INTERRUPTED = "interrupted"  # by Ctrl-C, or a node's death
    BLOCKED = "blocked"  # on the way to a keyframe, or in a replay
    SUBJECT_LOST = "subject_lost"
    SUBJECT_TOO_CLOSE = "subject_too_close"
    TAKEOVER = "takeover"
    FAILSAFE = "failsafe"
    RC_LOST = "rc_lost"
    BATTERY_LOW = "battery_low"
    LINK_LOST = "link_lost"
    ESTIMATOR_RESET = "estimator_reset"
    ESTIMATOR_INVALID = "estimator_invalid"
    GUARD_SILENT = "guard_silent"
    GUARD_FAULT = "guard_fault"
    GIMBAL_SILENT = "gimbal_silent"
    CLOCK_STEP = "clock_step"
    FOREIGN_PUBLISHER = "foreign_publisher"
    AUTOPILOT_STALLED = "autopilot_stalled"
    NO_TAKEOFF = "no_takeoff"
    NOT_READY = "not_ready"
    NO_OFFBOARD = "no_offboard"


class Home(Strict):
    """PX4's home position, both in `odom` and on the earth."""

    x_m: float
    y_m: float
    z_m: float
    latitude_deg: float
    longitude_deg: float
    altitude_m: float = 0.0  # above the sea

    def in_odom(self, latitude_deg: float, longitude_deg: float, above_home_m: float) -> Array:
        offset = enu_from_geodetic(
            (latitude_deg, longitude_deg, above_home_m), (self.latitude_deg, self.longitude_deg, 0)
        )
        return offset + (self.x_m, self.y_m, self.z_m)  # noqa: RUF005


class FlightState(Strict):
    phase: Phase = Phase.PREPARING
    shot: int = 0
    epoch: int = 0  # counts the times that the estimate reset, jumped or became invalid
    end_reason: EndReason = EndReason.NONE  # of the last shot, until the next one engages
    detail: str = ""  # the end reason in words
    remaining_s: float = 0.0
    home: Home | None = None
