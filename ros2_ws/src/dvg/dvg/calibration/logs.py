"""Reads a flight from a take or from a PX4 log."""

import contextlib
import io
import struct
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from pyulog import ULog
from pyulog.exceptions import ULogException
from scipy.spatial.transform import Rotation

from dvg_geometry.arrays import Array
from dvg_geometry.errors import DvgError

MAX_LOG_BYTES = 2_000_000_000
_HINT = "give a shadow take's folder, or a PX4 .ulg file"


@dataclass(frozen=True)
class Flight:
    """Rows of a time and a vector, in any one frame whose z is up."""

    velocity: Array
    thrust_axis: Array
    asked_axis: Array  # where PX4's controller, or the pilot's stick, wanted the thrust


def read_flight(path: Path) -> Flight:
    if not path.exists():
        raise DvgError(f"{path} does not exist; {_HINT}")
    return _read_take(path) if path.is_dir() else _read_ulog(path)


def _read_take(folder: Path) -> Flight:
    odometry, target = (
        _table(folder / name, width) for name, width in (("odometry.csv", 11), ("attitude_target.csv", 5))
    )
    return Flight(
        odometry[:, [0, 8, 9, 10]], _axis(odometry[:, 0], odometry[:, 4:8]), _axis(target[:, 0], target[:, 1:])
    )


def _table(path: Path, width: int) -> Array:
    if not path.is_file():
        raise DvgError(f"{path.parent} has no {path.name}; {_HINT}")
    try:
        rows = path.read_text(encoding="utf-8-sig").splitlines()[1:]
        return np.loadtxt(rows, delimiter=",", usecols=range(width), ndmin=2) if rows else np.empty((0, width))
    except ValueError as error:
        raise DvgError(f"{path} is not as dvg wrote it ({error}); give the take unchanged") from error


def _read_ulog(path: Path) -> Flight:
    if path.stat().st_size > MAX_LOG_BYTES:
        raise DvgError(f"{path} is over {MAX_LOG_BYTES // 10**9} GB; give the log of a shorter flight")
    wanted = {
        "vehicle_local_position": ("vx", "vy", "vz"),
        "vehicle_attitude": tuple(f"q[{index}]" for index in range(4)),
        "vehicle_attitude_setpoint": tuple(f"q_d[{index}]" for index in range(4)),
    }
    try:
        with path.open("rb") as file, contextlib.redirect_stdout(io.StringIO()):
            topics = {topic.name: topic.data for topic in ULog(file, list(wanted)).data_list if not topic.multi_id}
    except (ULogException, TypeError, ValueError, KeyError, IndexError, NotImplementedError, struct.error) as error:
        raise DvgError(f"{path} is not a PX4 log ({error}); {_HINT}") from error
    if missing := [name for name, fields in wanted.items() if not topics.get(name, {}).keys() >= set(fields)]:
        raise DvgError(f"{path} lacks {', '.join(missing)}; log a flight with PX4's default SDLOG_PROFILE")
    velocity, attitude, target = (
        np.column_stack([topics[name]["timestamp"] / 1e6, *(topics[name][field] for field in fields)])
        for name, fields in wanted.items()
    )
    # The thrust is along minus z, and a mirror in z takes that frame to one whose z is up.
    thrust_axis, asked_axis = (_axis(rows[:, 0], rows[:, 1:]) * (1, -1, -1, 1) for rows in (attitude, target))
    return Flight(velocity * (1, 1, 1, -1), thrust_axis, asked_axis)


def _axis(times_s: Array, wxyz: Array) -> Array:
    """The body's z axis, wherever the quaternion is valid."""
    valid = np.abs(np.linalg.norm(wxyz, axis=1) - 1) < 0.1
    if not valid.any():
        return np.empty((0, 4))
    return np.column_stack([times_s[valid], Rotation.from_quat(wxyz[valid][:, [1, 2, 3, 0]]).as_matrix()[:, :, 2]])
