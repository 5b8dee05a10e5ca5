"""A port to the stand-in in lockstep: its clock moves only when it is told to."""

import queue
from typing import Any

from dvg.link.port import MavsdkPort
from dvg.link.wire import TICK_HZ, Message
from dvg_geometry.errors import DvgError

ANSWER_S = 10.0


class SteppedPort(MavsdkPort):
    """SYSTEM_TIME gives the stand-in the time. It sends all that is due by then, and that message back."""

    def __init__(self, system: Any) -> None:
        self._tick, self._arrived = 0, list[tuple[float, Message]]()
        super().__init__(system)
        self._echoes: queue.SimpleQueue[int] = queue.SimpleQueue()
        self._direct.subscribe_message("SYSTEM_TIME", lambda *_: self._echoes.put(len(self._queue)))

    def now_s(self) -> float:
        return self._tick / TICK_HZ

    def pause(self) -> None:
        self._tick += 1
        self.send(Message("SYSTEM_TIME", {"time_unix_usec": self._tick * 10**6 // TICK_HZ}, 0))
        try:
            self._arrived += [
                (self.now_s(), message) for _, message in self._decoded(self._echoes.get(timeout=ANSWER_S))
            ]
        except queue.Empty as error:
            raise DvgError("the stand-in for PX4 has stopped answering; start dvg again") from error

    def received(self) -> list[tuple[float, Message]]:
        arrived, self._arrived = self._arrived, []
        return arrived

    def read_parameters(self) -> None:
        self._read_all()
