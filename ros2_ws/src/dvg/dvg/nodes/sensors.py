"""The sensors' topics: their calibration, and who publishes them."""

import math
import time
from collections.abc import Callable
from typing import Any

from dvg.flight.preflight import Check
from dvg.nodes import messages, topics
from dvg.nodes.base import FlightNode
from dvg_geometry.arrays import Array
from dvg_geometry.camera import Pinhole
from dvg_geometry.vehicle import Optics

MAX_VIEW_MISMATCH_DEG = 10.0


class Calibration:
    """The newest usable `camera_info` of a camera."""

    def __init__(self, node: FlightNode, topic: topics.Topic, optics: Optics) -> None:
        self.camera: Pinhole | None = None
        self.fault = f"nothing comes on {topic.name}"
        self._topic, self._optics = topic.name, optics
        node.subscribe(topic, self._on_info)

    def check(self, vital: bool) -> Check:
        if self.camera is None:
            return Check(self._topic, self.fault, "calibrate the camera, and give its driver the result", vital)
        view_deg = math.degrees(2 * math.atan(self.camera.width / 2 / self.camera.fx))
        finding = f"{self.camera.width}x{self.camera.height}, {view_deg:.0f} degrees wide"
        if abs(view_deg - self._optics.view_deg) > MAX_VIEW_MISMATCH_DEG:
            finding += f", but the vehicle file says {self._optics.view_deg:g}"
            return Check(self._topic, finding, "correct view_deg, or calibrate the camera again", vital=False)
        return Check(self._topic, finding)

    def _on_info(self, message: Any) -> None:
        try:
            self.camera = messages.decode_camera(message)
        except ValueError:
            self.camera, self.fault = None, f"{self._topic} holds no calibration"


def follow_depth(node: FlightNode, take: Callable[[float, float, Array, Pinhole], object]) -> Calibration:
    """`take` gets each frame's times of arrival and capture, its metres and its intrinsics."""
    sensor = node.vehicle.sensors[0]
    image, info = topics.image_topics(sensor.topic)
    calibration = Calibration(node, info, sensor)

    def receive(message: Any) -> None:
        if camera := calibration.camera:
            if (message.width, message.height) != (camera.width, camera.height):
                raise ValueError("its size is not that of its camera_info")
            take(time.monotonic(), node.time_of(message), messages.decode_depth(message), camera)

    node.subscribe(image, receive)
    return calibration


def publishers_check(node: FlightNode) -> Check:
    """A real vehicle must not fly on a simulator's pictures, or on setpoints that have gone round the guard."""
    sensors = (*topics.image_topics("camera"), *topics.image_topics(node.vehicle.sensors[0].topic))
    allowed = {topics.TRUE_POSE: 0} | dict.fromkeys((*sensors, topics.SETPOINT, topics.ODOMETRY), 1)
    for topic, most in allowed.items():
        if node.count_publishers(node.resolve_topic_name(topic.name)) > most:
            finding = f"{topic.name} has a {'second publisher' if most else 'publisher'}, and the vehicle is real"
            return Check("publishers", finding, "stop that node, or use another ROS_DOMAIN_ID")
    return Check("publishers", "no simulator, and no sensor with two")
