"""Real MAVSDK against a vehicle behind a router."""

import socket
import time

import numpy as np
import pytest

from dvg.flight.announcer import Notice
from dvg.flight.autopilot import Output
from dvg.flight.reference import Setpoint
from dvg.link.connect import open_link
from dvg.settings import Settings
from dvg_geometry.errors import DvgError
from rig.airframe import airframe
from rig.faults import setting
from rig.router import VEHICLES, px4_sitl, running, stand_in
from rig.tap import packed, parser
from support import wait_for

pytestmark = pytest.mark.real_time

SETPOINT = Setpoint(np.array([[1.0, 2, 3], [4, 5, 6], [0.1, 0.2, 0.3]]), np.radians(60), 0.5, (0, 0))


def connect(router, **settings):
    return open_link(Settings(connection=router.url, **settings), airframe())


def listen(link, seconds):
    until_s = time.monotonic() + seconds
    while (now_s := time.monotonic()) < until_s:
        status = link.poll(now_s)
        time.sleep(0.02)
    return status


@pytest.mark.parametrize("vehicle", VEHICLES)
@pytest.mark.parametrize("transport", ["udpin", "udpout", "tcpin", "tcpout", "serial"])
def test_over_each_kind_of_link_a_setpoint_goes_out_once_in_ned(vehicle, transport):
    with vehicle(0, transport) as router, connect(router, system_id=1) as link:
        link.carry_out(Output(SETPOINT), time.monotonic())
        link.carry_out(Output(SETPOINT), time.monotonic() - 0.21)  # as if it had stalled after deciding
        status = listen(link, 0.6)
        ((_, sent),) = router.tap.setpoints()
    assert status.simulated and status.link_alive and status.parameters["COM_RC_OVERRIDE"] == 3
    assert (sent.coordinate_frame, sent.type_mask) == (1, 0)
    assert np.allclose([sent.x, sent.y, sent.z, sent.vx, sent.vy, sent.vz], [2, 1, -3, 5, 4, -6])
    assert np.allclose([sent.afx, sent.afy, sent.afz], [1.24, 0.92, -1.5])  # a level gain of 1.2, and drag
    assert np.allclose([sent.yaw, sent.yaw_rate], [np.radians(30), -0.5])


@pytest.mark.parametrize("vehicle", VEHICLES)
def test_dvg_speaks_with_its_vehicles_system_id_and_long_texts_arrive_whole(vehicle):
    texts = ["x" * 44, "y" * 45, "a long refusal, " * 9]
    with vehicle(0, system_id=7) as router, connect(router) as link:
        for text in texts:
            link.tell(Notice(text))
        wait_for(lambda: router.tap.texts() == [f"dvg: {text}" for text in texts])
    sources = {(sent.get_srcSystem(), sent.get_srcComponent()) for _, sent in router.tap.of_kind("STATUSTEXT")}
    assert sources == {(7, 195)}


@pytest.mark.px4
def test_px4_passes_the_texts_on_to_the_ground_station():
    with px4_sitl(0) as router, connect(router) as link, socket.socket(type=socket.SOCK_DGRAM) as station:
        station.bind(("127.0.0.1", 14550))
        station.settimeout(5)
        mavlink = parser()

        def is_heard():
            link.tell(Notice("shot 1 started"))
            data, px4 = station.recvfrom(65536)
            station.sendto(packed(mavlink.heartbeat_encode(6, 8, 0, 0, 4), 255, 190), px4)
            return any(
                getattr(message, "text", "") == "dvg: shot 1 started" for message in mavlink.parse_buffer(data) or ()
            )

        wait_for(is_heard)


def test_of_two_vehicles_one_must_be_named():
    def be_another(going):
        while going():
            other.sendto(packed(router.tap.latest["HEARTBEAT"].__class__(2, 12, 0, 0, 3, 3), 2, 1), address)
            time.sleep(0.5)

    with stand_in(system_id=3) as router, socket.socket(type=socket.SOCK_DGRAM) as other:
        address = "127.0.0.1", int(router.url.rpartition(":")[2])
        with running(be_another):
            with (
                pytest.raises(DvgError, match=r"several vehicles .* 2, 3\); choose one with --system-id"),
                connect(router),
            ):
                pass
            with connect(router, system_id=3) as link:
                status = listen(link, 1.2)
    assert status.armed and status.mode_changes == 1  # nothing of the other's heartbeat got in


@pytest.mark.parametrize("vehicle", VEHICLES)
@pytest.mark.parametrize(("looks_real", "takeoff", "loss_s"), [(False, True, 0.5), (False, False, 1), (True, True, 1)])
def test_parameters_are_written_only_to_a_proven_simulator_for_a_takeoff(vehicle, looks_real, takeoff, loss_s):
    """The one that looks real sits on loopback, and even has the simulator's parameters."""
    with vehicle(0, looks_real=looks_real, parameters={}) as router, connect(router, takeoff=takeoff) as link:
        status = link.poll(time.monotonic())
    assert (status.simulated, status.parameters["COM_OF_LOSS_T"]) == (not looks_real, loss_s)
    if loss_s == 1:
        router.tap.assert_only_listened()


def test_the_successor_of_com_rc_override_is_found():
    with stand_in(parameters={"MAN_OVERRIDE_SPD": 1.0}) as router:
        del router.px4.commander.parameters["COM_RC_OVERRIDE"]
        with connect(router, system_id=1) as link:
            assert link.poll(time.monotonic()).parameters["MAN_OVERRIDE_SPD"] == 1


def test_another_kind_of_autopilot_is_refused():
    with stand_in() as router:
        router.tap.edits["HEARTBEAT"] = setting(autopilot=3)
        with pytest.raises(DvgError, match="not PX4"), connect(router, system_id=1):
            pass
