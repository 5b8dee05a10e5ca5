"""Random keyframes, and how the expert would fly for them: round whatever it sees in the way."""

import numpy as np
from scipy.spatial.transform import Rotation

from dvg_geometry.arrays import Array
from dvg_geometry.frames import camera_rotation
from dvg_geometry.pose import rotation_from_wxyz, wxyz
from dvg_model.runtime.description import MOTIONS_PER_IMAGE
from dvg_model.runtime.guidance import SLOTS, static
from dvg_sim.expert import detour
from dvg_sim.outlook import risk_beyond

FRAMES = 5  # of a random path, before any is dropped
FRAME_DROPOUT, WHOLE_DROPOUT = 0.6, 0.05
MAX_TURN_RAD = 3.1


def random_keyframes(tilt_rad: Array, rng: np.random.Generator) -> Array:
    """(cases, SLOTS, 8), as `condition` takes them. Most lie ahead, where the camera sees what is in the way."""
    count = len(tilt_rad)
    each, legs = (count, 1), (count, FRAMES)

    def spread(low: float, high: float, shape: tuple[int, int]) -> Array:
        return np.exp(rng.uniform(np.log(low), np.log(high), shape))

    ahead, slow = rng.random(each) < 0.6, rng.random(each) < 0.25
    steps = spread(7, 160, each) * spread(0.6, 1.6, legs)
    speed = np.where(slow, spread(0.005, 0.3, each), rng.uniform(0.15, 1.1, each)) * spread(0.85, 1.15, legs)
    bends = rng.normal(size=(2, *legs)).cumsum(axis=2) * spread(0.03, 0.7, each)
    bearing = np.where(ahead, rng.normal(0, 0.3, each), rng.uniform(-np.pi, np.pi, each)) + bends[0]
    slope = np.where(ahead, rng.normal(0, 0.1, each), rng.normal(0, 0.7, each)) + bends[1] / 3
    ways = np.stack([np.cos(slope) * np.cos(bearing), np.cos(slope) * np.sin(bearing), np.sin(slope)], axis=-1)
    places = ((speed * steps)[..., None] * ways).cumsum(axis=1)
    rates = (rng.normal(size=(2, *each)) + 0.4 * rng.normal(size=(2, *legs))) * spread(5e-4, 0.03, each)
    yaw, pitch = (rates * steps).cumsum(axis=2)
    yaw, pitch = MAX_TURN_RAD * np.tanh(yaw / MAX_TURN_RAD), tilt_rad[:, :1] + 1.4 * np.tanh(pitch / 3)

    kept = rng.random(legs) > FRAME_DROPOUT
    kept[np.arange(count), rng.integers(FRAMES, size=count)] = True
    ranks = np.minimum(np.arange(1, SLOTS + 1), kept.sum(axis=1, keepdims=True))
    chosen = np.arange(count).repeat(SLOTS), (kept.cumsum(axis=1)[:, None] < ranks[..., None]).sum(axis=2).ravel()
    back = _level_from_camera(tilt_rad.repeat(SLOTS, axis=0)).inv()
    aims = wxyz(back * camera_rotation(yaw[chosen], pitch[chosen], np.zeros(count * SLOTS)))
    keyframes = np.column_stack([back.apply(places[chosen]), aims, steps.cumsum(axis=1)[chosen]])
    keyframes = keyframes.reshape(count, SLOTS, 8)
    return np.where(rng.random((count, 1, 1)) < WHOLE_DROPOUT, static(keyframes), keyframes)


def lesson(keyframes: Array, tilt_rad: Array, risk: Array, metres_per_unit: float) -> dict[str, Array]:
    """`targets` are the motions to learn. `risk` is that of each way, as far as the keyframes lead."""
    (first, second), (first_due, second_due) = keyframes[..., :3].swapaxes(0, 1), keyframes[..., 7:].swapaxes(0, 1)
    # The start of a parabola through both, which passes the first without a corner.
    velocity, onward = first / first_due, (second - first) / np.maximum(second_due - first_due, 1)
    velocity = velocity + (second_due > first_due) * np.minimum(first_due / second_due, 0.5) * (velocity - onward)
    length_m = metres_per_unit * (np.linalg.norm(first, axis=1) + np.linalg.norm(second - first, axis=1))
    level = _level_from_camera(tilt_rad)
    velocity, risk = detour(level.apply(velocity), np.maximum(risk - risk_beyond(length_m + 2)[:, None, None], 0))
    velocity, rate = (
        level.apply(velocity, inverse=True),
        rotation_from_wxyz(keyframes[:, 0, 3:7]).as_rotvec() / first_due,
    )
    steps = [Rotation.from_rotvec(-step * rate).apply(velocity) for step in range(MOTIONS_PER_IMAGE)]
    targets = np.stack([np.hstack([step, rate]) for step in steps], axis=1)
    return {"targets": targets, "risk": risk, "level_from_camera": level.as_matrix()}


def _level_from_camera(tilt_rad: Array) -> Rotation:
    return camera_rotation(np.zeros(len(tilt_rad)), *tilt_rad.T)
