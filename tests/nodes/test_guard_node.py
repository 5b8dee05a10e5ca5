"""The guard alone, as a process, for a planner that is not dvg's."""

import subprocess
import sys
import time

import numpy as np
import pytest
import rclpy
import yaml
from rclpy.signals import SignalHandlerOptions
from sensor_msgs.msg import Image
from std_msgs.msg import Header

from dvg.config import load_vehicle
from dvg.flight.guard import Command
from dvg.nodes import messages, ranges, topics
from dvg_geometry.pose import Pose
from dvg_geometry.vehicle import Vehicle
from dvg_sim.course import Course
from dvg_sim.ranging import RangeSensor
from support import wait_for

pytestmark = pytest.mark.real_time


def test_it_stops_at_a_wall_that_three_kinds_of_sensor_show(tmp_path):
    description = load_vehicle("stereo-6m").model_dump(mode="json")
    cloud = {"kind": "cloud", "view_deg": 180, "lowest_deg": -40, "highest_deg": 10, "spacing_deg": 2, "range_m": 20}
    description["sensors"] += [cloud, {"kind": "scan", "range_m": 10}]
    (tmp_path / "v.yaml").write_text(yaml.safe_dump(description))
    vehicle, course = Vehicle.model_validate(description), Course(np.empty(0), np.array([7, 0, 9, 1, 50, 9, 0]))
    arguments = "-m", "dvg.nodes.guard", "--ros-args", "-p", f"vehicle:={tmp_path / 'v.yaml'}"
    rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
    node, setpoints, statuses = rclpy.create_node("planner_of_my_own"), [], []
    node.create_subscription(topics.SETPOINT.kind, topics.SETPOINT.name, setpoints.append, 10)
    node.create_subscription(topics.DIAGNOSTICS.kind, "/diagnostics", lambda array: statuses.extend(array.status), 10)
    sent = [topics.ODOMETRY, topics.DESIRED_VELOCITY, *(t for s in vehicle.sensors for t in topics.sensor_topics(s))]
    publishers, sensors = [node.create_publisher(t.kind, t.name, 1) for t in sent], [*map(RangeSensor, vehicle.sensors)]

    def publish():
        state = messages.decode_setpoint(setpoints[-1]).state if setpoints else np.array([[0, 0, 5.0], [0] * 3])
        body, header = Pose(state[0], Pose.identity().rotation), Header(stamp=node.get_clock().now().to_msg())
        depth, cloud, scan = (sensor.read(course.depth, body) for sensor in sensors)
        millimetres = np.where(np.isfinite(depth.depth_m), depth.depth_m * 1000, 9000).astype("<u2")
        height, width = millimetres.shape
        image = Image(header=header, height=height, width=width, step=2 * width, encoding="16UC1")
        image.data.frombytes(millimetres.tobytes())
        contents = (
            messages.encode_odometry(header, body, state[1], np.zeros(3)),
            messages.encode_command(header, Command(np.array([2.0, 0, 0]), np.zeros(3))),
            *(image, messages.encode_camera(header, depth.camera)),
            *(ranges.encode_cloud(header, cloud), ranges.encode_scan(header, scan)),
        )
        for publisher, message in zip(publishers, contents, strict=True):
            publisher.publish(message)

    def spin_until(condition, timeout_s):
        wait_for(lambda: [rclpy.spin_once(node, timeout_sec=0) for _ in range(4)] and condition(), timeout_s)

    node.create_timer(0.05, publish)
    with subprocess.Popen([sys.executable, *arguments]) as guard:
        try:
            spin_until(lambda: statuses and statuses[-1].message == "obstacle", 90)
            spin_until(lambda: messages.decode_setpoint(setpoints[-1]).state[0, 0] > 3, 30)
            until_s = time.monotonic() + 3
            spin_until(lambda: time.monotonic() > until_s, 10)
        finally:
            guard.terminate()
            node.destroy_node()
            rclpy.shutdown()
    assert max(messages.decode_setpoint(setpoint).state[0, 0] for setpoint in setpoints) < 6 - vehicle.margin_m
    assert {item.key: item.value for item in statuses[-1].values}["sky.depth"] == "clear"
