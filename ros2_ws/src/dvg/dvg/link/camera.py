"""Starts and stops a MAVLink camera's recording with the shot, and tells the pilot what the camera reports."""

import math

from dvg.flight.announcer import Notice, Severity
from dvg.link.wire import Message, Send, Tries, command

POLL_S = 0.5

_CAMERA_TYPE, _CAMERA_COMPONENTS = 30, range(100, 106)
_REQUEST_MESSAGE, _CAPTURE_STATUS, _START, _STOP = 512, 262, 2500, 2501


class Camera:
    def __init__(self, send: Send) -> None:
        self.component: int | None = None
        self._send = send
        self._recording = self._filming = self._confirmed = False
        self._ours = False  # a recording that the pilot began is the pilot's to end
        self._tries: Tries | None = None
        self._polled_s = -math.inf

    def receive(self, message: Message) -> None:
        if message.name == "HEARTBEAT" and self.component is None:
            is_camera = message.fields["type"] == _CAMERA_TYPE or message.component in _CAMERA_COMPONENTS
            self.component = message.component if is_camera else None
        elif message.name == "CAMERA_CAPTURE_STATUS" and message.component == self.component:
            self._recording = message.fields["video_status"] == 1

    def update(self, now_s: float, filming: bool) -> Notice | None:
        if self.component is None:
            return None
        changed, self._filming = filming != self._filming, filming
        if changed and filming:
            self._ours = not self._recording or self._tries is not None
        if changed and (filming or self._ours):
            self._tries = Tries(now_s)
        # The first order always goes: the last report may be older than an order the other way.
        if self._tries and self._ours and (changed or self._recording != filming) and self._tries.is_due(now_s):
            self._send(command(_START if filming else _STOP, component=self.component))
            self._recording, self._polled_s = not filming, now_s - POLL_S / 2
        if now_s - self._polled_s >= POLL_S:
            self._polled_s = now_s
            self._send(command(_REQUEST_MESSAGE, _CAPTURE_STATUS, component=self.component))
        return self._news(now_s)

    def _news(self, now_s: float) -> Notice | None:
        if self._tries and self._recording == self._filming:
            self._tries, self._confirmed = None, self._filming
            return Notice("the camera is recording" if self._filming else "the camera has stopped recording")
        if self._tries and self._tries.is_spent(now_s):
            self._tries, self._confirmed = None, False
            return Notice(f"the camera did not {'start' if self._filming else 'stop'} recording", Severity.WARNING)
        if self._filming and self._confirmed and not (self._recording or self._tries):
            self._confirmed = False
            return Notice("the camera has stopped recording during the shot", Severity.WARNING)
        return None
