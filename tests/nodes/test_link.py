"""Real MAVSDK against the stand-in."""

import math
import time
from contextlib import closing

import numpy as np
import pytest
from numpy.testing import assert_allclose

from dvg.flight.reference import Setpoint
from dvg.link.connect import open_link
from dvg.settings import Settings
from dvg_geometry.errors import DvgError
from support import stand_in, wait_for


def connect(px4, vehicle, takeoff=False):
    return closing(open_link(Settings(connection=px4.url, takeoff=takeoff), vehicle, lambda: False))


def test_a_setpoint_goes_out_once_in_ned_with_all_three_terms(vehicle):
    with stand_in() as px4, connect(px4, vehicle) as link:
        state = np.array([[1.0, 2, 3], [4, 5, 6], [0.1, 0.2, 0.3]])
        link.send_setpoint(Setpoint(state, math.radians(60), 0.5, (0, 0)), 0)
        wait_for(lambda: px4.setpoints)
        time.sleep(0.5)
        (sent,) = px4.setpoints
    assert (sent.coordinate_frame, sent.type_mask) == (1, 0)
    assert_allclose([sent.x, sent.y, sent.z, sent.vx, sent.vy, sent.vz], [2, 1, -3, 5, 4, -6])
    assert_allclose([sent.afx, sent.afy, sent.afz], [1.2, 0.9, -1.5], atol=1e-6)  # with a drag of 0.2 per second
    assert_allclose([sent.yaw, sent.yaw_rate], [math.radians(30), -0.5], atol=1e-6)


def test_telemetry_arrives_in_enu(vehicle):
    with stand_in(height_m=8) as px4, connect(px4, vehicle) as link:
        body = wait_for(link.estimate).body
    assert_allclose(body.position, [0, 0, 8], atol=1e-3)
    assert_allclose(body.rotation.apply([1, 0, 0]), [0, 1, 0], atol=1e-3)  # it starts facing north


@pytest.mark.parametrize(("takeoff", "action"), [(True, 5), (False, 0)])
def test_parameters_are_written_only_for_a_takeoff(vehicle, takeoff, action):
    with stand_in() as px4, connect(px4, vehicle, takeoff):
        assert px4.commander.parameters["COM_OBL_RC_ACT"] == action


def test_a_vehicle_that_proves_nothing_is_refused_untouched(vehicle):
    """It sits on loopback and even has the simulator's parameters."""
    with stand_in(height_m=0, reports_truth=False) as px4, pytest.raises(DvgError, match="counts as a real vehicle"):
        connect(px4, vehicle, takeoff=True)
    assert not px4.setpoints + px4.of_kind("PARAM_SET")
    assert {message.command for message in px4.of_kind("COMMAND_LONG")} <= {511, 512, 520}  # requests for messages
