"""The bridge node: stands in for the camera and the range sensors, by rendering the scene from the true pose."""

import math
import os
import time
from typing import Any

from std_msgs.msg import Float32

from dvg.flight.report import Report
from dvg.flight.state import Phase
from dvg.nodes import messages, topics
from dvg.nodes.base import FlightNode, run_node
from dvg.nodes.ranges import encode_cloud, encode_scan
from dvg_geometry.arrays import Array
from dvg_geometry.camera import Pinhole
from dvg_geometry.frames import body_yaw, camera_rotation
from dvg_geometry.pose import Pose
from dvg_geometry.readings import Cloud, DepthImage, Scan
from dvg_sim.ranging import RangeSensor
from dvg_sim.truth import Truth
from dvg_sim.world import World

SUPERSAMPLING = (2.0, 1.75, 1.5, 1.25, 1.0)
CPU_SHARE = 0.33  # of the machine, for the filming camera
# Behind by this much, the picture gets cheaper; by twice this, it is skipped. Depth never is.
LATE_S = 0.08
LIDAR_HZ = 10


class SimBridgeNode(FlightNode):
    linger_s = 0.3  # for the pictures at the end of the last take

    def __init__(self, signals: list[int]) -> None:
        super().__init__("sim_bridge", signals)
        self._world = World(self.settings.scene, self.settings.seed)
        self._truth = Truth(self._world.start, self.vehicle.camera.mount.pose())
        self._sensors = [RangeSensor(sensor) for sensor in self.vehicle.sensors]
        self._period_s, self._frame_s = 1 / self.vehicle.camera.fps, -math.inf
        self._supersampling, self._cheapened_s = self._affordable_supersampling(), -math.inf
        self._colour = [self.publisher(topic) for topic in (topics.IMAGE, topics.CAMERA_INFO)]
        self._ranges = [
            [self.publisher(topic) for topic in topics.sensor_topics(sensor)] for sensor in self.vehicle.sensors
        ]
        self._frames = 0
        self._poses, self._clearances = self.publisher(topics.TRUE_POSE), self.publisher(topics.CLEARANCE)
        self.subscribe(topics.CAMERA_POSE, self._on_gimbal)
        self.subscribe(topics.SIM_VEHICLE, self._on_body)
        self.follow_state()

    def _affordable_supersampling(self) -> list[float]:
        """From the finest that this machine draws in real time, downward."""
        start, renderer = self._world.start, self._world.renderer
        view = Pose(start.position, camera_rotation(body_yaw(start.rotation)))
        for sensor in self._sensors:
            sensor.read(renderer.depth, start)  # shaders and kernels compile on first use
        budget_s = CPU_SHARE * min(len(os.sched_getaffinity(0)), 4) * self._period_s
        for index, factor in enumerate(SUPERSAMPLING):
            for _ in range(2):
                began_s = time.process_time()
                renderer.colour(self.vehicle.camera.pinhole(), view, factor)
            if time.process_time() - began_s < budget_s:
                return list(SUPERSAMPLING[index:])
        return [1.0]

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
        self._frame_s = max(self._frame_s, known_s - 1)
        while self._frame_s + self._period_s <= known_s and math.isfinite(known_s):
            self._frame_s += self._period_s
            self._draw(self._frame_s)

    def _draw(self, time_s: float) -> None:
        body, camera = self._truth.at(time_s)
        renderer, late_s = self._world.renderer, time.monotonic() - time_s
        self._poses.publish(messages.encode_pose(self.header(time_s, "scene"), camera))
        self._clearances.publish(Float32(data=self._world.clearance.at(body.position)))
        self._sense(time_s, body)

        if (
            late_s > LATE_S
            and self.state.phase.in_shot
            and len(self._supersampling) > 1
            and time_s > self._cheapened_s + 0.2
        ):
            self._supersampling, self._cheapened_s = self._supersampling[1:], time_s
        if late_s < 2 * LATE_S:
            lens = self.vehicle.camera.pinhole()
            self._publish(
                self._colour, time_s, "camera_optical", lens, renderer.colour(lens, camera, self._supersampling[0])
            )
        self.report(Report(True, f"rendering, supersampled {self._supersampling[0]:g}x"))

    def _sense(self, time_s: float, body: Pose) -> None:
        """A lidar takes four pictures to draw, and real ones turn at about 10 Hz."""
        self._frames += 1
        spins = self._frames % max(self.vehicle.camera.fps // LIDAR_HZ, 1) == 0
        for described, sensor, publishers in zip(self.vehicle.sensors, self._sensors, self._ranges, strict=True):
            frame = described.topic.strip("/")
            match (described.kind == "depth" or spins) and sensor.read(self._world.renderer.depth, body):
                case DepthImage(depth_m, camera):
                    self._publish(publishers, time_s, f"{frame}_optical", camera, depth_m)
                case Cloud() as cloud:
                    publishers[0].publish(encode_cloud(self.header(time_s, frame), cloud))
                case Scan() as scan:
                    publishers[0].publish(encode_scan(self.header(time_s, frame), scan))

    def _publish(self, publishers: list[Any], time_s: float, frame: str, lens: Pinhole, pixels: Array) -> None:
        header = self.header(time_s, frame)
        publishers[1].publish(messages.encode_camera(header, lens))
        publishers[0].publish(messages.encode_image(header, pixels))


def main() -> None:
    run_node(SimBridgeNode)


if __name__ == "__main__":
    main()
