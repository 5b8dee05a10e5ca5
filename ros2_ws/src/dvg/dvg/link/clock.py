"""Maps PX4's clock to ours."""

import math

# How fast the two clocks may part. A simulator runs some percent slower than real time.
MAX_DRIFT = 0.1


class RemoteClock:
    """Keeps bounds on our time less PX4's.

    No message arrives before it was stamped, and no answer is stamped before it was asked for. A message that was held
    up gives loose bounds, which move nothing, so it keeps its true age.
    """

    def __init__(self) -> None:
        self._low_s, self._high_s, self._bounded_s = -math.inf, math.inf, -math.inf

    def bound(self, remote_s: float, arrived_s: float, asked_s: float = -math.inf) -> None:
        slack_s, self._bounded_s = MAX_DRIFT * abs(arrived_s - self._bounded_s), arrived_s
        low_s, high_s = asked_s - remote_s, arrived_s - remote_s
        self._low_s, self._high_s = max(self._low_s - slack_s, low_s), min(self._high_s + slack_s, high_s)
        if self._low_s > self._high_s:  # PX4 restarted, or its simulator paused
            self._low_s, self._high_s = low_s, high_s

    def local_s(self, remote_s: float) -> float:
        return remote_s + self._high_s - (self.error_s if math.isfinite(self.error_s) else 0.0)

    @property
    def error_s(self) -> float:
        """The most that `local_s` can be off by; infinite until PX4 has answered a TIMESYNC."""
        return (self._high_s - self._low_s) / 2
