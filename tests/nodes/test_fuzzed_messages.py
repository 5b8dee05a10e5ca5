"""Whatever a message holds, it is dropped or used, and the guard's setpoint stays within the vehicle's limits."""

import array
import contextlib

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sensor_msgs.msg import CameraInfo, Image, LaserScan, PointCloud2, PointField
from std_msgs.msg import Header

from dvg.flight.guard import Command, Guard
from dvg.nodes import messages
from dvg.nodes.ranges import decode_cloud, decode_scan
from dvg_geometry.pose import Pose
from dvg_geometry.readings import DepthImage
from rig.airframe import DESCRIPTION, airframe

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")
CLOUD = {"kind": "cloud", "view_deg": 360, "lowest_deg": -30, "highest_deg": 30, "spacing_deg": 4, "range_m": 12}
VEHICLE = airframe(sensors=[*DESCRIPTION["sensors"], CLOUD | {"sky": "clear"}, {"kind": "scan", "range_m": 12}])

FIELDS = [PointField(name=name, offset=4 * axis, datatype=7, count=1) for axis, name in enumerate("xyz")]

numbers = st.floats(width=32) | st.floats(-20, 20, width=32)
counts = st.integers(0, 8) | st.integers(0, 2**32 - 1)


def floats(count):
    return st.lists(numbers, min_size=count, max_size=count)


def with_data(message, values):
    message.data = array.array("B", np.array(values, "<f4").tobytes())
    return message


@st.composite
def depth(draw):
    width, height = draw(st.integers(0, 6)), draw(st.integers(0, 6))
    image = Image(width=width, height=height, step=draw(st.just(4 * width) | counts), encoding="32FC1")
    fx, fy, cx, cy = draw(floats(4))
    info = CameraInfo(width=width, height=height, k=[fx, 0.0, cx, 0.0, fy, cy, 0.0, 0.0, 1.0])
    with_data(image, draw(floats(width * height)))
    return lambda: DepthImage(messages.decode_depth(image), messages.decode_camera(info))


@st.composite
def cloud(draw):
    count, step = draw(st.integers(0, 6)), draw(st.just(12) | counts)
    fields = [
        PointField(name=n, offset=draw(st.just(4 * i) | counts), datatype=7, count=1) for i, n in enumerate("xyz")
    ]
    message = PointCloud2(
        height=1, width=draw(st.just(count) | counts), fields=fields, point_step=step, row_step=12 * count
    )
    with_data(message, draw(floats(3 * count)))
    return lambda: decode_cloud(message)


@st.composite
def scan(draw):
    limits = dict(zip(("angle_min", "angle_increment", "range_min", "range_max"), draw(floats(4)), strict=True))
    message = LaserScan(**limits, ranges=array.array("f", draw(st.lists(numbers, max_size=6))))
    return lambda: decode_scan(message)


@settings(max_examples=250)
@given(depth(), cloud(), scan(), floats(6), floats(3))
def test_no_message_breaks_the_guard(depth, cloud, scan, command, subject):
    guard, lens = Guard(VEHICLE), VEHICLE.sensors[0].pinhole()
    sound = [DepthImage(np.full((lens.height, lens.width), np.inf, "f4"), lens)]
    sound += [
        decode_cloud(with_data(PointCloud2(height=1, width=1, fields=FIELDS, point_step=12, row_step=12), [9, 0, 0]))
    ]
    sound += [decode_scan(LaserScan(angle_increment=0.1, range_max=12.0, ranges=[9.0] * 8))]
    asked = messages.encode_command(Header(), Command(*np.reshape(command, (2, 3))))
    for tick, now_s in enumerate((1.0, 1.05, 1.1)):
        guard.take_odometry(now_s, now_s, Pose.identity(), np.zeros(3))
        for sensor, decode in enumerate((depth, cloud, scan)):
            with contextlib.suppress(ValueError):
                guard.take_reading(now_s, now_s, decode() if tick else sound[sensor], sensor)
        guard.take_command(now_s, now_s, messages.decode_command(asked))
        setpoint = guard.decide(now_s).setpoint
        assert np.isfinite([*setpoint.state.ravel(), setpoint.heading_rad, *setpoint.aim_rad]).all()
        assert np.linalg.norm(setpoint.state[2]) <= VEHICLE.limits.jerk_mps3 * 0.1 + 1e-9
    with contextlib.suppress(ValueError):
        message = messages.encode_pose(Header(), Pose(np.array(subject), Pose.identity().rotation))
        assert np.isfinite(messages.decode_subject(message)).all()
