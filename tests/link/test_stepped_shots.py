"""Shots on the stepped clock, seen from the MAVLink side."""

import math

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.spatial.transform import Rotation

from dvg.flight.engagement import Request, Rules
from dvg.flight.reason import Reason
from dvg.flight.seen_space import FREE, UNKNOWN
from dvg.flight.state import EndReason, Phase
from dvg.link.px4 import STREAMS
from dvg_geometry.pose import wxyz
from dvg_geometry.px4 import Mode
from rig.airframe import airframe
from rig.faults import FAULTS, drop, move_sticks, setting
from rig.stepped import SteppedFlight

SET_MODE, START_VIDEO, STOP_VIDEO = 176, 2500, 2501


def until_idle(flight):
    flight.wait_for(lambda: flight.state.phase is Phase.WAITING, 20)
    flight.run(1)


def test_the_vehicle_files_channels_pause_a_shot_and_reach_the_planner():
    flight = SteppedFlight(airframe(channels={"pause": 6, "pace": 7, "mark": 12}))
    flight.ground.channels[5:7] = 1000, 1750
    flight.start().run(3)
    assert flight.link.telemetry.status(flight.now_s, False).controls == {"pause": -1, "pace": 0.5}  # 12 is unused
    flight.ground.channels[5] = 2000
    flight.run(4)
    assert flight.state.phase is Phase.PAUSED and flight.tap.speed < 0.1
    flight.ground.channels[5] = 1000
    flight.run(3)
    assert flight.state.phase is Phase.FLYING and flight.tap.speed > 1.5
    flight.ask(Request.STOP)
    for flight.ground.channels[5] in (2000, 1000):  # it starts nothing
        until_idle(flight)
    assert (flight.state.phase, flight.state.shot) == (Phase.WAITING, 1)
    with pytest.raises(ValueError, match="a channel of its own"):
        airframe(channels={"pace": 8})


def test_a_shot_begins_on_the_switchs_rising_edge_and_ends_on_its_falling_one():
    flight = SteppedFlight()
    for shot in (1, 2):
        flight.ground.set_switch(True)
        flight.run(3)
        assert (flight.state.phase, flight.state.shot, flight.px4.camera.recording) == (Phase.FLYING, shot, True)
        flight.ground.set_switch(False)
        until_idle(flight)
        assert (flight.tap.mode, flight.px4.camera.recording, flight.px4.gimbal.owner) == (Mode.HOLD, False, (0, 0))
    told = [text.removeprefix("dvg: ") for text in flight.tap.texts()]
    assert sorted(told[-5:]) == [
        "has let go of the vehicle", "shot 2 ended: stopped", "shot 2 started", "the camera has stopped recording",
        "the camera is recording",
    ]  # fmt: skip


def test_a_switch_that_is_found_on_starts_nothing():
    flight = SteppedFlight(switch_on=True)
    flight.run(2)
    flight.ground.set_switch(False)
    flight.run(0.2)
    flight.ground.transmitting = False  # and it is moved while the signal is lost
    flight.run(1)
    flight.ground.set_switch(True)
    flight.ground.transmitting = True
    flight.run(3)
    assert flight.state.shot == 0 and not flight.tap.setpoints()


def test_a_refused_offboard_is_retried_a_few_times_whatever_the_acknowledgements_say():
    flight = SteppedFlight()
    flight.px4.commander.ask_mode = lambda mode: False
    assert flight.ask(Request.START) is None
    until_idle(flight)
    orders = [time_s for time_s, sent in flight.tap.of_kind("COMMAND_LONG") if sent.command == SET_MODE]
    assert 2 < len(orders) < 10 and (flight.state.shot, flight.state.end_reason) == (0, EndReason.NO_OFFBOARD)
    assert sum(time_s < orders[0] for time_s, _ in flight.tap.setpoints()) >= 5
    assert max(math.hypot(sent.vx, sent.vy, sent.vz) for _, sent in flight.tap.setpoints()) < 0.05
    assert any("did not enter Offboard" in text for text in flight.tap.texts())


def test_a_delayed_offboard_is_waited_for():
    flight = SteppedFlight()
    flight.tap.edits["COMMAND_LONG"] = lambda sent: sent.command != SET_MODE
    flight.ask(Request.START)
    flight.run(2)
    assert flight.state.phase is Phase.ENGAGING
    flight.tap.mend()
    flight.wait_for(lambda: flight.state.phase is Phase.FLYING, 1)


@pytest.mark.parametrize(
    ("parameters", "fix"),
    [
        ({"COM_RC_OVERRIDE": 1}, "set COM_RC_OVERRIDE to 3"),
        ({"COM_RC_OVERRIDE": None, "MAN_OVERRIDE_SPD": -1.0}, "set MAN_OVERRIDE_SPD to 1"),
        ({"COM_RC_OVERRIDE": None}, "could be read"),
        ({"COM_OF_LOSS_T": 1.0}, "set COM_OF_LOSS_T to 0.5"),
        ({"COM_OBL_RC_ACT": 3}, "COM_OBL_RC_ACT to 5 (Hold)"),
    ],
)
def test_parameters_are_read_again_before_each_shot_and_a_bad_one_refuses_it(parameters, fix):
    flight = SteppedFlight()
    commander, good = flight.px4.commander, flight.px4.commander.parameters
    commander.parameters = {name: value for name, value in (good | parameters).items() if value is not None}
    assert fix in flight.ask(Request.START)
    assert fix in flight.tap.texts()[-1]
    flight.run(1)
    assert not flight.tap.setpoints()
    commander.parameters = good
    flight.start()


@pytest.mark.parametrize(
    ("name", "phrase"),
    [
        ("battery low", "battery is low"),
        ("RC lost", "no sticks"),
        ("gimbal silent", "gimbal is silent"),
        ("estimator loses its aid", "no valid position"),
        ("depth from the future", "depth/image_raw is stamped 0.98 s in the future"),
        ("camera dead", "nothing usable comes on camera/image_raw"),
        ("second depth publisher", "second publisher"),
        ("link lost", "not answering"),
    ],
)
def test_a_fault_before_the_shot_refuses_it(name, phrase):
    flight = SteppedFlight()
    FAULTS[name].cause(flight)
    flight.run(1.5)
    assert phrase in flight.ask(Request.START)
    assert not flight.tap.setpoints()


def test_after_a_takeover_the_switch_must_be_moved_again():
    flight = SteppedFlight()
    flight.ground.set_switch(True)
    flight.run(3)
    move_sticks(flight)
    flight.run(0.2)
    taken_s = flight.now_s
    flight.run(8)
    assert (flight.tap.mode, flight.tap.setpoints(taken_s)) == (Mode.POSITION, [])
    flight.ground.set_switch(False)
    flight.run(0.2)
    flight.ground.set_switch(True)
    flight.wait_for(lambda: flight.state.shot == 2, 1)


def test_an_estimator_reset_brings_no_lunge_and_clears_both_memories():
    flight = SteppedFlight().start()
    flight.run(4)
    ahead = np.add(flight.body.position, [(5, 0, 0), (5.1, 0, 0)])
    assert flight.guard._space.first_blocked(ahead[None])[1] == FREE
    flight.sensors["depth"] = "dead"
    # The vehicle is where it was, but PX4 now takes that to be 5 m to the left, and its heading 30 degrees off.
    flight.body.position, flight.body.yaw_rad = np.add(flight.body.position, (0, 5, 0)), math.radians(30)
    flight.tap.edits["ODOMETRY"] = setting(reset_counter=1)
    flight.path.clear()
    flight.run(5)
    assert flight.state.end_reason is EndReason.ESTIMATOR_RESET
    assert np.ptp(np.array(flight.path)[:, 1]) < 0.3
    assert flight.guard._space.first_blocked(ahead[None])[1] == UNKNOWN
    flight.sensors.clear()
    flight.run(1)
    flight.questions.clear()
    flight.start()
    assert flight.questions[0].first and flight.questions[0].executed is None


def test_telemetry_that_queued_up_in_a_stall_keeps_its_age():
    flight = SteppedFlight()
    flight.ground.command(511, 331, 20_000)
    flight.px4.commander.parameters["MIS_TAKEOFF_ALT"] = 40.0
    flight.ground.set_mode(Mode.TAKEOFF)
    flight.run(3)
    flight.freeze("autopilot")
    flight.run(1)
    backlog, flight.port.inbox = flight.port.inbox, flight.port.inbox[:20]
    assert flight.link.poll(flight.now_s).estimate_valid is False
    assert flight.now_s - flight.link.telemetry.estimate.newest.time_s > 0.75
    flight.port.inbox = backlog[20:]
    flight.link.poll(flight.now_s)
    newest = flight.link.telemetry.estimate.newest
    assert flight.now_s - newest.time_s < 0.05 and flight.body.velocity[2] > 1
    assert newest.body.position[2] == pytest.approx(flight.body.position[2], abs=0.05)


def test_an_image_is_paired_with_the_pose_at_its_capture():
    flight = SteppedFlight()
    flight.sensors["camera"] = -0.18
    flight.run(1)
    flight.start().run(5)
    question = flight.questions[-1]
    steps_ago = (flight.now_s - question.capture_s) * 100
    assert steps_ago > 19 and flight.tap.speed > 3.5
    assert_allclose(question.camera.position, flight.path[-1 - round(steps_ago)], atol=0.06)


@pytest.mark.parametrize(
    ("compass_deg", "north", "east"), [(0, 4, 0), (90, 0, 4), (180, -4, 0), (270, 0, -4), (30, 3.464, 2)]
)
def test_camera_forward_is_flown_along_the_compass_heading(compass_deg, north, east):
    flight = SteppedFlight(heading_rad=math.radians(90 - compass_deg))
    assert np.allclose(np.abs(flight.tap.latest["ODOMETRY"].q), np.abs(yaw_pitch(compass_deg, 0)), atol=1e-3)
    flight.start().run(5)
    sent = flight.tap.setpoints()[-1][1]
    assert_allclose([sent.vx, sent.vy, sent.vz], [north, east, 0], atol=0.03)
    assert math.cos(sent.yaw - math.radians(compass_deg)) > 0.9999
    assert_allclose([sent.afx, sent.afy, sent.type_mask], [0.2 * north, 0.2 * east, 0], atol=0.03)  # against drag


def yaw_pitch(yaw_deg, pitch_deg):
    return wxyz(Rotation.from_euler("ZY", [yaw_deg, pitch_deg], degrees=True))


@pytest.mark.parametrize(
    ("flags", "yaw_deg"),
    [(12, 30), (12 | 16, 120), (12 | 32, 30), (12 | 16 | 32, 30), (12 | 64, 120)],
    ids=["follow", "lock", "vehicle frame", "lock in the vehicle frame", "follow in the earth frame"],
)
def test_a_gimbal_30_right_and_45_down_of_east_gives_one_pose_which_the_planner_uses(flags, yaw_deg):
    flight = SteppedFlight(heading_rad=0.0)
    flight.tap.edits["GIMBAL_DEVICE_ATTITUDE_STATUS"] = setting(flags=flags, q=yaw_pitch(yaw_deg, -45))
    flight.run(0.2)
    east_north_up = [0.6124, -0.3536, -0.7071]
    assert_allclose(flight.camera.rotation.apply([0, 0, 1]), east_north_up, atol=1e-3)
    assert_allclose(flight.camera.rotation.apply([1, 0, 0]), [-0.5, -0.866, 0], atol=1e-3)  # a level horizon
    flight.start().run(0.3)
    asked = flight.planner.command(flight.now_s).velocity
    assert_allclose(asked / np.linalg.norm(asked), east_north_up, atol=0.02)


@pytest.mark.parametrize(("kind", "pitches"), [("three-axis", True), ("pitch", True), ("none", False)])
def test_a_pan_and_tilt_goes_to_the_axes_that_there_are(kind, pitches):
    flight = SteppedFlight(airframe(gimbal=kind), motion=(0, 0, 0, -0.02, 0.05, 0)).start()
    flight.run(5)
    forward = flight.camera.rotation.apply([0, 0, 1])
    assert math.atan2(forward[1], forward[0]) < -0.7  # to the right
    assert (forward[2] < -0.3) == pitches == bool(flight.tap.of_kind("GIMBAL_MANAGER_SET_ATTITUDE"))
    assert (flight.body.yaw_rad < -0.7) == (kind != "three-axis")


def test_a_slow_gimbal_still_gives_a_pose_for_every_frame():
    flight = SteppedFlight()
    flight.ground.command(511, 285, 125_000)
    flight.start().run(3)
    assert flight.state.phase is Phase.FLYING
    assert np.diff(flight.planner._cameras._times).max() < 1 / 15


def test_a_recording_that_the_pilot_began_is_left_running():
    flight = SteppedFlight()
    flight.px4.camera.recording = True
    flight.run(1)
    flight.start().ask(Request.STOP)
    until_idle(flight)
    assert flight.px4.camera.recording
    assert not {START_VIDEO, STOP_VIDEO} & {sent.command for sent in flight.tap.commands()}


def test_the_pilot_is_told_of_a_camera_that_does_not_record():
    flight = SteppedFlight()
    flight.tap.edits["COMMAND_LONG"] = lambda sent: sent.command != START_VIDEO
    flight.start().run(4)
    assert "dvg: the camera did not start recording" in flight.tap.texts()
    assert sum(sent.command == START_VIDEO for sent in flight.tap.commands()) == 5
    assert flight.state.phase is Phase.FLYING


@pytest.mark.parametrize(("harm", "cause"), [("fill_disk", "a full disk"), ("kill", "fallen silent")])
def test_the_recorders_trouble_is_told_and_changes_no_setpoint(harm, cause):
    harmed, twin = SteppedFlight().start(), SteppedFlight().start()
    harmed.fill_disk() if harm == "fill_disk" else harmed.kill("recorder")
    for flight in (harmed, twin):
        flight.run(2)
    assert [sent.to_dict() for _, sent in harmed.tap.setpoints()] == [
        sent.to_dict() for _, sent in twin.tap.setpoints()
    ]
    assert cause in harmed.tap.texts()[-1]


def test_a_shadow_shot_proposes_from_where_the_pilot_is_and_sends_nothing():
    flight = SteppedFlight(rules=Rules(6, shadow=True))
    flight.px4.commander.parameters |= {"MIS_TAKEOFF_ALT": 40.0, "COM_RC_OVERRIDE": 1}
    flight.start().run(3.5)
    assert flight.verdict.reason is not Reason.TRACKING_ERROR and flight.verdict.setpoint.state[1, 0] > 3
    assert_allclose(flight.verdict.setpoint.state[0], flight.body.position, atol=0.2)
    flight.ground.set_mode(Mode.TAKEOFF)
    until_idle(flight)
    assert flight.state.end_reason is EndReason.COMPLETED
    flight.tap.assert_only_listened()


def test_a_simulator_that_stops_proving_itself_is_let_go():
    flight = SteppedFlight(simulated=True).start()
    flight.tap.edits["HIL_STATE_QUATERNION"] = drop
    until_idle(flight)
    assert flight.state.end_reason is EndReason.LINK_LOST
    assert "not answering" in flight.ask(Request.START)


def test_what_dvg_asks_for_and_sends_fits_telem2():
    """With all that PX4 sends there by itself, 24.4 kB/s, counted on top."""
    from pymavlink.dialects.v20.development import mavlink_map

    flight = SteppedFlight().start()
    since_s = flight.now_s
    flight.run(2)
    assert sum(len(sent.get_msgbuf()) for time_s, sent in flight.tap.sent if time_s > since_s) / 2 < 6_000
    assert sum((mavlink_map[stream].unpacker.size + 12) * rate for stream, rate in STREAMS.values()) + 24_400 < 46_000
