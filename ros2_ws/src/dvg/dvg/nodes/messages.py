"""ROS messages to and from dvg's values. A message that cannot be decoded raises ValueError."""

import array
from collections.abc import Mapping
from typing import Any

import numpy as np
from builtin_interfaces.msg import Time
from diagnostic_msgs.msg import DiagnosticStatus, KeyValue
from geometry_msgs import msg as geometry
from nav_msgs.msg import Odometry
from scipy.spatial.transform import Rotation
from sensor_msgs.msg import CameraInfo, Image, JointState
from std_msgs.msg import Header, String
from trajectory_msgs.msg import MultiDOFJointTrajectory, MultiDOFJointTrajectoryPoint

from dvg.flight.guard import Command, Verdict
from dvg.flight.reference import Setpoint
from dvg.flight.state import FlightState
from dvg_geometry.arrays import Array, unpadded
from dvg_geometry.camera import Pinhole
from dvg_geometry.frames import body_yaw, camera_angles, camera_rotation, yaw_rotation
from dvg_geometry.lens import Lens, pinhole_of
from dvg_geometry.pose import Pose, rotation_from_wxyz, wxyz

ODOM = "odom"
_DEPTHS = {"32FC1": "f4", "16UC1": "u2"}


def stamp(time_s: float) -> Time:
    whole, nanoseconds = divmod(round(time_s * 1e9), 10**9)
    return Time(sec=whole, nanosec=nanoseconds)


def seconds(time: Time) -> float:
    return float(time.sec + time.nanosec / 1e9)


def _fill(field: Any, values: Any, names: str = "xyz") -> None:
    for name, value in zip(names, values, strict=True):
        setattr(field, name, float(value))


def _read(field: Any, names: str = "xyz") -> Array:
    return np.array([getattr(field, name) for name in names])


def _fill_pose(position: Any, orientation: Any, pose: Pose) -> None:
    vector = pose.vector()
    _fill(position, vector[:3])
    _fill(orientation, vector[3:], "wxyz")


def _read_pose(position: Any, orientation: Any) -> Pose:
    vector = np.concatenate([_read(position), _read(orientation, "wxyz")])
    if not np.isfinite(vector).all():
        raise ValueError("a pose is not finite")
    return Pose.from_vector(vector)


def _twist(linear: Any, angular: Any) -> geometry.Twist:
    twist = geometry.Twist()
    _fill(twist.linear, linear)
    _fill(twist.angular, angular)
    return twist


def encode_pose(header: Header, pose: Pose) -> geometry.PoseStamped:
    message = geometry.PoseStamped(header=header)
    _fill_pose(message.pose.position, message.pose.orientation, pose)
    return message


def decode_pose(message: geometry.PoseStamped) -> Pose:
    return _read_pose(message.pose.position, message.pose.orientation)


def decode_poses(message: geometry.PoseArray) -> list[Pose]:
    return [_read_pose(pose.position, pose.orientation) for pose in message.poses]


def decode_subject(message: geometry.PoseStamped) -> Array:
    """Its orientation is not used, and may be all zeros."""
    if message.header.frame_id not in ("", ODOM) or not (np.abs(position := _read(message.pose.position)) < 1e6).all():
        raise ValueError(f"a subject must be finite, and in the frame {ODOM}")
    return position


def encode_controls(header: Header, positions: Mapping[str, float]) -> JointState:
    return JointState(header=header, name=list(positions), position=list(positions.values()))


def decode_controls(message: JointState) -> dict[str, float]:
    if not all(-1 <= position <= 1 for position in message.position):
        raise ValueError("a control's position is not from -1 to 1")
    return dict(zip(message.name, message.position, strict=True))


def encode_scene(scene: str, seed: int) -> String:
    return String(data=f"{seed} {scene}")


def decode_scene(message: String) -> tuple[str, int]:
    seed, scene = message.data.split(" ", 1)
    return scene, int(seed)


def encode_attitude(header: Header, attitude: Rotation) -> geometry.QuaternionStamped:
    message = geometry.QuaternionStamped(header=header)
    _fill(message.quaternion, wxyz(attitude), "wxyz")
    return message


def decode_attitude(message: geometry.QuaternionStamped) -> Rotation:
    return rotation_from_wxyz(_read(message.quaternion, "wxyz"))


def encode_odometry(header: Header, body: Pose, velocity_enu: Array, rates_flu: Array) -> Odometry:
    """The twist is in the body's frame, as the message defines."""
    message = Odometry(header=header, child_frame_id="base_link")
    _fill_pose(message.pose.pose.position, message.pose.pose.orientation, body)
    message.twist.twist = _twist(body.rotation.apply(velocity_enu, inverse=True), rates_flu)
    return message


def decode_odometry(message: Odometry) -> tuple[Pose, Array]:
    """The body's pose and its velocity in the world."""
    body = decode_pose(message.pose)
    return body, body.rotation.apply(_read(message.twist.twist.linear))


def encode_command(header: Header, command: Command) -> geometry.TwistStamped:
    return geometry.TwistStamped(header=header, twist=_twist(command.velocity, command.camera_rate))


def decode_command(message: geometry.TwistStamped) -> Command:
    """A command in another frame becomes NaN, which the guard answers with a stop."""
    valid = 1 if message.header.frame_id in ("", ODOM) else np.nan
    return Command(valid * _read(message.twist.linear), _read(message.twist.angular))


def encode_setpoint(header: Header, verdict: Verdict) -> MultiDOFJointTrajectory:
    setpoint, still = verdict.setpoint, np.zeros(3)
    position, velocity, acceleration = setpoint.state
    point = MultiDOFJointTrajectoryPoint(
        transforms=[geometry.Transform(), geometry.Transform()],
        velocities=[_twist(velocity, (0, 0, setpoint.heading_rate)), _twist(velocity, verdict.camera_rate)],
        accelerations=[_twist(acceleration, still), _twist(acceleration, still)],
    )
    rotations = yaw_rotation(setpoint.heading_rad), camera_rotation(*setpoint.aim_rad)
    for transform, rotation in zip(point.transforms, rotations, strict=True):
        _fill_pose(transform.translation, transform.rotation, Pose(position, rotation))
    return MultiDOFJointTrajectory(header=header, joint_names=["base_link", "camera_optical"], points=[point])


def decode_setpoint(message: MultiDOFJointTrajectory) -> Setpoint:
    (point,) = message.points
    body, camera = (_read_pose(transform.translation, transform.rotation) for transform in point.transforms)
    (velocity, _), (acceleration, _) = point.velocities, point.accelerations
    state = np.array([body.position, _read(velocity.linear), _read(acceleration.linear)])
    if not np.isfinite([*state.ravel(), velocity.angular.z]).all():
        raise ValueError("a setpoint is not finite")
    return Setpoint(state, body_yaw(body.rotation), velocity.angular.z, camera_angles(camera.rotation)[:2])


def encode_image(header: Header, pixels: Array) -> Image:
    """RGB bytes, or float32 metres."""
    height, width = pixels.shape[:2]
    encoding = "rgb8" if pixels.ndim == 3 else "32FC1"
    message = Image(header=header, height=height, width=width, encoding=encoding, step=pixels.nbytes // height)
    message.data = array.array("B", pixels.tobytes())  # any other type is checked byte by byte
    return message


def decode_depth(message: Image) -> Array:
    """Metres, NaN where invalid (REP 118)."""
    if message.encoding not in _DEPTHS:
        raise ValueError(f"the encoding is {message.encoding!r}, not {' or '.join(_DEPTHS)}")
    dtype = np.dtype((">" if message.is_bigendian else "<") + _DEPTHS[message.encoding])
    rows = unpadded(message.data, message.height, message.step, message.width * dtype.itemsize)
    depth = np.ascontiguousarray(rows).view(dtype)
    return depth if message.encoding == "32FC1" else np.where(depth, depth * np.float32(0.001), np.float32(np.nan))


def encode_camera(header: Header, camera: Pinhole) -> CameraInfo:
    matrix = np.array([[camera.fx, 0, camera.cx, 0], [0, camera.fy, camera.cy, 0], [0, 0, 1, 0]])
    message = CameraInfo(header=header, width=camera.width, height=camera.height, distortion_model="plumb_bob")
    message.d, message.k, message.r, message.p = [0.0] * 5, matrix[:, :3].ravel(), np.eye(3).ravel(), matrix.ravel()
    return message


def decode_camera(message: CameraInfo) -> Pinhole:
    """The intrinsics of the rectified image, where the driver gives them."""
    return pinhole_of(message.width, message.height, message.k, message.p)


def decode_lens(message: CameraInfo) -> Lens:
    return Lens.of(message.width, message.height, message.k, message.p, message.distortion_model, message.d)


def encode_state(state: FlightState) -> DiagnosticStatus:
    """Each field of the home position, once there is one, is a key of its own: `home.x_m` and so on."""
    fields = state.model_dump(mode="json")
    fields |= {f"home.{key}": value for key, value in (fields.pop("home") or {}).items()}
    values = [KeyValue(key=key, value=str(value)) for key, value in fields.items()]
    return DiagnosticStatus(name="dvg", message=state.phase.value, values=values)


def decode_state(message: DiagnosticStatus) -> FlightState:
    fields = {item.key: item.value for item in message.values}
    home = {key.removeprefix("home."): fields.pop(key) for key in list(fields) if key.startswith("home.")}
    return FlightState.model_validate(fields | {"home": home or None})
