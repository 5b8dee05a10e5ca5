"""Every conversion between frames.

Worlds are east-north-up (ENU) or PX4's north-east-down (NED). Bodies are forward-left-up (FLU) or PX4's
forward-right-down (FRD). Cameras are optical: x right, y down, z forward.
"""

import math

import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial.transform import Rotation

from dvg_geometry.arrays import Array

EARTH_RADIUS_M = 6_371_000.0  # the sphere of PX4's map projection

_ENU_FROM_NED = Rotation.from_matrix([[0, 1, 0], [1, 0, 0], [0, 0, -1]])
_FRD_FROM_FLU = Rotation.from_matrix([[1, 0, 0], [0, -1, 0], [0, 0, -1]])
_FLU_FROM_OPTICAL = Rotation.from_matrix([[0, 0, 1], [-1, 0, 0], [0, -1, 0]])


def swap_ned_enu(vector: ArrayLike) -> Array:
    """NED to ENU, or back: the map is its own inverse."""
    first, second, third = np.asarray(vector, dtype=float)
    return np.array([second, first, -third])


def swap_attitude(attitude: Rotation) -> Rotation:
    """An FRD body in NED to an FLU body in ENU, or back."""
    return _ENU_FROM_NED * attitude * _FRD_FROM_FLU


def swap_frd_flu(vector: ArrayLike) -> Array:
    return np.asarray(vector, dtype=float) * (1, -1, -1)


def swap_yaw(yaw_rad: float) -> float:
    """Compass heading (zero north, clockwise) to ENU yaw (zero east, anticlockwise), or back."""
    return wrap_angle(math.pi / 2 - yaw_rad)


def wrap_angle(angle_rad: float) -> float:
    return math.remainder(angle_rad, math.tau)


def yaw_rotation(yaw_rad: float) -> Rotation:
    return Rotation.from_rotvec([0.0, 0.0, yaw_rad])


def body_yaw(attitude: Rotation) -> float:
    """The yaw of a body whose x axis is its nose."""
    nose = attitude.as_matrix()[:, 0]
    return math.atan2(nose[1], nose[0])


def camera_rotation(yaw_rad: ArrayLike, pitch_up_rad: ArrayLike = 0.0, roll_rad: ArrayLike = 0.0) -> Rotation:
    """An optical frame within an ENU world or an FLU body; or several, from three equal rows of angles."""
    return Rotation.from_euler("ZYX", np.array([yaw_rad, np.negative(pitch_up_rad), roll_rad]).T) * _FLU_FROM_OPTICAL


def camera_angles(rotation: Rotation) -> tuple[float, float, float]:
    """The yaw, upward pitch and roll that `camera_rotation` takes."""
    right, down, forward = rotation.as_matrix().T
    pitch_up_rad = math.atan2(forward[2], math.hypot(forward[0], forward[1]))
    return math.atan2(forward[1], forward[0]), pitch_up_rad, math.atan2(-right[2], -down[2])


def camera_from_gimbal(attitude_frd: Rotation) -> Rotation:
    """A gimbal's FRD attitude in NED, to its camera's optical frame in ENU."""
    return swap_attitude(attitude_frd) * _FLU_FROM_OPTICAL


def gimbal_from_camera(camera: Rotation) -> Rotation:
    return swap_attitude(camera * _FLU_FROM_OPTICAL.inv())


def enu_from_geodetic(place: ArrayLike, origin: ArrayLike) -> Array:
    """Metres from `origin`; both are latitude and longitude in degrees, then altitude. For a few kilometres."""
    offset = np.asarray(place, dtype=float) - origin
    offset[1] = math.remainder(offset[1], 360)
    return swap_ned_enu(offset * _ned_per_geodetic(origin))


def geodetic_from_enu(position_enu: ArrayLike, origin: ArrayLike) -> Array:
    return np.asarray(origin, dtype=float) + swap_ned_enu(position_enu) / _ned_per_geodetic(origin)


def _ned_per_geodetic(origin: ArrayLike) -> Array:
    metres_per_degree = math.radians(EARTH_RADIUS_M)
    latitude_rad = math.radians(np.asarray(origin)[0])
    return np.array([metres_per_degree, metres_per_degree * math.cos(latitude_rad), -1.0])
