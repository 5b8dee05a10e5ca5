"""Camera Motion Guidance: keyframes as the network's condition, and a guidance term whose null is a static camera."""

from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from dvg_geometry.arrays import Array
from dvg_geometry.pose import rotation_from_wxyz
from dvg_model.runtime.description import MOTION_RATE_HZ, CameraForm
from dvg_model.runtime.engine import Engine, Graphs

SLOTS = 2  # keyframes that the network sees at a time
NEAR_UNITS = 25.0

# Through the corners, the edges' middles and the centre of a picture.
_RAYS = np.array([(x, y, 1) for x in (-1, 0, 1) for y in (-0.6, 0, 0.6)])
_RAYS = _RAYS / np.linalg.norm(_RAYS, axis=1, keepdims=True)


def static(keyframes: Array) -> Array:
    """At the same times, the camera where it is."""
    still = np.zeros_like(keyframes)
    still[..., 3], still[..., 7] = 1, keyframes[..., 7]
    return still


def condition(form: CameraForm, keyframes: Array) -> Array:
    """From (batch, SLOTS, 8): each a pose in the camera's own axes, and the number of motions until it is due."""
    rows = keyframes.reshape(-1, 8)
    position, axes, steps = rows[:, :3], rotation_from_wxyz(rows[:, 3:7]).as_matrix(), rows[:, 7:]
    if form == "plucker":
        rays = _RAYS @ axes.swapaxes(1, 2)
        turn, shift = rays - _RAYS, np.cross(position[:, None], rays)
    else:
        turn, shift = axes - np.eye(3), position
    turn, shift = turn.reshape(len(rows), -1), shift.reshape(len(rows), -1)
    size = np.sqrt(3 * np.mean(shift**2, axis=1, keepdims=True))
    wholes = turn, 2 * shift / (size + NEAR_UNITS), np.log1p(size / NEAR_UNITS), np.log(steps / MOTION_RATE_HZ) / 2
    return np.hstack([*wholes, 60 * turn / steps, 3 * shift / steps]).reshape(len(keyframes), -1).astype(np.float32)


def condition_width(form: CameraForm) -> int:
    return condition(form, static(np.ones((1, SLOTS, 8)))).shape[1]


class Guide:
    """It is small, and runs on the CPU."""

    def __init__(self, graph: Path, form: CameraForm) -> None:
        self._graphs, self._form = Graphs(Engine(), {"guide": graph}), form

    def motions(self, thought: Array, keyframes: ArrayLike, scale: float) -> Array:
        """The conditional prediction and the null one are a batch of two."""
        given = np.array(keyframes, dtype=float)
        if given.shape[1:] != (8,) or not len(given) or not np.isfinite(given).all() or given[:, 7].min() < 1:
            raise ValueError("keyframes must be finite rows of x, y, z, qw, qx, qy, qz and a count of 1 or more steps")
        given = given[np.minimum(np.arange(SLOTS), len(given) - 1)]
        both = condition(self._form, np.stack([given, static(given)]))
        conditional, null = self._graphs.run("guide", "motions", thought=thought.ravel(), condition=both)
        return null + scale * (conditional - null)
