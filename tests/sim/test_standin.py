"""The stand-in's quirks, against recordings of PX4."""

import numpy as np
import pytest
from pymavlink import mavutil
from pymavlink.dialects.v20 import development as mavlink

from dvg_geometry.px4 import Mode
from dvg_sim.standin.commander import Commander
from dvg_sim.standin.server import StandIn
from rig.ground import Ground
from rig.tap import parser

MODES = {"OFFBOARD": Mode.OFFBOARD, "HOLD": Mode.HOLD, "RTL": Mode.RETURN, "POSCTL": Mode.POSITION}


class Bench:
    def __init__(self, loss_action=5, sticks=False):
        self.px4, self.ground = StandIn(Commander(1.0, 30)), Ground()
        self.px4.commander.parameters["COM_OBL_RC_ACT"], self.ground.transmitting = loss_action, sticks

    def set_velocity(self, north, east, down, yaw_deg=0):
        fields = 0, 1, 1, 1, 2503, 0, 0, 0, north, east, down, 0, 0, 0, np.radians(yaw_deg), 0
        self.ground.send(mavlink.MAVLink_set_position_target_local_ned_message(*fields))

    def step(self, dt):
        """The results that it acknowledges."""
        self.px4.receive(b"".join(self.ground.transmit()))
        self.px4.step(self.px4.time_s + dt)
        heard = parser().parse_buffer(b"".join(self.px4.outbox.drain())) or ()
        return [message.result for message in heard if message.get_type() == "COMMAND_ACK"]


def acknowledgements():
    bench, results = Bench(), []
    for streaming in (False, False, False, True):
        if streaming:
            bench.set_velocity(0, 0, 0)
        bench.ground.set_mode(Mode.OFFBOARD)
        results += bench.step(0.1)
    return results


def test_a_mode_is_acknowledged_twice_and_first_always_as_accepted():
    assert acknowledgements() == [0, 1, 0, 1, 0, 1, 0, 0]


def test_px4_acknowledged_the_same(shared):
    log = mavutil.mavlink_connection(str(shared / "px4" / "flight.tlog"))
    heard = iter(lambda: log.recv_match(type="COMMAND_ACK"), None)
    assert [message.result for message in heard if message.command == 176] == acknowledgements()
    log.close()


@pytest.mark.parametrize(
    ("name", "until_s", "set_up"),
    [
        ("nan_all", 78.5, {}),
        ("nan_vx", 85.9, {}),
        ("nan_vxy", 93.3, {}),
        ("nan_vz", 100.7, {}),
        ("inf_vx", 115.5, {}),
        ("nan_yaw", 108.0, {}),
        ("loss_then_resume", 77.0, {}),
        ("loss_then_resume", 83.0, {}),
        ("loss_default_no_rc", 45.5, {"loss_action": 0}),
        ("loss_default_with_rc", 150.9, {"loss_action": 0, "sticks": True}),
    ],
)
def test_given_px4s_setpoints_it_ends_in_px4s_mode_at_px4s_speed(shared, name, until_s, set_up):
    log = np.genfromtxt(shared / "px4" / f"{name}.csv", delimiter=",", names=True, dtype=None, encoding="utf-8")
    log, bench = log[log["t_s"] < until_s], Bench(**set_up)
    for index, (row, dt) in enumerate(zip(log, np.diff(log["t_s"]), strict=False)):
        if row["sp_age_s"] < 0.06:
            bench.set_velocity(row["sp_vx"], row["sp_vy"], row["sp_vz"], row["sp_yaw_deg"])
        if index == 5:
            bench.ground.set_mode(Mode.OFFBOARD)
        bench.step(dt)
    assert bench.px4.commander.mode is MODES[log[-1]["mode"]]
    if log[-1]["mode"] == "OFFBOARD":
        assert bench.px4.commander.vehicle.velocity[1] == pytest.approx(log[-1]["vn"], abs=0.6)


def test_an_explicit_hold_cancels_the_re_entry():
    for holds, mode in ((False, Mode.OFFBOARD), (True, Mode.HOLD)):
        bench = Bench()
        bench.set_velocity(0, 0, 0)
        bench.ground.set_mode(Mode.OFFBOARD)
        bench.step(20)
        if holds:
            bench.ground.set_mode(Mode.HOLD)
        bench.set_velocity(2, 0, 0)
        bench.step(0.1)
        assert bench.px4.commander.mode is mode
