import array

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sensor_msgs.msg import Image
from std_msgs.msg import Header

from dvg.flight.guard import Command
from dvg.flight.state import EndReason, FlightState, Phase
from dvg.nodes import messages
from dvg_geometry.frames import yaw_rotation
from dvg_geometry.pose import Pose


def image(encoding, width, step, data):
    return Image(height=1, width=width, step=step, encoding=encoding, data=array.array("B", data))


def test_odometrys_twist_is_in_the_body_frame():
    facing_north = Pose(np.zeros(3), yaw_rotation(np.pi / 2))
    linear = messages.encode_odometry(Header(), facing_north, np.array([-1.0, 3, 0]), np.zeros(3)).twist.twist.linear
    assert_allclose([linear.x, linear.y], [3, 1])


def test_padded_bgr_rows_become_rgb():
    assert messages.decode_rgb(image("bgr8", 2, 8, [1, 2, 3, 4, 5, 6, 0, 0])).tolist() == [[[3, 2, 1], [6, 5, 4]]]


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
