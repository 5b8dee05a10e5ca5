"""The relay node, for remote sensors: sends the vehicle's poses to `dvg sim`, and publishes what comes back."""

import math
from functools import partial
from typing import Any

from geometry_msgs.msg import PoseArray
from std_msgs.msg import String

from dvg.flight.report import Report
from dvg.nodes import compressed, messages, topics
from dvg.nodes.base import run_node, say
from dvg.nodes.bridge import Bridge
from dvg_geometry.pose import Pose

SILENCE_S = 3.0


class RelayNode(Bridge):
    def __init__(self, signals: list[int]) -> None:
        super().__init__("relay", signals)
        self._views, self._scenes = self.publisher(topics.REMOTE_VIEW), self.publisher(topics.SCENE)
        self._heard_s, self._complained = -math.inf, False
        self.publisher(topics.REMOTE_VEHICLE).publish(String(data=self.vehicle.model_dump_json()))
        self.subscribe(topics.REMOTE_SCENE, self._on_scene)
        self.subscribe(
            topics.REMOTE_POSE, lambda pose: self.publish_pose(self.time_of(pose), messages.decode_pose(pose))
        )
        self.subscribe(topics.REMOTE_CLEARANCE, lambda clearance: self.publish_clearance(clearance.data))
        self.subscribe(topics.REMOTE_PICTURE, self._on_picture)
        for index in range(len(self.sensors)):
            self.subscribe(topics.remote_ranges(index), partial(self._on_ranges, index))

    def draw(self, time_s: float, body: Pose, camera: Pose) -> None:
        header = self.header(time_s, "start")
        self._views.publish(
            PoseArray(header=header, poses=[messages.encode_pose(header, p).pose for p in (body, camera)])
        )
        self._heard_s = self._heard_s if math.isfinite(self._heard_s) else time_s
        silent = time_s - self._heard_s > SILENCE_S
        if silent and not self._complained:
            say("No pictures come from `dvg sim`; start it, and give each machine the other's address as --peer")
        self._complained = silent
        self.report(Report(not silent, "waiting for dvg sim" if silent else "relaying"))

    def _on_scene(self, message: Any) -> None:
        say("The scene is {} {}".format(*messages.decode_scene(message)))
        self._scenes.publish(message)

    def _on_picture(self, message: Any) -> None:
        camera, self._heard_s = self.vehicle.camera, self.now_s()
        self.publish_picture(self.time_of(message), compressed.decode_picture(message, (camera.height, camera.width)))

    def _on_ranges(self, sensor: int, message: Any) -> None:
        self.publish_ranges(
            self.time_of(message), sensor, compressed.decode_ranges(message, self.sensors[sensor].shape)
        )


def main() -> None:
    run_node(RelayNode)


if __name__ == "__main__":
    main()
