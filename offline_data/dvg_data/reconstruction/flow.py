"""What sparse optical flow tells of a clip: whether its camera goes anywhere, and how fast its picture changes."""

from dataclasses import dataclass

import cv2
import numpy as np
from scipy.optimize import least_squares
from scipy.spatial.transform import Rotation

from dvg_data.faults import Fault, Rejected
from dvg_geometry.arrays import Array

LONG_SIDE, CORNERS, LEAST_CORNERS = 480, 160, 12
# In lengths of the picture's long side.
STILL, PARALLAX, DRIFT_SHARE = 0.003, 0.001, 0.004


@dataclass(frozen=True)
class Flow:
    steps: Array  # how far the picture moves from each frame to the next, in lengths of its long side
    spans: list[tuple[Array, Array]]  # where corners were first and last seen, from the middle, in the same unit


def follow(before: Array, after: Array, points: Array, guess: Array | None = None) -> tuple[Array, Array]:
    """Where points have gone, and which of them were found."""
    if not len(points):
        return points, np.zeros(0, bool)
    start = (points if guess is None else guess).astype(np.float32)
    moved, found, _ = cv2.calcOpticalFlowPyrLK(
        before,
        after,
        points.astype(np.float32),
        start,
        winSize=(13, 13),
        maxLevel=3,
        flags=cv2.OPTFLOW_USE_INITIAL_FLOW,
    )
    return moved, found.ravel().astype(bool) & ((moved >= 0) & (moved < after.shape[::-1])).all(axis=1)


def measure_flow(frames: list[Array]) -> Flow:
    scale = min(LONG_SIDE / max(frames[0].shape), 1)
    small = [cv2.resize(frame, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA) for frame in frames]
    middle, side = (np.array(small[0].shape[::-1]) - 1) / 2, max(small[0].shape)
    steps, spans, first, now, begun = [], [], np.zeros((0, 2)), np.zeros((0, 2)), 0
    for number in range(1, len(small)):
        before, after = small[number - 1 : number + 1]
        if not len(now):
            corners = cv2.goodFeaturesToTrack(before, CORNERS, 0.005, side / 40)
            first = now = np.array([] if corners is None else corners, float).reshape(-1, 2)
            begun = len(now)
        moved, found = follow(before, after, now)
        back, found_again = follow(after, before, moved, now)
        found &= found_again & (np.linalg.norm(back - now, axis=1) < 0.5)
        steps.append(np.percentile(np.linalg.norm(moved - now, axis=1)[found], 70) / side if found.any() else 1.0)
        first, now = first[found], moved[found]
        if len(now) < 0.4 * begun or number == len(small) - 1:
            spans += [((first - middle) / side, (now - middle) / side)] * (len(now) >= LEAST_CORNERS)
            now = now[:0]
    return Flow(np.array(steps), spans)


def require_travel(flow: Flow) -> None:
    """A camera that stays in one place has no path, though COLMAP may well make one up."""
    if not flow.spans:
        raise Rejected(Fault.NO_PATH, "its picture has no detail to follow")
    shifts = [np.percentile(np.linalg.norm(last - first, axis=1), 70) for first, last in flow.spans]
    if max(shifts) < STILL:
        raise Rejected(Fault.HOVER, "the camera is static")
    if all(_parallax(*span) < PARALLAX + DRIFT_SHARE * shift for span, shift in zip(flow.spans, shifts, strict=True)):
        if max(shifts) < 10 * STILL:
            raise Rejected(Fault.HOVER, "the camera is static, but for a sway")
        raise Rejected(Fault.PAN, "the camera's rotation explains all that moves, with no translation")


def _parallax(first: Array, last: Array) -> float:
    """How much of the flow is left, after the turn, focal length and distortion that explain the most."""

    def errors(unknowns: Array) -> Array:
        before, after = (each * (1 + unknowns[4] * (each**2).sum(axis=1, keepdims=True)) for each in (first, last))
        rays = Rotation.from_rotvec(unknowns[:3]).apply(np.insert(before, 2, unknowns[3], axis=1))
        return (unknowns[3] * rays[:, :2] / np.maximum(rays[:, 2:], 0.01) - after).ravel()

    bounds = [-2, -2, -3.2, 0.2, -0.3], [2, 2, 3.2, 3, 1]
    fit = least_squares(errors, [0, 0, 0, 0.7, 0], bounds=bounds, loss="soft_l1", f_scale=PARALLAX, max_nfev=20)
    return float(np.percentile(np.linalg.norm(fit.fun.reshape(-1, 2), axis=1), 65))
