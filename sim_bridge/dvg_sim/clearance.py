"""Exact distances to a scene's surfaces: to the nearest one, and along a ray."""

import math

import numpy as np
from numba import njit

from dvg_geometry.arrays import Array
from dvg_sim.baked import BakedScene, Surface


class Clearance:
    def __init__(self, scene: BakedScene) -> None:
        self._arrays = (
            scene.instance_boxes(),
            scene.instance_matrix.astype(np.float64),
            scene.instance_mesh,
            scene.mesh_faces,
            scene.positions[scene.faces],
        )
        self._all, self._ground = np.ones(len(scene.instance_mesh), bool), scene.instance_surface != Surface.OBSTACLE
        self.at(np.zeros(3))  # compile now, not in flight

    def at(self, position: Array) -> float:
        return _nearest(np.array(position, dtype=np.float64), *self._arrays)

    def along(self, origin: Array, direction: Array, ground_only: bool = False) -> float:
        """Metres along a unit vector to the first surface, from either side; infinite if there is none."""
        ray = np.array([origin, direction], dtype=np.float64)
        return _first_hit(ray, self._ground if ground_only else self._all, *self._arrays)


Vector = tuple[float, float, float]


@njit(cache=True)
def _nearest(point: Array, boxes: Array, matrices: Array, meshes: Array, mesh_faces: Array, corners: Array) -> float:
    """Visits instances in order of their boxes' distance, until no box is nearer than the best surface."""
    bounds = np.zeros(len(boxes))
    for instance in range(len(boxes)):
        for axis in range(3):
            bounds[instance] += (
                max(boxes[instance, 0, axis] - point[axis], point[axis] - boxes[instance, 1, axis], 0.0) ** 2
            )
    best = np.inf
    for _ in range(len(boxes)):
        instance = int(bounds.argmin())
        if bounds[instance] >= best:
            break
        bounds[instance] = np.inf
        matrix = matrices[instance]
        for face in range(mesh_faces[meshes[instance]], mesh_faces[meshes[instance] + 1]):
            a = _from_point(matrix, corners[face, 0], point)
            b = _from_point(matrix, corners[face, 1], point)
            c = _from_point(matrix, corners[face, 2], point)
            best = min(best, _triangle_squared(a, b, c))
    return math.sqrt(best)


@njit(cache=True)
def _first_hit(
    ray: Array, chosen: Array, boxes: Array, matrices: Array, meshes: Array, mesh_faces: Array, corners: Array
) -> float:
    origin, way, best = ray[0], (ray[1, 0], ray[1, 1], ray[1, 2]), np.inf
    inverse = 1 / np.where(np.abs(ray[1]) < 1e-12, 1e-12, ray[1])
    for instance in range(len(boxes)):
        enter, leave = 0.0, best
        for axis in range(3):
            low = (boxes[instance, 0, axis] - 1e-4 - origin[axis]) * inverse[axis]
            high = (boxes[instance, 1, axis] + 1e-4 - origin[axis]) * inverse[axis]
            enter, leave = max(enter, min(low, high)), min(leave, max(low, high))
        if enter > leave or not chosen[instance]:
            continue
        matrix = matrices[instance]
        for face in range(mesh_faces[meshes[instance]], mesh_faces[meshes[instance] + 1]):
            a = _from_point(matrix, corners[face, 0], origin)
            b = _from_point(matrix, corners[face, 1], origin)
            c = _from_point(matrix, corners[face, 2], origin)
            # The ray passes inside if it goes the same way round all three edges.
            turns = _dot(way, _cross(a, b)), _dot(way, _cross(b, c)), _dot(way, _cross(c, a))
            total = turns[0] + turns[1] + turns[2]
            if total != 0 and (min(turns) >= 0 or max(turns) <= 0):
                distance = _dot(a, _cross(b, c)) / total
                if 0 <= distance < best:
                    best = distance
    return best


@njit
def _from_point(m: Array, v: Array, point: Array) -> Vector:
    return (
        m[0, 0] * v[0] + m[0, 1] * v[1] + m[0, 2] * v[2] + m[0, 3] - point[0],
        m[1, 0] * v[0] + m[1, 1] * v[1] + m[1, 2] * v[2] + m[1, 3] - point[1],
        m[2, 0] * v[0] + m[2, 1] * v[1] + m[2, 2] * v[2] + m[2, 3] - point[2],
    )


@njit
def _triangle_squared(a: Vector, b: Vector, c: Vector) -> float:
    """The squared distance from the origin: to the plane if the origin lies over the face, else to an edge."""
    normal = _cross(_minus(b, a), _minus(c, a))
    if min(_dot(normal, _cross(a, b)), _dot(normal, _cross(b, c)), _dot(normal, _cross(c, a))) > 0:
        return _dot(normal, a) ** 2 / _dot(normal, normal)
    return min(_edge_squared(a, b), _edge_squared(b, c), _edge_squared(c, a))


@njit
def _edge_squared(a: Vector, b: Vector) -> float:
    edge = _minus(a, b)
    share = min(max(_dot(a, edge) / max(_dot(edge, edge), 1e-18), 0.0), 1.0)
    nearest = _minus(a, (share * edge[0], share * edge[1], share * edge[2]))
    return _dot(nearest, nearest)


@njit
def _minus(a: Vector, b: Vector) -> Vector:
    return a[0] - b[0], a[1] - b[1], a[2] - b[2]


@njit
def _dot(a: Vector, b: Vector) -> float:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@njit
def _cross(a: Vector, b: Vector) -> Vector:
    return a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]
