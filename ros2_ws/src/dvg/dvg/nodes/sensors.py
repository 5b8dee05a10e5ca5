"""The sensors' topics: their calibration, and who publishes them."""

from typing import Any

from dvg.flight.guard import Guard
from dvg.flight.preflight import Check
from dvg.nodes import messages, topics
from dvg.nodes.base import FlightNode
from dvg.nodes.ranges import decode_cloud, decode_scan
from dvg_geometry.camera import Pinhole
from dvg_geometry.readings import DepthImage
from dvg_geometry.sensors import AnySensor, DepthSensor, Optics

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
        view_deg = self.camera.view_deg
        finding = f"{self.camera.width}x{self.camera.height}, {view_deg:.0f} degrees wide"
        if abs(view_deg - self._optics.view_deg) > MAX_VIEW_MISMATCH_DEG:
            finding += f", but the vehicle file says {self._optics.view_deg:g}"
            return Check(self._topic, finding, "correct view_deg, or calibrate the camera again", vital=False)
        return Check(self._topic, finding)

    def decode_depth(self, message: Any) -> DepthImage | None:
        if self.camera and (message.width, message.height) != (self.camera.width, self.camera.height):
            raise ValueError("its size is not that of its camera_info")
        return DepthImage(messages.decode_depth(message), self.camera) if self.camera else None

    def _on_info(self, message: Any) -> None:
        try:
            self.camera = messages.decode_camera(message)
        except ValueError:
            self.camera, self.fault = None, f"{self._topic} holds no calibration"


def follow_sensors(node: FlightNode, guard: Guard) -> list[Calibration]:
    """Hand every range sensor's readings to the guard. Returns the depth cameras' calibrations."""

    def follow(index: int, sensor: AnySensor) -> Calibration | None:
        readings, *info = topics.sensor_topics(sensor)
        calibration = Calibration(node, info[0], sensor) if isinstance(sensor, DepthSensor) else None
        decode = calibration.decode_depth if calibration else decode_cloud if sensor.kind == "cloud" else decode_scan

        def receive(message: Any) -> None:
            if reading := decode(message):
                guard.take_reading(node.now_s(), node.time_of(message), reading, index)

        node.subscribe(readings, receive)
        return calibration

    return [calibration for index, sensor in enumerate(node.vehicle.sensors) if (calibration := follow(index, sensor))]


def publishers_check(node: FlightNode) -> Check:
    """A real vehicle must not fly on a simulator's pictures, or on setpoints that have gone round the guard."""
    sensors = [topics.IMAGE, topics.COMPRESSED_IMAGE, topics.CAMERA_INFO]
    sensors += [topic for sensor in node.vehicle.sensors for topic in topics.sensor_topics(sensor)]
    allowed = {topics.TRUE_POSE: 0} | dict.fromkeys((*sensors, topics.SETPOINT, topics.ODOMETRY), 1)
    for topic, most in allowed.items():
        if node.count_publishers(node.resolve_topic_name(topic.name)) > most:
            finding = f"{topic.name} has a {'second publisher' if most else 'publisher'}, and the vehicle is real"
            return Check("publishers", finding, "stop that node, or use another ROS_DOMAIN_ID")
    return Check("publishers", "no simulator, and no sensor with two")
