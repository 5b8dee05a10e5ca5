"""Seven kinds of city. Each is rows of square blocks, with its own streets, buildings and landmarks."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from itertools import product

import bpy
import numpy as np

from dvg_geometry.arrays import Array
from dvg_sim.baked import Surface
from dvg_sim.blender.generators import buildings, plants, stage, terrain
from dvg_sim.blender.generators import structures as works
from dvg_sim.blender.generators.land import Land
from dvg_sim.blender.generators.landscapes import LEAVES
from dvg_sim.blender.generators.shapes import Shape, join, panel, walls
from dvg_sim.blender.generators.terrain import WIDE_RADIUS_M, mountains, ramp
from dvg_sim.blender.generators.textures import Layer
from dvg_sim.blender.generators.town import ASPHALT, GRASS, KERB_Z, PAINTS, ROAD_Z, kerbside

VARIANTS = 7  # of each city's blocks
Build = Callable[[np.random.Generator, float], Shape]  # what stands on a plot of that width


@dataclass(frozen=True)
class City:
    block_m: float
    road_m: float
    block: Build
    landmark: Build
    landmarks: float  # shares of the blocks
    parks: float
    street_trees: float  # the chance of one by each lamp
    tree_size: float = 1.0
    leaves: tuple[tuple[float, float, float], ...] = LEAVES
    lawns: bool = False
    quay_y: float = -np.inf  # south of this lies the sea


def _plots(width_m: float, count: int, hollow: bool = False) -> list[Array]:
    axis = (np.arange(count) - (count - 1) / 2) * width_m / count
    return [np.array([x, y, 0]) for x, y in product(axis, axis) if not hollow or axis[-1] in (abs(x), abs(y))]


def _towers(rng: np.random.Generator, width_m: float) -> Shape:
    return join(
        [
            works.skyscraper(rng, plot, width_m * rng.uniform(0.34, 0.45))
            for plot in _plots(width_m, 2)[rng.integers(2) :]
        ]
    )


def _old_houses(rng: np.random.Generator, width_m: float) -> Shape:
    def house(plot: Array) -> Shape:
        size = (*(width_m / 3 - rng.uniform(0.1, 1.5, 2)), 3.2 * rng.integers(3, 7))
        return works.roofed(
            plot, size, rng.choice(buildings.PLASTERS[:3]), Layer.SHUTTERED, rng.choice(buildings.ROOFS[:3]), 4
        )

    return join([house(plot) for plot in _plots(width_m, 3, hollow=True)])


def _mansions(rng: np.random.Generator, width_m: float) -> Shape:
    parts, side_m = [], width_m / 3 - 0.1
    for plot in _plots(width_m, 3, hollow=True):
        stone, size = np.array([0.92, 0.87, 0.75]) * rng.uniform(0.92, 1.04), (side_m, side_m, 3.2 * rng.integers(6, 8))
        parts.append(works.hall(plot, (side_m, side_m, 3.2), stone * 0.85, Layer.SHOP))
        parts.append(works.roofed(np.add(plot, (0, 0, 3.2)), size, stone, Layer.SHUTTERED, (0.36, 0.4, 0.47), 6))
    return join(parts)


def _cottages(walls: Array, tiles: Array, count: int, rng: np.random.Generator, width_m: float) -> Shape:
    def house(plot: Array) -> Shape:
        size = (rng.uniform(9, 13), rng.uniform(7, 9), 3.2 * rng.integers(1, 3))
        return works.roofed(plot, size, rng.choice(walls), Layer.SHUTTERED, rng.choice(tiles), 3.2)

    return join([house(plot) for plot in _plots(width_m, count, hollow=True)])


def _shed(rng: np.random.Generator, centre: Array, width_m: float) -> Shape:
    size, colour = (
        (width_m, 0.42 * width_m, rng.uniform(11, 22)),
        rng.choice([works.STEEL, (0.62, 0.4, 0.3), (0.4, 0.5, 0.58)]),
    )
    return works.roofed(centre, size, colour, Layer.RIBBED, (0.5, 0.52, 0.54), 3)


def _docks(rng: np.random.Generator, width_m: float) -> Shape:
    north, south = _plots(width_m, 2)[1] * (0, 1, 0), _plots(width_m, 2)[0] * (0, 1, 0)
    other = _shed(rng, north, width_m) if rng.random() < 0.5 else works.containers(rng, north, 3, 3)
    return join([works.containers(rng, south, 3, 4), other])


def _factory(rng: np.random.Generator, width_m: float) -> Shape:
    first, _, second, _ = plots = _plots(width_m, 2)
    parts = [_shed(rng, plots[1] * (0, 1, 0), width_m), works.tank(first, width_m / 5, rng.uniform(12, 24))]
    parts.append(
        works.chimney(second, rng.uniform(45, 80)) if rng.random() < 0.6 else works.tank(second, width_m / 6, 18)
    )
    return join([*parts, works.beam(np.add(first, (0, 0, 9)), np.add(second, (0, 0, 9)), 1.2, works.STEEL)])


def _water_tower(_rng: np.random.Generator, _width_m: float) -> Shape:
    outline = [(3, 0), (1.6, 4), (1.6, 24), (7, 29), (7.5, 32), (6, 35), (2, 36.5)]
    return works.turned((0, 0, 0), outline, (0.75, 0.85, 0.9), Layer.PLAIN)


_BLOSSOM = (0.95, 0.72, 0.78), (0.9, 0.62, 0.72), LEAVES[2]
_VILLAS = partial(_cottages, buildings.PLASTERS, buildings.ROOFS, 3)
_TIMBER = partial(_cottages, np.array([(0.9, 0.88, 0.8), (0.45, 0.33, 0.24)]), np.array([(0.27, 0.3, 0.33)]), 3)
CITIES = {
    "downtown": City(
        72, 20, _towers, lambda rng, width: works.skyscraper(rng, np.zeros(3), 0.6 * width), 0.1, 0.12, 0.3
    ),
    "old_town": City(52, 9, _old_houses, lambda *_: works.cathedral(), 0.07, 0.2, 0.08, 1.3),
    "boulevards": City(
        66, 22, _mansions, lambda *_: works.lattice_tower(130, 26, (0.4, 0.32, 0.26)), 0.05, 0.14, 0.9, 1.3
    ),
    "harbour": City(66, 18, _docks, lambda *_: works.gantry_crane((0.9, 0.7, 0.15)), 0.12, 0.0, 0.0, quay_y=-30),
    "suburb": City(62, 10, _VILLAS, _water_tower, 0.05, 0.2, 0.6, 1.7, lawns=True),
    "industrial": City(68, 16, _factory, lambda *_: works.cooling_tower(), 0.14, 0.05, 0.0),
    "temples": City(
        56, 10, _TIMBER, lambda rng, _: works.pagoda(rng, 20, rng.integers(4, 8)), 0.2, 0.2, 0.6, 1.4, _BLOSSOM
    ),
}


def build(city: City, land: Land) -> None:
    rng, pitch_m = land.rng, city.block_m + city.road_m

    def height(xy: Array) -> Array:
        hills = 50 * ramp(np.linalg.norm(xy, axis=-1), 520, 900) * (1 + land.noise(xy, 300)) + mountains(
            xy / 1.4, land.seed, 200
        )
        return -3 + (4 + hills) * (xy[..., 1] > city.quay_y + 16)

    land.height, land.start = height, np.array([0, 0, 9.0, 0])
    terrain.lay_ground(height, partial(terrain.meadow, GRASS, land.seed), 14.0, WIDE_RADIUS_M)
    if np.isfinite(city.quay_y):
        _waterfront(city, land)
    furnish = _Furnisher(city, land)
    steps = np.arange(-8, 8) * pitch_m
    for y in steps[steps + city.road_m / 2 > city.quay_y] + pitch_m / 2:
        for x in steps + rng.uniform(0, pitch_m):  # rows are shifted, so that side streets end at a wall
            if np.hypot(x, y) < WIDE_RADIUS_M + 40:
                furnish.block(np.array([x, y, 0]))


class _Furnisher:
    """A block's road runs along its south and west sides."""

    def __init__(self, city: City, land: Land) -> None:
        self._city, self._rng = city, land.rng
        self._blocks, self._landmarks = (
            [stage.landmark([make(land.rng, city.block_m - 9)]) for _ in range(count)]
            for make, count in ((city.block, VARIANTS), (city.landmark, 2))
        )
        self._paved, self._green = (self._ground(lawn) for lawn in (city.lawns, True))
        self._trees = land.trees(plants.broadleaf, *city.leaves)
        self._lamp, self._car = stage.model([buildings.lamp()], (110.0,)), stage.model(buildings.car(), (50.0, 150.0))

    def block(self, centre: Array) -> None:
        city, rng, base = self._city, self._rng, np.add(centre, (0, 0, KERB_Z))
        use = rng.choice(3, p=(city.parks, city.landmarks, 1 - city.parks - city.landmarks))
        stage.place(self._paved if use else self._green, centre)
        if use:
            models = (self._landmarks, self._blocks)[use - 1]
            stage.place(
                models[rng.integers(len(models))], base, rng.integers(4) * np.pi / 2, 1, rng.uniform(0.92, 1.05, 3)
            )
        else:
            places = base + rng.uniform(-0.36, 0.36, (rng.integers(3, 8), 3)) * (city.block_m, city.block_m, 0)
            stage.scatter(rng, self._trees, places, 1.2 * city.tree_size)
        low, size = base - (city.block_m / 2, city.block_m / 2, 0), np.full(2, city.block_m)
        for place, along in kerbside(low, size, -1.0, 22):
            if np.hypot(*place[:2]) > 16:  # the start stays clear
                stage.place(self._lamp, place)
                if rng.random() < city.street_trees and np.hypot(*(place + along * 8)[:2]) > 16:
                    stage.scatter(rng, self._trees, [place + along * 8], 0.75 * city.tree_size)
        for place, along in kerbside(low, size, 1.2, 7):
            if rng.random() < 0.22:
                stage.place(self._car, (*place[:2], ROAD_Z), np.arctan2(along[1], along[0]), 1, rng.choice(PAINTS))

    def _ground(self, lawn: bool) -> bpy.types.Mesh:
        block_m, road_m, half = self._city.block_m, self._city.road_m, self._city.block_m / 2
        street = partial(panel, colour=ASPHALT, layer=Layer.ROAD, repeats=(1, round(block_m / 7)), cell_m=40)
        colour, layer, tiles = (GRASS, Layer.GRASS, 2) if lawn else (buildings.STONE * 0.85, Layer.PAVING, 10)
        parts = [
            street((-half - road_m, -half, ROAD_Z), (road_m, 0, 0), (0, block_m, 0)),
            street((-half - road_m, -half, ROAD_Z), (0, -road_m, 0), (block_m + road_m, 0, 0)),
            panel((-half, -half, KERB_Z), (block_m, 0, 0), (0, block_m, 0), colour, layer, (tiles, tiles), 30),
            walls((-half, -half, KERB_Z - 0.5), (block_m, block_m, 0.5), buildings.STONE, Layer.PLAIN, cell_m=np.inf),
        ]
        return stage.landmark([join(parts)], surface=Surface.GROUND)


def _waterfront(city: City, land: Land) -> None:
    land.flood((0.06, 0.2, 0.28), (0.08, 0.25, 0.3))
    quay = works.hall((0, city.quay_y + 14, -3), (2 * WIDE_RADIUS_M + 100, 40, 4.15), works.CONCRETE, Layer.ROUGH)
    stage.place_fixed(quay, Surface.GROUND)
    crane, ships = (
        stage.landmark([works.gantry_crane(works.RUST)]),
        [stage.landmark([works.ship(land.rng)]) for _ in range(3)],
    )
    for x in np.arange(-390.0, 400, 130):
        for offset_m in (35, 85):
            stage.place(crane, (x + offset_m, city.quay_y + 7, 1.1))
        stage.place(ships[land.rng.integers(3)], (x + 60, city.quay_y - 19, 0))
    for xy in terrain.spaced_points(land.rng, WIDE_RADIUS_M, 140):
        if xy[1] < city.quay_y - 95:
            stage.place(ships[land.rng.integers(3)], (*xy, 0), land.rng.normal(0.6, 0.3))
