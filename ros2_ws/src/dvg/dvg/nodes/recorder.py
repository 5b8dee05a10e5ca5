"""The recorder node: writes the shot's take, and shows its progress."""

import time
from typing import Any

from dvg.flight.guard import Reason
from dvg.flight.state import EndReason, FlightState, Phase
from dvg.nodes import messages, topics
from dvg.nodes.base import FlightNode, run_node
from dvg.takes.writer import TakeWriter


class RecorderNode(FlightNode):
    def __init__(self, signals: list[int]) -> None:
        super().__init__("recorder", signals)
        self._take: TakeWriter | None = None
        self._began_s, self._shown_s = 0.0, 0
        self.subscribe(topics.TRUE_POSE, self._on_pose)
        self.subscribe(topics.IMAGE, self._on_image, depth=20)
        self.subscribe(topics.CLEARANCE, self._on_clearance)
        self.follow_reports(self._on_report)
        self.follow_state()

    def on_state(self, state: FlightState) -> None:
        super().on_state(state)
        if state.phase.in_shot and self._take is None:
            self._take, self._began_s = TakeWriter(self.settings, self.vehicle.camera.fps), time.monotonic()
            print(f"Recording to {self._take.folder}", flush=True)
        elif not state.phase.in_shot:
            self.close()
        self.report(True, "recording" if self._take else "ready")

    def close(self) -> None:
        take, self._take = self._take, None
        if take:
            reason = EndReason.INTERRUPTED if self.state.end_reason is EndReason.NONE else self.state.end_reason
            print(f"Shot {take.close(reason.value)}: {_progress(take)}\nTake: {take.folder}", flush=True)

    def _on_pose(self, message: Any) -> None:
        if self._take and self.time_of(message) >= self._began_s:
            self._take.add_pose(self.time_of(message), messages.decode_pose(message))
            if int(self._take.duration_s) > self._shown_s:
                self._shown_s = int(self._take.duration_s)
                self._take.summarise()
                print(f"  {_progress(self._take)}", flush=True)

    def _on_image(self, message: Any) -> None:
        if self._take and self.time_of(message) >= self._began_s:
            self._take.add_image(self.time_of(message), messages.decode_rgb(message))

    def _on_clearance(self, message: Any) -> None:
        if self._take:
            self._take.add_clearance(message.data)

    def _on_report(self, role: str, _ready: bool, message: str) -> None:
        if self._take and role == "guard":
            self._take.add_reason(Reason.NONE if self.state.phase is Phase.STOPPING else Reason(message))


def _progress(take: TakeWriter) -> str:
    clearance = "" if take.min_clearance_m is None else f", least clearance {take.min_clearance_m:.1f} m"
    return f"{take.duration_s:.1f} s, {take.distance_m:.1f} m{clearance}"


def main() -> None:
    run_node(RecorderNode)


if __name__ == "__main__":
    main()
