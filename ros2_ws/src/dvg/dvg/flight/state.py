"""The state of a flight, as `dvg/state` carries it."""

from enum import Enum

from dvg_geometry.strict import Strict


class Phase(Enum):
    PREPARING = "preparing"  # not yet hovering
    WAITING = "waiting"  # for the other nodes, or for `dvg/start`
    ENGAGING = "engaging"
    FLYING = "flying"
    PAUSED = "paused"
    STOPPING = "stopping"
    RELEASING = "releasing"  # at rest, and asking for Hold
    FINISHED = "finished"

    @property
    def in_shot(self) -> bool:
        return self in (Phase.FLYING, Phase.PAUSED, Phase.STOPPING)


class EndReason(Enum):
    NONE = "none"
    COMPLETED = "completed"
    STOPPED = "stopped"  # by `dvg/stop`
    INTERRUPTED = "interrupted"  # by Ctrl-C, or a node's death
    TAKEOVER = "takeover"
    GUARD_SILENT = "guard_silent"
    GUARD_FAULT = "guard_fault"
    LINK_LOST = "link_lost"
    ESTIMATOR_RESET = "estimator_reset"
    AUTOPILOT_STALLED = "autopilot_stalled"
    NO_TAKEOFF = "no_takeoff"
    NOT_READY = "not_ready"
    NO_OFFBOARD = "no_offboard"


class FlightState(Strict):
    phase: Phase = Phase.PREPARING
    shot: int = 0
    epoch: int = 0  # the estimator's count of resets
    end_reason: EndReason = EndReason.NONE
    remaining_s: float = 0.0
