"""Houses, a tower and street furniture."""

import numpy as np

from dvg_geometry.arrays import Array
from dvg_sim.blender.generators.shapes import Shape, box, join, panel, triangles, tube, walls
from dvg_sim.blender.generators.textures import Layer

STOREY_M = 3.2
STONE = np.array([0.82, 0.78, 0.7])
PLASTERS = np.array(
    [
        (0.93, 0.86, 0.7),
        (0.9, 0.72, 0.45),
        (0.86, 0.6, 0.48),
        (0.92, 0.9, 0.85),
        (0.66, 0.76, 0.8),
        (0.74, 0.79, 0.64),
        (0.9, 0.76, 0.68),
    ]
)
ROOFS = np.array([(0.68, 0.36, 0.24), (0.6, 0.32, 0.24), (0.72, 0.44, 0.3), (0.36, 0.37, 0.42)])


def house(rng: np.random.Generator, low: Array, size: Array, storeys: int) -> Shape:
    """A shop under flats, on the footprint that starts at `low` (x, y, z) and spans `size` (x, y)."""
    facade = Layer.OFFICE if storeys > 5 else (Layer.SHUTTERED, Layer.SHUTTERED, Layer.BRICK)[rng.integers(3)]
    colour = np.array([0.68, 0.42, 0.33]) if facade is Layer.BRICK else rng.choice(PLASTERS)
    colour = colour * rng.uniform(0.92, 1.04)
    eaves = np.add(low, (-0.3, -0.3, storeys * STOREY_M))
    parts = [
        walls(low, (*size, STOREY_M), (colour + STONE) / 2.2, Layer.SHOP),
        walls(np.add(low, (0, 0, STOREY_M)), (*size, (storeys - 1) * STOREY_M), colour, facade),
        box(eaves, (*(size + 0.6), 0.35), STONE),
    ]
    top = np.add(eaves, (0, 0, 0.35))
    if facade is Layer.OFFICE:
        parts.append(box(np.add(top, (*(size / 3), 0)), (*(size / 3), 2.2), STONE * 0.8))
    else:
        parts.append(roof(top, size + 0.6, rng.uniform(2.6, 4.2), rng.choice(ROOFS), rng.uniform(0.15, 0.45)))
        parts.append(box(np.add(top, (*(size * rng.uniform(0.3, 0.6, 2)), 1)), (0.8, 1.1, 3.8), colour * 0.85))
    return join(parts)


def roof(low: Array, size: Array, height_m: float, colour: Array, hip: float) -> Shape:
    """A hipped roof; at a `hip` of one half it is a spire."""
    a, b, c, d = low + np.array([(0, 0, 0), (1, 0, 0), (1, 1, 0), (0, 1, 0)]) * (*size, 0)
    e, f = low + np.array([(hip, 0.5, 1), (1 - hip, 0.5, 1)]) * (*size, height_m)
    return triangles([(a, b, f), (a, f, e), (b, c, f), (c, d, e), (c, e, f), (d, a, e)], colour, Layer.ROOF)


def tower(rng: np.random.Generator, centre: Array) -> Shape:
    height_m = STOREY_M * rng.integers(7, 10)
    low = np.add(centre, (-3.2, -3.2, 0))
    ledges = [box(np.add(low, (-0.4, -0.4, z)), (7.2, 7.2, 0.5), STONE) for z in (0, 3 * STOREY_M, height_m)]
    spire = roof(np.add(low, (0, 0, height_m + 0.5)), np.array([6.4, 6.4]), 11, np.array([0.35, 0.55, 0.5]), 0.499)
    return join([walls(low, (6.4, 6.4, height_m), STONE * (1, 0.92, 0.85), Layer.BRICK), *ledges, spire])


def lamp() -> Shape:
    iron = np.array([0.17, 0.19, 0.2])
    post = tube([(0, 0, 0), (0, 0, 0.9), (0, 0, 4.2)], (0.18, 0.11, 0.1), 5, iron, Layer.PLAIN)
    lantern = walls((-0.22, -0.22, 4.2), (0.44, 0.44, 0.55), (1.0, 0.95, 0.78), Layer.PLAIN)
    return join([post, lantern, roof(np.array([-0.35, -0.35, 4.75]), np.array([0.7, 0.7]), 0.3, iron, 0.499)])


def car() -> list[Shape]:
    """White, so that an instance's tint is its paint."""
    paint, glass, tyre = (0.95, 0.95, 0.95), (0.16, 0.2, 0.25), (0.1, 0.1, 0.1)
    outline = np.array([(-2.1, 0.3), (-2.1, 0.9), (-1.7, 0.97), (-1.2, 1.45), (0.4, 1.45), (1.1, 0.95), (2.1, 0.78)])
    outline = np.vstack([outline, (2.1, 0.3)])
    near, far = np.insert(outline, 1, -0.85, axis=1), np.insert(outline, 1, 0.85, axis=1)
    parts = [
        panel(near[i], near[i + 1] - near[i], (0, 1.7, 0), glass if i in (2, 4) else paint)
        for i in range(len(outline) - 1)
    ]
    for faces, colour in (([(0, 2, 1), (0, 5, 2), (0, 7, 5), (5, 7, 6)], paint), ([(2, 4, 3), (2, 5, 4)], glass)):
        parts += [triangles(near[faces], colour), triangles(far[faces][:, ::-1], colour)]
    wheels = [box((x, -0.88, 0), (0.62, 1.76, 0.55), tyre) for x in (-1.6, 1.0)]
    return [join(parts + wheels), join(parts)]
