"""Large buildings and works. Each stands on z = 0, round its own origin."""

from itertools import pairwise, product

import numpy as np
from numpy.typing import ArrayLike

from dvg_geometry.arrays import Array
from dvg_sim.blender.generators.buildings import STONE, roof
from dvg_sim.blender.generators.shapes import Shape, box, join, panel, sheet, tube, unit, walls
from dvg_sim.blender.generators.textures import Layer

CONCRETE, STEEL, RUST = (0.72, 0.71, 0.68), (0.6, 0.64, 0.68), (0.78, 0.26, 0.16)
GLAZINGS = np.array([(0.35, 0.52, 0.68), (0.3, 0.45, 0.5), (0.55, 0.62, 0.7), (0.25, 0.3, 0.38)])
CONTAINERS = np.array([RUST, (0.15, 0.35, 0.62), (0.2, 0.5, 0.35), (0.9, 0.58, 0.16), (0.8, 0.8, 0.78)])


def hall(centre: ArrayLike, size: ArrayLike, colour: ArrayLike, layer: Layer, tile_m: float = 6.4) -> Shape:
    """Walls and a flat roof. `centre` is the middle of the floor."""
    x, y, height = np.asarray(size, dtype=float)
    low = np.subtract(centre, (x / 2, y / 2, 0))
    top = panel(np.add(low, (0, 0, height)), (x, 0, 0), (0, y, 0), np.multiply(colour, 0.85), cell_m=np.inf)
    return join([walls(low, size, colour, layer, tile_m, cell_m=max(14.0, height / 3)), top])


def roofed(
    centre: ArrayLike, size: ArrayLike, colour: ArrayLike, layer: Layer, tiles: ArrayLike, rise_m: float
) -> Shape:
    x, y, height = np.asarray(size, dtype=float)
    low = np.subtract(centre, (x / 2, y / 2, 0))
    eaves, span = np.add(low, (-0.8, -0.8, height)), np.array([x, y]) + 1.6
    soffit = panel(eaves, (0, span[1], 0), (span[0], 0, 0), tiles, cell_m=np.inf)
    top = roof(eaves, span, rise_m, np.asarray(tiles), min(0.499, 0.4 * y / x))
    return join([walls(low, size, colour, layer, cell_m=14), soffit, top])


def beam(first: ArrayLike, last: ArrayLike, width_m: float, colour: ArrayLike) -> Shape:
    """A square bar, at any slope."""
    ends = np.array([first, last], dtype=float)
    along = unit(ends[1] - ends[0])
    side = unit(np.cross(along, (0.01, 0.02, 1)))
    ring = np.array([(1, 1), (-1, 1), (-1, -1), (1, -1), (1, 1)]) @ [side, np.cross(along, side)] * width_m / 2
    return sheet(ends[:, None] + ring, colour, np.zeros((2, 5, 2)), Layer.PLAIN)


def turned(centre: ArrayLike, outline: ArrayLike, colour: ArrayLike, layer: Layer = Layer.ROUGH) -> Shape:
    """A solid of revolution, from rows of radius and height."""
    radii, heights = np.asarray(outline, dtype=float).T
    path = np.asarray(centre) + np.outer(np.append(heights, heights[-1] + 0.1), (0, 0, 1))
    return tube(path, np.append(radii, 0.01), 12, colour, layer)


def skyscraper(rng: np.random.Generator, centre: Array, width_m: float) -> Shape:
    glazed, z, parts = rng.random() < 0.65, 6.4, [hall(centre, (width_m, width_m, 6.4), STONE * 0.8, Layer.SHOP)]
    colour = rng.choice(GLAZINGS) if glazed else STONE * rng.uniform(0.75, 1.1)
    for tier in range(rng.integers(1, 4)):
        size = (*(width_m * (0.95 - 0.2 * tier) * rng.uniform(0.85, 1, 2)), 6.4 * rng.integers(3, 10))
        facade = (Layer.GLASS, 25.6) if glazed else (Layer.OFFICE, 6.4)
        parts.append(hall(np.add(centre, (0, 0, z)), size, colour, *facade))
        z += size[2]
    return join([*parts, beam(np.add(centre, (0, 0, z)), np.add(centre, (0, 0, z + rng.uniform(3, 16))), 0.6, STEEL)])


def cathedral() -> Shape:
    tiles, dome = (0.66, 0.34, 0.22), [(9 * np.cos(angle), 30 + 13 * np.sin(angle)) for angle in np.linspace(0, 1.4, 6)]
    parts = [roofed((0, 0, 0), size, STONE, Layer.BRICK, tiles, 6) for size in ((38, 14, 19.2), (14, 30, 19.2))]
    parts += [turned((0, 0, 0), [(9, 19), (9, 30)], STONE), turned((0, 0, 0), [*dome, (1.2, 48)], tiles)]
    return join(parts + [roofed((-17, y, 0), (7, 7, 38.4), STONE, Layer.BRICK, tiles, 10) for y in (-8, 8)])


def lattice_tower(height_m: float, foot_m: float, colour: ArrayLike) -> Shape:
    """Four curved legs with cross braces; its lowest storey is open."""
    corners = np.array([(1, 1, 0), (-1, 1, 0), (-1, -1, 0), (1, -1, 0), (1, 1, 0)])
    rings = [corners * foot_m * (0.04 + (1 - up) ** 2.3) + (0, 0, up * height_m) for up in np.linspace(0, 1, 8)]
    parts = []
    for (storey, (low, high)), side in product(enumerate(pairwise(rings)), range(4)):
        parts += [
            beam(low[side], high[side], foot_m / 11, colour),
            beam(high[side], high[side + 1], foot_m / 14, colour),
        ]
        parts += [beam(low[side + flip], high[side + 1 - flip], foot_m / 30, colour) for flip in (0, 1) if storey]
    return join(parts)


def pagoda(rng: np.random.Generator, width_m: float, storeys: int) -> Shape:
    colour = (0.93, 0.92, 0.88) if rng.random() < 0.5 else (0.8, 0.24, 0.15)
    parts = [box((-width_m * 0.6, -width_m * 0.6, 0), (width_m * 1.2, width_m * 1.2, 3), STONE * 0.7, Layer.PAVING)]
    for storey in range(storeys):
        side_m, z = width_m * (1 - 0.55 * storey / storeys), 3 + 6.4 * storey
        parts.append(hall((0, 0, z), (side_m, side_m, 5), colour, Layer.SHUTTERED))
        parts.append(
            roofed((0, 0, z + 4.4), (side_m + 4, side_m + 4, 0.2), colour, Layer.PLAIN, (0.27, 0.3, 0.33), 4.5)
        )
    return join([*parts, beam((0, 0, z + 8), (0, 0, z + 15), 0.4, (0.8, 0.66, 0.25))])


def gantry_crane(colour: ArrayLike) -> Shape:
    """Its boom reaches along -y."""
    parts = [beam((x, y, 0), (x, y, 38), 1.8, colour) for x, y in product((-9, 9), (-12, 12))]
    for x in (-9, 9):
        parts += [beam((x, -12, 16), (x, 12, 37), 1.1, colour), beam((x, -12, 16), (x, 12, 16), 1.4, colour)]
        parts += [beam((x, -12, 38), (0, -8, 58), 1.1, colour), beam((x, -12, 38), (x, 12, 38), 1.6, colour)]
    parts += [beam((-9, y, 38), (9, y, 38), 1.8, colour) for y in (-12, 12)]
    parts += [beam((0, -8, 58), (0, y, 39), 0.5, colour) for y in (-56, 24)]
    return join([*parts, box((-2, -62, 36), (4, 90, 2.6), colour), box((-4, 8, 38.6), (8, 12, 5), (0.9, 0.9, 0.88))])


def containers(rng: np.random.Generator, centre: ArrayLike, rows: int, bays: int) -> Shape:
    parts = []
    for bay, row in product(np.arange(bays) - (bays - 1) / 2, np.arange(rows) - (rows - 1) / 2):
        for tier in range(rng.integers(1, 4)):
            place = np.add(centre, (13 * bay, 5.6 * row, 5.2 * tier))
            parts.append(hall(place, (12.2, 5, 5.2), rng.choice(CONTAINERS), Layer.RIBBED))
    return join(parts)


def ship(rng: np.random.Generator) -> Shape:
    hull = np.array([(-55, -10), (38, -10), (60, 0), (38, 10), (-55, 10), (-55, -10)])
    rings = np.array([np.insert(hull * share, 2, z, axis=1) for share, z in ((0.93, -1), (1, 8), (0.001, 8.1))])
    bridge = hall((-44, 0, 8), (12, 18, 19.2), (0.94, 0.94, 0.92), Layer.OFFICE)
    sides = sheet(rings, rng.choice(CONTAINERS[:3]) * 0.6, rings[..., ::2] / 30, Layer.ROUGH)
    return join([sides, bridge, containers(rng, (2, 0, 8), 3, 5)])


def chimney(centre: ArrayLike, height_m: float) -> Shape:
    bands = pairwise(np.linspace(0, height_m, 7))
    return join(
        [
            turned(centre, [(3.2 - 1.6 * z / height_m, z) for z in band], (CONCRETE, RUST)[index % 2 * (index > 2)])
            for index, band in enumerate(bands)
        ]
    )


def cooling_tower() -> Shape:
    return turned((0, 0, 0), [(11 * np.hypot(1, (z - 44) / 28), z) for z in np.linspace(0, 58, 8)], CONCRETE)


def tank(centre: ArrayLike, radius_m: float, height_m: float) -> Shape:
    outline = [(radius_m, 0), (radius_m, height_m - 0.3), (radius_m, height_m), (radius_m / 2, height_m + 1.4)]
    return turned(centre, outline, (0.88, 0.89, 0.88), Layer.PLAIN)
