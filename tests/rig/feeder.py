"""A hovering vehicle in mid-shot, with a camera and a depth sensor, for a planner and a guard that are processes."""

import array
import contextlib
import os
import sys
import time

import numpy as np
import psutil
import rclpy
from rclpy.executors import SingleThreadedExecutor
from sensor_msgs.msg import Image
from std_msgs.msg import Header

from dvg.config import load_vehicle
from dvg.flight.state import FlightState, Phase
from dvg.graph import NODES, graph_environment
from dvg.nodes import messages, topics
from dvg.nodes.base import ros_context
from dvg_geometry.frames import camera_rotation
from dvg_geometry.pose import Pose

PLACE = np.array([0, 0, 5.0])


class Listener:
    def __init__(self):
        self.node, self.executor = rclpy.create_node("feeder"), SingleThreadedExecutor()
        self.executor.add_node(self.node)
        self.plans, self.setpoints_s, self.reports = [], [], {}
        for topic, receive in (
            (topics.PLAN, lambda plan: self.plans.append(_stamps(plan, plan.poses[0]))),
            (topics.SETPOINT, lambda setpoint: self.setpoints_s.extend(_stamps(setpoint))),
            (topics.DIAGNOSTICS, lambda heard: self.reports.update({each.name[1:]: each for each in heard.status})),
        ):
            self.node.create_subscription(topic.kind, topic.name, receive, 50)

    def until(self, condition, timeout_s=20):
        deadline_s = time.monotonic() + timeout_s
        while not condition():
            assert time.monotonic() < deadline_s, self.reports
            self.executor.spin_once(0.01)


class Feeder(Listener):
    def __init__(self, size):
        super().__init__()
        self.processes, self.stamp_lead_s, self._camera, self._tick = {}, 0, None, 0
        sent = topics.STATE, topics.ODOMETRY, topics.CAMERA_POSE, *topics.image_topics("depth")
        self._publishers = [self.node.create_publisher(each.kind, each.name, each.qos(True)) for each in sent]
        self._lens = load_vehicle("stereo-20m").sensors[0].pinhole()
        self._depth = np.full((self._lens.height, self._lens.width), np.inf, np.float32)
        self._image = Image(width=size[0], height=size[1], step=2 * size[0], encoding="yuv422_yuy2")
        self._image.data = array.array("B", np.random.default_rng(0).bytes(2 * size[0] * size[1]))
        self.node.create_timer(1 / 30, self._publish)

    def film(self, reliable):
        """None silences the camera."""
        if self._camera:
            self.node.destroy_publisher(self._camera)
        self._camera = None
        if reliable is not None:
            self._camera = self.node.create_publisher(Image, topics.IMAGE.name, topics.IMAGE.qos(publishing=reliable))

    def detail(self, role):
        return "".join(item.value for item in getattr(self.reports.get(role), "values", ()) if item.key == "detail")

    def _publish(self):
        self._tick += 1
        now_s = self.node.get_clock().now().nanoseconds / 1e9
        header = Header(stamp=messages.stamp(now_s), frame_id=messages.ODOM)
        contents = [
            messages.encode_state(FlightState(phase=Phase.FLYING, shot=1, remaining_s=600)),
            messages.encode_odometry(header, Pose(PLACE, Pose.identity().rotation), np.zeros(3), np.zeros(3)),
            messages.encode_pose(header, Pose(PLACE, camera_rotation(0, 0))),
        ]
        if self._tick % 2:
            contents += [messages.encode_image(header, self._depth), messages.encode_camera(header, self._lens)]
        for publisher, message in zip(self._publishers, contents, strict=False):
            publisher.publish(message)
        if self._camera:
            self._image.header.stamp, self._image.data[0] = messages.stamp(now_s + self.stamp_lead_s), self._tick % 256
            self._camera.publish(self._image)


def _stamps(*stamped):
    return [messages.seconds(each.header.stamp) for each in stamped]


@contextlib.contextmanager
def fed(roles, size, **settings):
    with ros_context():
        feeder = Feeder(size)
        try:
            for role in roles:
                given = [f"{name}:={value}" for name, value in settings.items() if name in NODES[role].parameters]
                words = [word for each in given for word in ("-p", each)]
                command = [sys.executable, "-m", f"dvg.nodes.{role}", "--ros-args", *words]
                feeder.processes[role] = psutil.Popen(command, env=os.environ | graph_environment())
            yield feeder
        finally:
            for process in feeder.processes.values():
                process.kill()
                process.wait()
            feeder.node.destroy_node()
