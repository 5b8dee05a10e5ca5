"""Every fault in docs/safety.md: how it is caused, and what must follow. Both rigs run this one table."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from pymavlink.dialects.v20 import development as mavlink
from scipy.spatial.transform import Rotation

from dvg_geometry.pose import rotation_from_wxyz, wxyz
from dvg_geometry.px4 import Mode


@dataclass(frozen=True)
class Fault:
    cause: Callable
    reasons: tuple[str, ...]  # with which the shot may end
    brakes_within_s: float | None = None
    lets_go: bool = False  # dvg sends no more setpoints and asks for no mode; otherwise it stops, then asks for Hold
    fatal: bool = False  # to a run of real processes

    @property
    def deadline_s(self):
        """A lost link must be let go before PX4 could go into its failsafe, and out of it again."""
        return self.brakes_within_s or (0.5 if self.reasons == ("link_lost",) else 0.2)

    def took_s(self, tap, fault_s, unharmed=None):
        """Until braking begins or setpoints end; for a change of mode, from the telemetry that shows it."""
        if not self.lets_go:
            return tap.braking_after_s(fault_s, unharmed)
        by_px4 = self.reasons in (("takeover",), ("failsafe",), ("rc_lost",))
        return tap.silent_after_s(tap.left_offboard_s(fault_s) if by_px4 else fault_s)


def sensor(name, fault):
    return lambda rig: rig.sensors.update({name: fault})


def edit(kind, change):
    return lambda rig: rig.tap.edits.update({kind: change})


def setting(**values):
    return lambda message: vars(message).update(values)


def drop(_message):
    return False


def shifted(resets, metres, degrees):
    def change(odometry):
        odometry.reset_counter, odometry.x = (odometry.reset_counter + resets) % 256, odometry.x + metres
        odometry.q = wxyz(Rotation.from_euler("z", degrees, degrees=True) * rotation_from_wxyz(odometry.q))

    return edit("ODOMETRY", change)


def cut(up, down):
    return lambda rig: vars(rig.tap).update(cut_up=up, cut_down=down)


def move_sticks(rig):
    rig.ground.channels[:2] = 1900, 1900
    rig.run(0.1)
    rig.ground.channels[:2] = 1500, 1500


GUARDED, RESET, INVALID = ("guard_fault",), ("estimator_reset",), ("estimator_invalid",)
FAULTS = {
    "planner dead": Fault(lambda rig: rig.kill("planner"), (*GUARDED, "interrupted"), 0.7, fatal=True),
    "planner frozen": Fault(lambda rig: rig.freeze("planner"), GUARDED, 0.7),
    "planner late": Fault(lambda rig: rig.slow_policy(), GUARDED, 0.7),
    "camera dead": Fault(sensor("camera", "dead"), GUARDED, 0.7),
    "camera frozen": Fault(sensor("camera", "frozen"), GUARDED, 0.7),
    "camera late": Fault(sensor("camera", -0.5), GUARDED, 0.7),
    "guard dead": Fault(lambda rig: rig.kill("guard"), ("guard_silent", "interrupted"), 0.3, fatal=True),
    "guard frozen": Fault(lambda rig: rig.freeze("guard"), ("guard_silent",), 0.3),
    "depth dead": Fault(sensor("depth", "dead"), GUARDED, 0.3),
    "depth late": Fault(sensor("depth", -0.5), GUARDED, 0.3),
    "NaN command": Fault(lambda rig: rig.send_command(math.nan), GUARDED, 0.3),
    "infinite command": Fault(lambda rig: rig.send_command(math.inf), GUARDED, 0.3),
    "autopilot dead": Fault(lambda rig: rig.kill("autopilot"), (), lets_go=True, fatal=True),
    "autopilot frozen": Fault(lambda rig: rig.freeze("autopilot"), ("autopilot_stalled",), lets_go=True),
    "ground station takes over": Fault(lambda rig: rig.ground.set_mode(Mode.HOLD), ("takeover",), lets_go=True),
    "sticks take over": Fault(move_sticks, ("takeover",), lets_go=True),
    "estimator resets": Fault(shifted(1, 5, 30), RESET),
    "reset counter alone": Fault(shifted(-1, 0, 0), RESET),
    "position jumps": Fault(shifted(0, 5, 0), RESET),
    "heading jumps": Fault(shifted(0, 0, 30), RESET),
    "estimate is NaN": Fault(edit("ODOMETRY", setting(x=math.nan)), INVALID),
    "estimator loses its aid": Fault(edit("ESTIMATOR_STATUS", setting(flags=0b11_1111)), INVALID),
    "link lost": Fault(cut(True, True), ("link_lost",), lets_go=True),
    "uplink lost": Fault(cut(True, False), ("failsafe",), lets_go=True),
    "downlink lost": Fault(cut(False, True), ("link_lost",), lets_go=True),
    "RC lost": Fault(lambda rig: vars(rig.ground).update(transmitting=False), ("rc_lost",), lets_go=True),
    "battery low": Fault(
        edit("BATTERY_STATUS", setting(charge_state=mavlink.MAV_BATTERY_CHARGE_STATE_LOW)), ("battery_low",)
    ),
    "PX4 failsafe": Fault(edit("SET_POSITION_TARGET_LOCAL_NED", drop), ("failsafe",), lets_go=True),
    "gimbal silent": Fault(edit("GIMBAL_DEVICE_ATTITUDE_STATUS", drop), ("gimbal_silent",), 0.7),
    "depth from the future": Fault(sensor("depth", 1.0), GUARDED, 0.3),
    "camera from the future": Fault(sensor("camera", 50 * 365 * 86400.0), GUARDED, 0.7),
    "clock steps forward": Fault(lambda rig: rig.step_clock(3600), ("clock_step",), 0.3),
    "clock steps back": Fault(lambda rig: rig.step_clock(-2), ("clock_step",), 0.3),
    "second depth publisher": Fault(lambda rig: rig.add_publisher(), ("foreign_publisher",)),
}


def assert_handled(fault, tap, fault_s, end_reason):
    """What holds whatever the timing, once the shot is over and the fault has been mended for a while."""
    assert end_reason in fault.reasons or not fault.reasons
    assert tap.mode != Mode.OFFBOARD
    if fault.reasons:
        assert any(end_reason in text for text in tap.texts(fault_s))
    if fault.lets_go:
        assert not tap.modes_asked(fault_s)
        return
    assert set(tap.modes_asked(fault_s)) == {Mode.HOLD}
    setpoints = [message for _, message in tap.setpoints(fault_s)]
    velocities = np.array([(message.vx, message.vy, message.vz) for message in setpoints])
    if fault.reasons in (RESET, INVALID):
        assert math.isnan(setpoints[-1].x) and math.isnan(setpoints[-1].yaw)
    else:
        assert np.linalg.norm(velocities[-1]) < 0.15
        assert np.linalg.norm(np.diff(velocities, axis=0), axis=1).max() < 1  # a ramp, not a step
