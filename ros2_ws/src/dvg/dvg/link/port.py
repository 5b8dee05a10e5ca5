"""A port to one vehicle, over MAVSDK.

Messages go through its MavlinkDirect plugin. Its Offboard plugin would repeat the last setpoint from a native thread
while Python hung, and its Telemetry plugin leaves out the estimator's reset counter.
"""

import contextlib
import json
import math
import time
from collections import deque
from collections.abc import Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

from mavsdk.plugins.mavlink_direct import MavlinkDirect, MavlinkDirectError, MavlinkMessage
from mavsdk.plugins.param import Param, ParamError

from dvg.link.px4 import HEARD
from dvg.link.wire import Message
from dvg_geometry.errors import DvgError

MAX_QUEUED = 2000


class MavsdkPort:
    def __init__(self, system: Any) -> None:
        self.system_id: int = system.get_system_id()
        self.parameters: tuple[float, Mapping[str, float]] = (-math.inf, {})
        self._queue: deque[tuple[float, Any]] = deque(maxlen=MAX_QUEUED)
        self._direct, self._parameters = MavlinkDirect(system), Param(system)
        self._reader = ThreadPoolExecutor(1)
        self._reading: Future[None] | None = None
        # PX4 ignores a parameter that it lacks, which takes 3 s to find out. The name that answers is tried first.
        self._override_names: list[tuple[str, type]] = [("COM_RC_OVERRIDE", int), ("MAN_OVERRIDE_SPD", float)]
        for name in HEARD:
            self._direct.subscribe_message(name, lambda message, _: self._queue.append((self.now_s(), message)))

    def close(self) -> None:
        self._reader.shutdown()

    def now_s(self) -> float:
        return time.monotonic()

    def pause(self) -> None:
        """Let a moment pass."""
        time.sleep(0.02)

    def received(self) -> list[tuple[float, Message]]:
        return self._decoded(len(self._queue))

    def _decoded(self, count: int) -> list[tuple[float, Message]]:
        queued = (self._queue.popleft() for _ in range(count))
        return [
            (arrived_s, Message(message.message_name, json.loads(message.fields_json), message.component_id))
            for arrived_s, message in queued
            if message.system_id == self.system_id
        ]

    def send(self, message: Message, deadline_s: float = math.inf) -> None:
        name, fields, component = message
        if component:
            fields = fields | {"target_system": self.system_id, "target_component": component}
        text = json.dumps({key: None if value != value else value for key, value in fields.items()})  # NaN is null
        packet = MavlinkMessage(name, 0, 0, 0, 0, text)
        # A dead link shows in its telemetry, which ends the shot.
        with contextlib.suppress(MavlinkDirectError):
            if self.now_s() < deadline_s:
                self._direct.send_message(packet)

    def read_parameters(self) -> None:
        if self._reading is None or self._reading.done():
            self._reading = self._reader.submit(self._read_all)

    def read(self, name: str, kind: type) -> float | None:
        try:
            return (self._parameters.get_param_int if kind is int else self._parameters.get_param_float)(name)
        except ParamError:
            return None

    def write(self, name: str, value: float) -> None:
        try:
            (self._parameters.set_param_int if isinstance(value, int) else self._parameters.set_param_float)(
                name, value
            )
        except ParamError as error:
            raise DvgError(f"PX4 did not accept {name}={value} ({error.result.name}); use PX4 1.17") from error

    def _read_all(self) -> None:
        began_s = self.now_s()
        found = {name: self.read(name, kind) for name, kind in (("COM_OF_LOSS_T", float), ("COM_OBL_RC_ACT", int))}
        for name, kind in self._override_names:
            found[name] = self.read(name, kind)
            if found[name] is not None:
                break
        self._override_names.sort(key=lambda candidate: found.get(candidate[0]) is None)
        self.parameters = began_s, {name: value for name, value in found.items() if value is not None}
