import array

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sensor_msgs.msg import CameraInfo, Image, LaserScan, PointCloud2, PointField
from std_msgs.msg import Header

from dvg.flight.guard import Command
from dvg.flight.state import EndReason, FlightState, Phase
from dvg.nodes import messages, ranges
from dvg_geometry.frames import yaw_rotation
from dvg_geometry.pose import Pose


def image(encoding, width, step, data):
    return Image(height=1, width=width, step=step, encoding=encoding, data=array.array("B", data))


def test_odometrys_twist_is_in_the_body_frame():
    facing_north = Pose(np.zeros(3), yaw_rotation(np.pi / 2))
    linear = messages.encode_odometry(Header(), facing_north, np.array([-1.0, 3, 0]), np.zeros(3)).twist.twist.linear
    assert_allclose([linear.x, linear.y], [3, 1])


def test_millimetres_become_metres_and_zero_is_invalid():
    assert_allclose(messages.decode_depth(image("16UC1", 2, 4, [0xB8, 0x0B, 0, 0])), [[3, np.nan]])


@pytest.mark.parametrize(
    "message", [image("mono8", 4, 4, [0] * 4), image("32FC1", 2, 8, [0] * 5), image("32FC1", 0, 0, [])]
)
def test_a_malformed_image_is_refused(message):
    with pytest.raises(ValueError, match=r"encoding|size"):
        messages.decode_depth(message)


def test_a_command_in_another_frame_is_not_flown():
    message = messages.encode_command(Header(frame_id="base_link"), Command(np.ones(3), np.zeros(3)))
    assert np.isnan(messages.decode_command(message).velocity).all()


def test_state_is_plain_text_on_the_wire():
    state = FlightState(phase=Phase.STOPPING, shot=1, epoch=4, end_reason=EndReason.GUARD_SILENT)
    message = messages.encode_state(state)
    assert {item.key: item.value for item in message.values}["end_reason"] == "guard_silent"
    assert messages.decode_state(message) == state


def test_one_wall_in_millimetres_and_in_metres_is_the_same_wall():
    millimetres, metres = image("16UC1", 1, 2, np.uint16(3000).tobytes()), image("32FC1", 1, 4, np.float32(3).tobytes())
    assert_allclose(messages.decode_depth(millimetres), messages.decode_depth(metres), rtol=1e-6)


def cloud(layout, rows, padding=0):
    points = np.array(rows, np.dtype(layout))
    kinds = {"f4": PointField.FLOAT32, "f8": PointField.FLOAT64, "u2": PointField.UINT16}
    fields = [
        PointField(name=name, offset=at, datatype=kinds[kind.str[1:]])
        for name, (kind, at) in points.dtype.fields.items()
    ]
    message = PointCloud2(height=len(rows), width=len(rows[0]), fields=fields, point_step=points.itemsize)
    message.row_step, message.is_bigendian = points[0].nbytes + padding, layout[-1][1].startswith(">")
    message.data.frombytes(b"".join(row.tobytes() + bytes(padding) for row in points))
    return message


@pytest.mark.parametrize("kind", ["<f4", ">f4", "<f8"])
def test_a_cloud_is_read_whatever_its_layout(kind):
    message = cloud(
        [("ring", "u2"), ("z", kind), ("x", kind), ("y", kind)], [[(9, 3, 1, 2)], [(9, 6, 4, 5)]], padding=3
    )
    assert ranges.decode_cloud(message).points.tolist() == [[1, 2, 3], [4, 5, 6]]
    message.data.pop()
    with pytest.raises(ValueError, match="size"):
        ranges.decode_cloud(message)


def test_a_scan_follows_rep_117():
    message = LaserScan(angle_min=0.0, angle_increment=np.pi / 2, range_min=0.5, range_max=10.0)
    message.ranges = [2.0, -np.inf, np.inf, 3.0, np.nan, 0.0, 11.0]
    assert_allclose(ranges.decode_scan(message).points(), [[2, 0, 0], [0, 0.5, 0], [0, -3, 0]], atol=1e-6)


def test_the_view_is_that_of_the_rectified_image():
    info = CameraInfo(width=640, height=480, k=np.array([500.0, 0, 320, 0, 500, 240, 0, 0, 1]))
    assert messages.decode_camera(info).fx == 500
    info.p = np.array([450.0, 0, 310, 0, 0, 450, 240, 0, 0, 0, 1, 0])
    assert (messages.decode_camera(info).fx, messages.decode_camera(info).cx) == (450, 310)
