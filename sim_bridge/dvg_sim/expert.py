"""The pilot that the starter policy imitates. It knows the scene, but has no memory and heeds what lies ahead.

In `fpv` it passes low, weaves through gaps, and follows rivers and streets. In `steady` it cranes up, skims a ridge to
reveal what lies behind, and orbits what stands out. A shot's noise vector gives its taste. The functions take
one case or a batch of them.
"""

from typing import NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation
from scipy.special import erf

from dvg_geometry.arrays import Array
from dvg_geometry.frames import camera_rotation
from dvg_geometry.pose import Pose
from dvg_sim.outlook import CURVATURES, SIDESTEP_M, SLOPES_RAD, look_out
from dvg_sim.survey import Survey

STEPS_PER_CHUNK = 5
TASTES = 4  # the first numbers of the noise: which way it curves, how high it flies, how it tilts, how bold it is
SETTLING = 0.3  # the share of a wrong tilt that one chunk takes away
SETTLING_M = 25.0  # over which it makes up a wrong height


class Manner(NamedTuple):
    step_m: float  # in 1/15 s
    height_m: float
    descent_rad: float
    pitch_rad: float
    sweep: float  # the curvature that it likes at most
    turn_cost: float  # of the tightest turn; a crash costs RISK_COST
    slope_cost: float  # of a radian
    lure: float
    scenic: float  # 1 where it reveals and orbits


MANNERS = {
    "fpv": Manner(1.0, 5.0, 0.22, -0.06, 0.02, 0.2, 0.5, 0.08, 0),
    "steady": Manner(0.5, 28.0, 0.12, -0.22, 0.012, 0.6, 0.4, 0.03, 1),
}
RISK_COST = 2.0

_PLACES = np.indices((len(CURVATURES), len(SLOPES_RAD))).reshape(2, -1).T
_NEAR = (np.abs(_PLACES - _PLACES[:, None]) <= 2).all(axis=-1)  # of each way, its neighbours


class Expert:
    """One shot, in the taste of a policy that has the same seed."""

    def __init__(self, survey: Survey, style: str, seed: int) -> None:
        self._survey, self._manner = survey, MANNERS[style]
        self._noise = np.random.default_rng(seed).standard_normal(TASTES)

    def motions(self, camera: Pose) -> Array:
        outlook = look_out(self._survey, camera)
        return motions_of(steer(outlook, self._manner, self._noise), outlook["tilt_rad"], self._manner.step_m)

    def heedless_motions(self, camera: Pose) -> Array:
        """Straight on, following the ground."""
        outlook = look_out(self._survey, camera)
        slope = np.clip((self._manner.height_m - outlook["height_m"]) / SETTLING_M, -0.25, 0.4)
        return motions_of(np.array([0, 0, 0, slope, 0]), outlook["tilt_rad"], self._manner.step_m)


def steer(outlook: Array, manner: Manner, noise: Array) -> Array:
    """A chunk's five numbers: its changes of yaw, pitch and roll; and its path's slope, and angle to the left."""
    side, height, tilt, boldness = np.moveaxis(erf(noise[..., :TASTES] / np.sqrt(2)), -1, 0)
    short_m = np.maximum(manner.height_m * np.exp(0.35 * height) - outlook["height_m"], 2 - outlook["over_clutter_m"])
    slope = np.clip(short_m / SETTLING_M, -manner.descent_rad, 0.35)
    reveal = manner.scenic * _ramp(outlook["crest_rad"], 0.7, 0.5)
    slope = slope + reveal * np.maximum(outlook["crest_rad"] - slope, 0)

    # The bold go round things and follow what winds; the rest go over.
    turning = manner.turn_cost * ((CURVATURES - manner.sweep * side[..., None]) / CURVATURES[-1]) ** 2
    turning = turning - manner.lure * (1 + boldness[..., None]) * outlook["lure"]
    climbing = manner.slope_cost * np.exp(0.5 * boldness[..., None]) * (SLOPES_RAD - slope[..., None]) ** 2
    curvature, slope = _cheapest(RISK_COST * outlook["risk"] + turning[..., None] + climbing[..., None, :])
    pitch = manner.pitch_rad + 0.08 * tilt + 0.45 * slope

    bearing, elevation, range_m, radius_m = np.moveaxis(outlook["subject"], -1, 0)
    orbit = manner.scenic * _ramp(np.abs(side), 0.35, 0.5) * _ramp(outlook["over_near_m"], 3, 12)
    orbit = orbit * _ramp(np.where(side > 0, outlook["side_risk"][..., 1], outlook["side_risk"][..., 0]), 0.06, 0)
    crab = orbit * np.sign(side) * np.clip(np.pi / 2 - 0.8 * (range_m / radius_m - 1.1), 0.8, np.pi / 2)
    curvature = curvature + orbit * (bearing / 25 - curvature) - np.sin(crab) / range_m
    pitch = pitch + orbit * (np.clip(elevation + 0.1, -0.5, 0) - pitch)
    slope = slope + orbit * np.maximum(0.03 - slope, 0)  # what lies beside it is out of view, so it does not sink

    settling = SETTLING * (pitch - outlook["tilt_rad"][..., 0]), -SETTLING * outlook["tilt_rad"][..., 1]
    return np.stack([curvature * manner.step_m * STEPS_PER_CHUNK, *settling, slope, crab], axis=-1)


def motions_of(steering: Array, tilt_rad: Array, step_m: float | Array) -> Array:
    """Five motions in metres and radians, each in the camera's axes at its own start."""
    shares = np.linspace(0, 1, STEPS_PER_CHUNK + 1)[:, None]
    angles = np.insert(tilt_rad, 0, 0, axis=-1)[..., None, :] + shares * steering[..., None, :3]
    axes = camera_rotation(*angles.reshape(-1, 3).T).as_matrix().reshape(*angles.shape, 3)
    heading, slope = np.broadcast_arrays(angles[..., :-1, 0] + steering[..., 4:], steering[..., 3:4])
    steps = step_m * np.stack([np.cos(slope) * np.cos(heading), np.cos(slope) * np.sin(heading), np.sin(slope)], -1)
    back = axes[..., :-1, :, :].swapaxes(-1, -2)
    turns = Rotation.from_matrix((back @ axes[..., 1:, :, :]).reshape(-1, 3, 3)).as_rotvec()
    return np.concatenate([(back @ steps[..., None])[..., 0], turns.reshape(steps.shape)], axis=-1)


def detour(velocity: Array, risk: Array) -> tuple[Array, Array]:
    """Velocities (ahead, left, up), turned aside from what lies in their way; and the risk that it heeds, in view."""
    ahead, left, up = velocity.T
    bearing, slope = np.arctan2(left, ahead), np.arctan2(up, np.hypot(ahead, left))
    risk = risk * (_ramp(np.abs(bearing), 1.0, 0.7) * _ramp(np.abs(slope - 0.35), 0.95, 0.7))[:, None, None]
    turning, climbing = (
        0.5 * (SIDESTEP_M * CURVATURES - bearing[:, None]) ** 2,
        0.8 * (SLOPES_RAD - slope[:, None]) ** 2,
    )
    free = (turning[:, :, None] + climbing[:, None]).astype(np.float32)
    aside, over = np.subtract(_cheapest(free + RISK_COST * risk), _cheapest(free))
    bearing, slope = bearing + SIDESTEP_M * aside, slope + over
    way = np.stack([np.cos(slope) * np.cos(bearing), np.cos(slope) * np.sin(bearing), np.sin(slope)], axis=-1)
    return np.linalg.norm(velocity, axis=1, keepdims=True) * way, risk


def _cheapest(cost: Array) -> tuple[Array, Array]:
    """A soft minimum round the best way alone: the mean of left and right would be straight into the obstacle."""
    flat = cost.reshape(*cost.shape[:-2], -1)
    liking = _NEAR[flat.argmin(axis=-1)] * np.exp((flat.min(axis=-1, keepdims=True) - flat) / 0.005)
    liking = (liking / liking.sum(axis=-1, keepdims=True)).reshape(cost.shape)
    return liking.sum(axis=-1) @ CURVATURES, liking.sum(axis=-2) @ SLOPES_RAD


def _ramp(value: Array, none_at: float, all_at: float) -> Array:
    return np.clip((value - none_at) / (all_at - none_at), 0, 1)
