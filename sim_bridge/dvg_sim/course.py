"""An obstacle course of capsules and boxes on level ground: exact in depth and in clearance, and quick to draw."""

import math

import numpy as np
from numba import njit

from dvg_geometry.arrays import Array
from dvg_geometry.camera import Pinhole
from dvg_geometry.pose import Pose

NEAR_M = 0.05


class Course:
    """A capsule is its two ends and a radius. A box is its centre, its half sizes and a yaw. The ground is z = 0."""

    def __init__(self, capsules: Array, boxes: Array) -> None:
        self._capsules, self._boxes = (np.array(shapes, float).reshape(-1, 7) for shapes in (capsules, boxes))

    def depth(self, camera: Pinhole, pose: Pose, range_m: float) -> Array:
        """Metres along the optical axis; +Inf where nothing is in range."""
        lens, axes = np.array([camera.fx, camera.fy, camera.cx, camera.cy]), pose.rotation.as_matrix()
        depth_m = np.empty((camera.height, camera.width), np.float32)
        _draw(depth_m, self._capsules, self._boxes, lens, np.ascontiguousarray(axes), pose.position, float(range_m))
        return depth_m

    def clearance_m(self, position: Array) -> float:
        return min(float(position[2]), self.nearest(position)[0])

    def nearest(self, position: Array) -> tuple[float, Array]:
        """The distance to the nearest obstacle other than the ground, and the way to it."""
        return _nearest(self._capsules, self._boxes, np.array(position, float))


@njit(cache=True)
def _nearest(capsules: Array, boxes: Array, point: Array) -> tuple[float, Array]:
    best, way = np.inf, np.array([1.0, 0, 0])
    for c in capsules:
        ax, ay, az = c[0] - point[0], c[1] - point[1], c[2] - point[2]
        ex, ey, ez = c[3] - c[0], c[4] - c[1], c[5] - c[2]
        along = min(max(-(ax * ex + ay * ey + az * ez) / max(ex * ex + ey * ey + ez * ez, 1e-12), 0.0), 1.0)
        x, y, z = ax + along * ex, ay + along * ey, az + along * ez
        if x * x + y * y + z * z < (best + c[6]) ** 2:
            best, way[0], way[1], way[2] = max(math.sqrt(x * x + y * y + z * z) - c[6], 0.0), x, y, z
    for b in boxes:
        cos, sin, dx, dy = math.cos(b[6]), math.sin(b[6]), point[0] - b[0], point[1] - b[1]
        x, y, z = cos * dx + sin * dy, cos * dy - sin * dx, point[2] - b[2]
        x, y, z = min(max(x, -b[3]), b[3]) - x, min(max(y, -b[4]), b[4]) - y, min(max(z, -b[5]), b[5]) - z
        if x * x + y * y + z * z < best**2:
            best, way[0], way[1], way[2] = math.sqrt(x * x + y * y + z * z), cos * x - sin * y, sin * x + cos * y, z
    return best, way / max(np.linalg.norm(way), 1e-9)


@njit(cache=True)
def _draw(depth: Array, capsules: Array, boxes: Array, lens: Array, axes: Array, eye: Array, range_m: float) -> None:
    height, width = depth.shape
    xs, ys = (np.arange(width) - lens[2]) / lens[0], (np.arange(height) - lens[3]) / lens[1]
    for v in range(height):
        for u in range(width):
            down = -(axes[2, 0] * xs[u] + axes[2, 1] * ys[v] + axes[2, 2])
            depth[v, u] = eye[2] / down if down * range_m > eye[2] > 0 else np.inf
    corners = np.empty((8, 3))
    for c in capsules:
        if math.hypot(c[0] - eye[0], c[1] - eye[1]) - math.hypot(c[3] - c[0], c[4] - c[1]) - c[6] > 1.6 * range_m:
            continue
        for corner in range(8):
            for axis in range(3):
                low, high = min(c[axis], c[3 + axis]) - c[6], max(c[axis], c[3 + axis]) + c[6]
                corners[corner, axis] = (high if corner >> axis & 1 else low) - eye[axis]
        left, right, top, bottom = _bounds(corners, lens, axes, width, height, range_m)
        if left < right and top < bottom:
            foot, tip = (c[:3] - eye) @ axes, (c[3:6] - eye) @ axes
            _draw_capsule(depth[top:bottom, left:right], xs[left:right], ys[top:bottom], foot, tip, c[6], range_m)
    for b in boxes:
        if math.hypot(b[0] - eye[0], b[1] - eye[1]) - math.hypot(b[3], b[4]) > 1.6 * range_m:
            continue
        cos, sin = math.cos(b[6]), math.sin(b[6])
        for corner in range(8):
            x, y, z = b[3] * (2 * (corner & 1) - 1), b[4] * ((corner & 2) - 1), b[5] * ((corner & 4) // 2 - 1)
            corners[corner, 0], corners[corner, 1] = (
                b[0] + cos * x - sin * y - eye[0],
                b[1] + sin * x + cos * y - eye[1],
            )
            corners[corner, 2] = b[2] + z - eye[2]
        left, right, top, bottom = _bounds(corners, lens, axes, width, height, range_m)
        if left < right and top < bottom:
            turn = np.array([[cos, sin, 0.0], [-sin, cos, 0.0], [0.0, 0.0, 1.0]])
            view = depth[top:bottom, left:right]
            _draw_box(view, xs[left:right], ys[top:bottom], turn @ axes, turn @ (eye - b[:3]), b[3:6], range_m)


@njit(cache=True)
def _bounds(
    corners: Array, lens: Array, axes: Array, width: int, height: int, far_m: float
) -> tuple[int, int, int, int]:
    """The pixels that a box can cover, once it is cut off at the near plane. Its corners are moved into the view."""
    nearest = np.inf
    for p in corners:
        x, y, z = p[0], p[1], p[2]
        for axis in range(3):
            p[axis] = axes[0, axis] * x + axes[1, axis] * y + axes[2, axis] * z
        nearest = min(nearest, p[2])
    left, right, top, bottom = 1e9, -1e9, 1e9, -1e9
    for corner in range(8 if nearest < far_m else 0):
        for axis in range(3):
            p, q = corners[corner], corners[corner ^ 1 << axis]
            if max(p[2], q[2]) > NEAR_M:
                share = (NEAR_M - p[2]) / (q[2] - p[2]) if p[2] < NEAR_M else 0.0
                z = max(p[2], NEAR_M)
                u = lens[0] * (p[0] + share * (q[0] - p[0])) / z + lens[2]
                v = lens[1] * (p[1] + share * (q[1] - p[1])) / z + lens[3]
                left, right, top, bottom = min(left, u), max(right, u), min(top, v), max(bottom, v)
    return max(int(left), 0), min(int(right) + 1, width), max(int(top), 0), min(int(bottom) + 1, height)


@njit(cache=True)
def _draw_capsule(depth: Array, xs: Array, ys: Array, a: Array, b: Array, radius: float, far_m: float) -> None:
    length = math.sqrt(((b - a) ** 2).sum())
    ex, ey, ez = (b - a) / max(length, 1e-9)  # a ball has no axis, and needs none
    start = a[0] * ex + a[1] * ey + a[2] * ez
    px, py, pz = a[0] - start * ex, a[1] - start * ey, a[2] - start * ez  # from the eye to the axis
    beyond = px * px + py * py + pz * pz - radius**2
    for v in range(len(ys)):
        for u in range(len(xs)):
            x, y = xs[u], ys[v]
            squared, along, toward = x * x + y * y + 1, x * ex + y * ey + ez, x * px + y * py + pz
            across = max(squared - along * along, 1e-12)
            inside = toward * toward - across * beyond
            if inside < 0:
                continue
            t = (toward - math.sqrt(inside)) / across
            at = t * along - start
            if not 0 < at < length:  # it meets the cylinder past an end: try that end's ball
                end = a if at <= 0 else b
                toward = x * end[0] + y * end[1] + end[2]
                inside = toward * toward - squared * (end[0] ** 2 + end[1] ** 2 + end[2] ** 2 - radius**2)
                t = (toward - math.sqrt(inside)) / squared if inside >= 0 else np.inf
            if NEAR_M < t < min(depth[v, u], far_m):
                depth[v, u] = t


@njit(cache=True, error_model="numpy")
def _draw_box(depth: Array, xs: Array, ys: Array, axes: Array, eye: Array, half: Array, far_m: float) -> None:
    for v in range(len(ys)):
        for u in range(len(xs)):
            enter, leave = -np.inf, np.inf
            for axis in range(3):
                inverse = 1 / (axes[axis, 0] * xs[u] + axes[axis, 1] * ys[v] + axes[axis, 2])
                middle, spread = -eye[axis] * inverse, half[axis] * abs(inverse)
                if math.isfinite(inverse):
                    enter, leave = max(enter, middle - spread), min(leave, middle + spread)
                elif abs(eye[axis]) > half[axis]:
                    leave = -np.inf
            if NEAR_M < enter <= leave and enter < min(depth[v, u], far_m):
                depth[v, u] = enter
