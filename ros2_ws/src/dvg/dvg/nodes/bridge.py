"""What stands in for the sensors' drivers, whether the frames are drawn here or on another machine."""

import math
from typing import Any

from std_msgs.msg import Float32

from dvg.flight.report import Report
from dvg.flight.state import Phase
from dvg.nodes import messages, topics
from dvg.nodes.base import FlightNode
from dvg.nodes.ranges import encode_cloud, encode_scan
from dvg_geometry.arrays import Array
from dvg_geometry.camera import Pinhole
from dvg_geometry.pose import Pose
from dvg_geometry.readings import Cloud, DepthImage, Scan
from dvg_sim.ranging import RangeSensor
from dvg_sim.truth import Truth


class Bridge(FlightNode):
    linger_s = 0.3  # for the pictures at the end of the last take

    def __init__(self, role: str, signals: list[int]) -> None:
        super().__init__(role, signals)
        self._truth = Truth(Pose.identity(), self.vehicle.camera.mount.pose())
        self.sensors = [RangeSensor(sensor) for sensor in self.vehicle.sensors]
        self._period_s, self._frame_s = 1 / self.vehicle.camera.fps, -math.inf
        self._colour = [self.publisher(topic) for topic in (topics.IMAGE, topics.CAMERA_INFO)]
        self._ranges = [
            [self.publisher(topic) for topic in topics.sensor_topics(each)] for each in self.vehicle.sensors
        ]
        self._poses, self._clearances = self.publisher(topics.TRUE_POSE), self.publisher(topics.CLEARANCE)
        self.follow_state()
        self.subscribe(topics.CAMERA_POSE, self._on_gimbal)
        self.subscribe(topics.SIM_VEHICLE, self._on_body)

    def draw(self, time_s: float, body: Pose, camera: Pose) -> None:
        """The poses are relative to where the vehicle first hovered."""
        raise NotImplementedError

    def publish_pose(self, time_s: float, camera: Pose) -> None:
        self._poses.publish(messages.encode_pose(self.header(time_s, "scene"), camera))

    def publish_clearance(self, clearance_m: float) -> None:
        self._clearances.publish(Float32(data=clearance_m))

    def publish_picture(self, time_s: float, rgb: Array) -> None:
        self._publish(self._colour, time_s, "camera_optical", self.vehicle.camera.pinhole(), rgb)

    def publish_ranges(self, time_s: float, sensor: int, ranges_m: Array) -> None:
        frame, publishers = self.vehicle.sensors[sensor].topic.strip("/"), self._ranges[sensor]
        match self.sensors[sensor].reading(ranges_m):
            case DepthImage(depth_m, camera):
                self._publish(publishers, time_s, f"{frame}_optical", camera, depth_m)
            case Cloud() as cloud:
                publishers[0].publish(encode_cloud(self.header(time_s, frame), cloud))
            case Scan() as scan:
                publishers[0].publish(encode_scan(self.header(time_s, frame), scan))

    def _on_gimbal(self, message: Any) -> None:
        self._truth.take_gimbal(self.time_of(message), messages.decode_pose(message).rotation)
        self._catch_up()

    def _on_body(self, message: Any) -> None:
        if self.state.phase is Phase.PREPARING:
            self.report(Report(False, "waiting for the vehicle to hover"))
        else:
            self._truth.take_body(self.time_of(message), *messages.decode_odometry(message))
            self._catch_up()

    def _catch_up(self) -> None:
        """Frames are evenly spaced in the vehicle's time, whenever they happen to be drawn."""
        known_s = self._truth.known_until_s
        self._frame_s = max(self._frame_s, known_s - 1) if math.isfinite(self._frame_s) else known_s
        while self._frame_s + self._period_s <= known_s + 1e-6 and math.isfinite(known_s):
            self._frame_s += self._period_s
            self.draw(self._frame_s, *self._truth.at(self._frame_s))

    def _publish(self, publishers: list[Any], time_s: float, frame: str, lens: Pinhole, pixels: Array) -> None:
        header = self.header(time_s, frame)
        publishers[1].publish(messages.encode_camera(header, lens))
        publishers[0].publish(messages.encode_image(header, pixels))
