"""A town of terraced blocks, squares and parks, among hills."""

from functools import partial
from itertools import pairwise, product

import numpy as np

from dvg_geometry.arrays import Array
from dvg_sim.baked import Surface
from dvg_sim.blender.generators import buildings, plants, stage, terrain
from dvg_sim.blender.generators.shapes import Shape, join, panel, walls
from dvg_sim.blender.generators.terrain import fractal, on_ground, ramp, spaced_points
from dvg_sim.blender.generators.textures import Layer

ROAD_M = 11.0
PAVEMENT_M = 5.0
GRASS_Z, ROAD_Z, KERB_Z = 1.0, 1.3, 1.45
ASPHALT = (0.4, 0.4, 0.42)
GRASS = np.array([0.4, 0.52, 0.24])
PAINTS = np.array(
    [(0.8, 0.16, 0.13), (0.2, 0.35, 0.65), (1, 1, 1), (0.3, 0.3, 0.32), (0.7, 0.72, 0.75), (0.9, 0.7, 0.2)]
)


def build(rng: np.random.Generator) -> Array:
    """Furnish the Blender scene, and return the start: x, y, z and yaw."""
    seed = rng.uniform(0, 100)

    def height(xy: Array) -> Array:
        hills = 45 * ramp(np.linalg.norm(xy, axis=-1), 280, 620) * (1 + fractal(xy, 240, seed))
        return GRASS_Z + hills + terrain.mountains(xy, seed, 330)

    terrain.lay_ground(height, partial(terrain.meadow, GRASS, seed), 10.0)
    streets = np.cumsum(rng.uniform(50, 66, (2, 7)), axis=1)
    xs, ys = streets - streets[:, [0, -1]].mean(axis=1, keepdims=True)
    _lay_roads(xs, ys)

    leaves = np.array([(0.33, 0.5, 0.17), (0.44, 0.56, 0.2), (0.28, 0.45, 0.19), (0.9, 0.66, 0.7)])
    trees = [stage.model(plants.broadleaf(rng, colour), plants.TREE_REACH_M) for colour in leaves]
    lamp, car = stage.model([buildings.lamp()], (130.0,)), stage.model(buildings.car(), (50.0, 150.0))
    for (column, x_span), (row, y_span) in product(enumerate(pairwise(xs)), enumerate(pairwise(ys))):
        low = np.array([x_span[0] + ROAD_M / 2, y_span[0] + ROAD_M / 2, KERB_Z])
        size = np.array([x_span[1] - x_span[0], y_span[1] - y_span[0]]) - ROAD_M
        use = "square" if (column, row) == (2, 3) else rng.choice(["houses", "park", "square"], p=(0.74, 0.2, 0.06))
        _furnish_block(rng, use, low, size, trees)
        for place, along in kerbside(low, size, -1.0, 19):
            stage.place(lamp, place)
            if rng.random() < 0.45:
                stage.scatter(rng, trees, [place + along * 8 + np.cross((0, 0, 1), along)], 0.66)
        for place, along in kerbside(low, size, 1.0, 6):
            if rng.random() < 0.35:
                stage.place(car, (*place[:2], ROAD_Z), np.arctan2(along[1], along[0]), 1, rng.choice(PAINTS))

    xy = spaced_points(rng, 430, 12)
    outside = (np.abs(xy[:, 0]) > xs[-1] + 12) | (np.abs(xy[:, 1]) > ys[-1] + 12)
    wooded = rng.random(len(xy)) < 0.15 + 0.6 * ramp(fractal(xy, 90, seed + 1), 0, 0.3)
    stage.scatter(rng, trees[:3], on_ground(height, xy[outside & wooded]))
    return np.array([xs[2] - 22, ys[3], ROAD_Z + 4, 0.0])


def _lay_roads(xs: Array, ys: Array) -> None:
    half = ROAD_M / 2
    for x in xs:
        for y, following in zip(ys, [*ys[1:], None], strict=True):
            parts = [panel((x - half, y - half, ROAD_Z), (ROAD_M, 0, 0), (0, ROAD_M, 0), ASPHALT)]
            if following is not None:
                parts.append(_road((x - half, y + half), (1, 0), following - y - ROAD_M))
            if x != xs[-1]:
                parts.append(_road((x + half, y + half), (0, -1), xs[xs > x][0] - x - ROAD_M))
            stage.place_fixed(join(parts), Surface.GROUND)


def _road(corner: tuple[float, float], across: tuple[int, int], length_m: float) -> Shape:
    right = np.array([*across, 0])
    along = np.cross((0, 0, 1), right) * length_m
    return panel((*corner, ROAD_Z), right * ROAD_M, along, ASPHALT, Layer.ROAD, (1, round(length_m / 7)))


def _furnish_block(rng: np.random.Generator, use: str, low: Array, size: Array, trees: list[object]) -> None:
    paving = buildings.STONE * 0.85
    ground = [
        panel(low, (size[0], 0, 0), (0, size[1], 0), paving, Layer.PAVING, (size[0] / 6, size[1] / 6), 5),
        walls(np.add(low, (0, 0, -0.5)), (*size, 0.5), buildings.STONE, Layer.PLAIN),
    ]
    inner_low, inner = np.add(low, (PAVEMENT_M, PAVEMENT_M, 0)), size - 2 * PAVEMENT_M
    if use == "park":
        lawn = np.add(inner_low, (0, 0, 0.1))
        ground.append(panel(lawn, (inner[0], 0, 0), (0, inner[1], 0), GRASS, Layer.GRASS, (1.4, 1.4), 3))
        stage.scatter(rng, trees, inner_low + rng.random((rng.integers(4, 9), 3)) * (*inner, 0))
    elif use == "square":
        stage.place_fixed(buildings.tower(rng, np.add(inner_low, (*(inner * rng.uniform(0.4, 0.6, 2)), 0))))
        stage.scatter(rng, trees, inner_low + np.array([(0, 1, 0), (1, 1, 0), (1, 0.5, 0)]) * (*inner, 0), 0.85)
    else:
        usual, houses = rng.integers(2, 5), []
        for plot in product(range(3), repeat=2):
            if plot != (1, 1):
                inset = rng.uniform(0.02, 0.5, 2)
                storeys = rng.integers(6, 10) if rng.random() < 0.04 else usual + rng.integers(0, 2)
                corner = np.add(inner_low, (*(inner / 3 * plot + inset), 0))
                houses.append(buildings.house(rng, corner, inner / 3 - inset * 1.2, int(storeys)))
        stage.place_fixed(join(houses))
    stage.place_fixed(join(ground), Surface.GROUND)


def kerbside(low: Array, size: Array, outward_m: float, spacing_m: float) -> list[tuple[Array, Array]]:
    """Evenly spaced places round a block, each with the direction of its kerb."""
    corners = low + np.array([(0, 0, 0), (1, 0, 0), (1, 1, 0), (0, 1, 0), (0, 0, 0)]) * (*size, 0)
    places = []
    for first, last in pairwise(corners):
        length_m = float(np.linalg.norm(last - first))
        along = (last - first) / length_m
        for distance_m in np.arange(7, length_m - 9, spacing_m):
            places.append((first + along * distance_m + np.cross(along, (0, 0, 1)) * outward_m, along))
    return places
