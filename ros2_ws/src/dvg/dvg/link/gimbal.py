"""The camera's aim and its measured pose, by MAVLink's gimbal protocol v2 with PX4 as the manager."""

import math

import numpy as np

from dvg.link.clock import RemoteClock
from dvg.link.estimate import Estimate
from dvg.link.wire import AUTOPILOT, COMPANION, Fields, Message, Send, Tries, attitude, command
from dvg_geometry import frames
from dvg_geometry.pose import Pose, PoseHistory, wxyz
from dvg_geometry.vehicle import Vehicle
from dvg_sim.gimbal import SimulatedGimbal

MAX_SILENCE_S = 0.5  # over that of the link, whose loss silences the gimbal too
MAX_POSE_GAP_S = 0.04  # a slow gimbal's reports are interpolated

_CONFIGURE, _UNCHANGED, _RELEASE = 1001, -1, -3
_ROLL_AND_PITCH_LOCK, _YAW_LOCK, _YAW_IN_VEHICLE_FRAME, _YAW_IN_EARTH_FRAME = 12, 16, 32, 64
_AT_A_LIMIT = 0b111  # the failure flags that are no failure


class Gimbal:
    def __init__(self, vehicle: Vehicle, system_id: int, send: Send) -> None:
        self.component: int | None = None  # of the device that reports
        self._vehicle, self._kind, self._mount = vehicle, vehicle.gimbal, vehicle.camera.mount.pose()
        self._system_id, self._send = system_id, send
        self._rotations, self._epoch, self._given_s = PoseHistory(length=32), 0, -math.inf
        self._claim: Tries | None = None
        self._in_control = False
        self._aim_rad: tuple[float, float] | None = None
        self._heading_rad = 0.0
        self._simulated: SimulatedGimbal | None = None

    def take_attitude(self, now_s: float, message: Message, estimate: Estimate, clock: RemoteClock) -> None:
        """A device has a clock of its own, so its reports count from when they arrive."""
        fields, rotation = message.fields, attitude(message.fields["q"])
        self.component = self.component or message.component
        if message.component != self.component or self._kind == "none" or estimate.newest is None:
            return
        if rotation is not None and not fields["failure_flags"] & ~_AT_A_LIMIT:
            time_s = clock.local_s(fields["time_boot_ms"] / 1e3) if message.component == AUTOPILOT else now_s
            camera = frames.camera_from_gimbal(rotation)
            if not _yaw_is_from_north(fields["flags"]):
                camera = frames.yaw_rotation(frames.body_yaw(estimate.pose_at(time_s).rotation) - math.pi / 2) * camera
            self._add(min(time_s, now_s), Pose(np.zeros(3), camera), estimate)

    def take_manager(self, fields: Fields) -> None:
        owner = fields["primary_control_sysid"], fields["primary_control_compid"]
        self._in_control |= self._claim is not None and owner == (self._system_id, COMPANION)

    def is_alive(self, now_s: float) -> bool:
        return self._kind == "none" or now_s - self._rotations.newest_time_s < MAX_SILENCE_S

    def stand_in(self, time_s: float, estimate: Estimate) -> None:
        """On a simulator that has no gimbal, dvg simulates one."""
        if self.component is None and self._kind != "none" and estimate.newest:
            body = estimate.pose_at(time_s)
            heading_rad = frames.body_yaw(body.rotation)
            self._simulated = self._simulated or SimulatedGimbal(heading_rad, time_s)
            aim_rad = self._aim_rad or (heading_rad, 0.0)
            self._add(time_s, self._simulated.carry(self._vehicle, body, aim_rad, time_s), estimate)

    def new_poses(self, estimate: Estimate) -> list[tuple[float, Pose]]:
        """The camera in `odom`, at the times that have become known since the last call."""
        if estimate.newest is None or (self._kind != "none" and self._epoch != estimate.epoch):
            return []
        self._heading_rad = frames.body_yaw(estimate.newest.body.rotation)
        known_s = estimate.newest.time_s if self._kind == "none" else self._rotations.newest_time_s
        if not self._given_s < known_s < estimate.newest.time_s + MAX_SILENCE_S:
            return []
        gap_s, self._given_s = known_s - self._given_s, known_s
        count = math.ceil(gap_s / MAX_POSE_GAP_S) if gap_s < MAX_SILENCE_S else 1
        poses = []
        for time_s in [*(known_s - gap_s * back / count for back in range(count - 1, 0, -1)), known_s]:
            fixed = estimate.pose_at(time_s) * self._mount
            rotation = fixed.rotation if self._kind == "none" else self._rotations.at(time_s).rotation
            poses.append((time_s, Pose(fixed.position, rotation)))
        return poses

    def aim(self, now_s: float, aim_rad: tuple[float, float]) -> None:
        """Control is asked for until PX4 shows it. If an operator then takes the gimbal, it is theirs."""
        self._aim_rad = aim_rad
        if self.component is not None and self._kind != "none":
            self._claim = self._claim or Tries(now_s)
            if not self._in_control and self._claim.is_due(now_s):
                # PX4 would read "myself" as its own ids.
                self._send(command(_CONFIGURE, self._system_id, COMPANION, _UNCHANGED, _UNCHANGED))
            self._point(aim_rad, locked=self._kind == "three-axis")

    def release(self) -> None:
        """The camera stays as it is, and turns with the airframe again."""
        if self._claim and self._aim_rad:
            self._point(self._aim_rad, locked=False)
            self._send(command(_CONFIGURE, _RELEASE, _RELEASE, _UNCHANGED, _UNCHANGED))
        self._claim, self._in_control, self._aim_rad = None, False, None

    def _point(self, aim_rad: tuple[float, float], locked: bool) -> None:
        yaw_rad, pitch_rad = aim_rad
        if not locked:  # yaw then counts from the nose, as if that were north
            yaw_rad = math.pi / 2 + (yaw_rad - self._heading_rad if self._kind == "three-axis" else 0)
        quaternion = wxyz(frames.gimbal_from_camera(frames.camera_rotation(yaw_rad, pitch_rad)))
        rates = dict.fromkeys(("angular_velocity_x", "angular_velocity_y", "angular_velocity_z"), math.nan)
        flags = _ROLL_AND_PITCH_LOCK | _YAW_LOCK * locked
        self._send(Message("GIMBAL_MANAGER_SET_ATTITUDE", {"flags": flags, "q": quaternion.tolist(), **rates}))

    def _add(self, time_s: float, pose: Pose, estimate: Estimate) -> None:
        if self._epoch != estimate.epoch:
            self._rotations, self._epoch = PoseHistory(length=32), estimate.epoch
        self._rotations.add(time_s, pose)


def _yaw_is_from_north(flags: int) -> bool:
    """Older gimbals set neither frame's flag, and then a locked yaw counts from north."""
    return bool(flags & _YAW_IN_EARTH_FRAME or (flags & _YAW_LOCK and not flags & _YAW_IN_VEHICLE_FRAME))
