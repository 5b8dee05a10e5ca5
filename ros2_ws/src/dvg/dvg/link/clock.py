"""Maps PX4's clock to ours."""

import math
from collections import deque

# How fast the two clocks may part. A simulator runs some percent slower than real time.
MAX_DRIFT = 0.1
MAX_SENDING_S = 0.05  # from a message's stamp until PX4 sends it


class RemoteClock:
    """Follows the quickest messages, less half a round trip. One that was held up moves nothing, and keeps its age."""

    def __init__(self) -> None:
        self._offset_s, self._heard_s, self._asked_s = math.inf, -math.inf, -math.inf
        self._round_trips_s: deque[float] = deque(maxlen=4)

    def take_stamp(self, remote_s: float, arrived_s: float) -> None:
        slack_s, self._heard_s = MAX_DRIFT * abs(arrived_s - self._heard_s), arrived_s
        # What follows an echo was sent after its question. That catches a restart, or a simulator's pause.
        earliest_s = self._asked_s - MAX_SENDING_S - remote_s
        self._offset_s = min(max(self._offset_s + slack_s, earliest_s), arrived_s - remote_s)

    def take_echo(self, asked_s: float, arrived_s: float) -> None:
        if 0 <= arrived_s - asked_s < 10:
            self._asked_s = asked_s
            self._round_trips_s.append(arrived_s - asked_s)

    def local_s(self, remote_s: float) -> float:
        return remote_s + self._offset_s - (self.error_s if self._round_trips_s else 0.0)

    @property
    def error_s(self) -> float:
        """The most that the link's delay can put `local_s` off by; infinite until there has been an echo."""
        return min(self._round_trips_s, default=math.inf) / 2
