"""Trees, bushes, cacti and rocks. Each comes as a list of versions, from fine to coarse."""

import numpy as np
from numpy.typing import ArrayLike

from dvg_geometry.arrays import Array
from dvg_sim.blender.generators.shapes import Shape, blob, join, shape, sheet, tube, unit
from dvg_sim.blender.generators.textures import Layer

TREE_REACH_M = (45.0, 130.0, 700.0)
BARK = (0.36, 0.28, 0.21)


def broadleaf(rng: np.random.Generator, leaf_colour: Array) -> list[Shape]:
    height, spread = rng.uniform(8, 11), rng.uniform(2.6, 3.5)
    crown = np.array([0, 0, 0.64 * height])
    radii = np.array([spread, spread, 0.36 * height])
    turn = np.arange(7) * 2.4 + rng.uniform(0, 6)
    rise = np.linspace(-0.7, 1, 7)
    centres = crown + 0.6 * radii * np.column_stack([np.cos(turn), np.sin(turn), rise])
    centres[:, :2] *= np.sqrt(1.05 - rise[:, None] ** 2)
    sizes = spread * rng.uniform(0.48, 0.62, 7)
    colours = leaf_colour * rng.uniform(0.88, 1.12, (7, 1))
    path = np.array([(0, 0, -1), (0, 0, 0.6), (*rng.normal(0, 0.12, 2), 0.3 * height), crown])
    trunk = tube(path, (0.55, 0.28, 0.23, 0.12), 6, BARK)
    limbs = [tube([path[2], centre], (0.14, 0.06), 3, BARK) for centre in centres[:3]]
    clumps = list(zip(centres, sizes, colours, strict=True))
    fine = [_foliage(rng, centre, size, colour, 85, 0.42) for centre, size, colour in clumps]
    middle = [blob(rng, centre, size * 1.12, 1, colour, Layer.LEAVES) for centre, size, colour in clumps]
    stem = tube([path[0], crown], (0.35, 0.2), 3, BARK)
    far = blob(rng, crown, radii * 1.08, 1, leaf_colour, Layer.LEAVES)
    return [join([trunk, *limbs, *fine]), join([stem, *middle]), far]


def conifer(rng: np.random.Generator, needle_colour: Array) -> list[Shape]:
    height, spread = rng.uniform(12, 17), rng.uniform(2.5, 3.1)
    trunk = tube([(0, 0, -1), (0, 0, 0.5), (0, 0, 0.6 * height)], (0.45, 0.25, 0.12), 5, BARK)
    versions = []
    for tiers, boughs in ((13, 11), (6, 6), (2, 3)):
        parts = [trunk] if tiers > 2 else []
        for share in np.arange(tiers) / tiers:
            base, drop = height * (0.13 + 0.87 * share), height * (0.09 + 0.87 / tiers)
            parts.append(_skirt(rng, base, drop, spread * (1 - share) ** 0.9, boughs, needle_colour))
        versions.append(join(parts))
    return versions


def bush(rng: np.random.Generator, colour: Array) -> list[Shape]:
    centre = np.array([0, 0, 0.25])
    return [_foliage(rng, centre, 0.75, colour, 70, 0.2), blob(rng, centre, 0.85, 1, colour, Layer.LEAVES)]


def rock(rng: np.random.Generator, colour: ArrayLike = (0.58, 0.56, 0.52)) -> list[Shape]:
    radii = rng.uniform(0.7, 1.1, 3) * (1, 1, 0.6)
    return [blob(rng, (0, 0, 0.1), radii, divisions, colour, Layer.ROUGH) for divisions in (2, 1)]


def palm(rng: np.random.Generator) -> list[Shape]:
    share = np.linspace(0, 1, 5)[:, None]
    path = share**2 * (*rng.normal(0, 1.6, 2), 0) + share * (0, 0, rng.uniform(11, 15)) - (0, 0, 1)
    versions = []
    for fronds, joints in ((13, 6), (7, 3)):
        parts = [tube(path[:: 1 if joints > 3 else 4], np.linspace(0.34, 0.18, 5)[:: 1 if joints > 3 else 4], 5, BARK)]
        along = np.linspace(0, 1, joints)[:, None, None]
        for turn in np.arange(fronds) * 2.4:
            out, side = np.array([np.cos(turn), np.sin(turn), 0]), np.array([np.sin(turn), -np.cos(turn), 0])
            rise = np.array([0, 0, 1]) * (rng.uniform(1.5, 5.5) * along - 4.6 * along**2)
            width = np.sin(0.3 + 2.75 * along) * (
                np.array([-0.7, 0, 0.7])[:, None] * side - [[0, 0, 0.3], [0] * 3, [0, 0, 0.3]]
            )
            points, green = (
                path[-1] + 4.6 * along * out + rise + width,
                np.array([0.25, 0.5, 0.18]) * rng.uniform(0.85, 1.2),
            )
            parts += [sheet(face, green, face[..., :2] / 9, Layer.LEAVES) for face in (points, points[:, ::-1])]
        versions.append(join(parts))
    return versions


def cactus(rng: np.random.Generator) -> list[Shape]:
    height, green = rng.uniform(6, 9), (0.33, 0.46, 0.25)
    versions = []
    for sides in (7, 3):
        parts = [
            tube([(0, 0, -1), (0, 0, height - 0.4), (0, 0, height)], (0.45, 0.42, 0.05), sides, green, Layer.RIBBED)
        ]
        for side, base in ((1, 0.35), (-1, 0.5)):
            arm = np.array([(0, 0, 0), (1.2, 0, 0.5), (1.35, 0, 1.2), (1.35, 0, 2.6), (1.35, 0, 2.9)]) * (side, 1, 1)
            parts.append(
                tube(np.add(arm, (0, 0, base * height)), (0.4, 0.45, 0.3, 0.3, 0.05), sides, green, Layer.RIBBED)
            )
        versions.append(join(parts))
    return versions


def pillar(rng: np.random.Generator, colour: ArrayLike, layer: Layer, radius_m: float, height_m: float) -> list[Shape]:
    """A rough column with a closed top: a sea stack, a hoodoo or an iceberg."""
    share, angle = np.linspace(0, 1, 9)[:, None], np.linspace(0, 2 * np.pi, 13)
    radii = radius_m * (1.15 - 0.5 * share) * rng.uniform(0.8, 1.2, (9, 1)) * rng.uniform(0.85, 1.15, (9, 13))
    z = -6 + (height_m + 6) * np.minimum(share * 1.12, 1) + 0.03 * height_m * rng.normal(size=(9, 13))
    radii[-1], z[-1] = 0.01, 1.04 * height_m
    radii[:, -1], z[:, -1] = radii[:, 0], z[:, 0]
    points = np.stack([radii * np.cos(angle), radii * np.sin(angle), z], axis=-1)
    uv = np.stack(np.broadcast_arrays(angle / (2 * np.pi), z / 40), axis=-1)
    return [sheet(points, colour, uv, layer)]


def _foliage(rng: np.random.Generator, centre: Array, size: float, colour: Array, count: int, leaf_m: float) -> Shape:
    """A solid core under loose sprays of leaves, which are lit as if they lay on it."""
    outward = unit(rng.normal(size=(count, 3)))
    facing = unit(outward + 0.6 * rng.normal(size=(count, 3)))
    first = unit(np.cross(facing, rng.normal(size=(count, 3))))
    second = np.cross(facing, first)
    middle = centre + outward * size * rng.uniform(0.85, 1.15, (count, 1))
    points = middle[:, None] + leaf_m * np.stack([1.2 * first, second - 0.6 * first, -second - 0.6 * first], axis=1)
    colours = (colour * rng.uniform(0.85, 1.25, (count, 1))).repeat(3, axis=0)
    normals = (outward + 0.5 * facing + (0, 0, 0.4)).repeat(3, axis=0)
    leaves = shape(points, normals, np.arange(3 * count), colours, points[..., 1:] / 9, Layer.LEAVES)
    return join([blob(rng, centre, size * 0.95, 1, colour * 0.85, Layer.LEAVES), leaves])


def _skirt(rng: np.random.Generator, base: float, drop: float, radius: float, boughs: int, colour: Array) -> Shape:
    """One tier of a conifer: a cone with a star-shaped hem, closed underneath."""
    count = 2 * boughs
    angle = (np.arange(count) + rng.uniform(-0.3, 0.3, count)) * 2 * np.pi / count + rng.uniform(0, 6)
    tip = np.arange(count) % 2 == 0
    reach = radius * np.where(tip, rng.uniform(0.85, 1.15, count), 0.55 if boughs > 3 else 0.9)
    outward = np.column_stack([np.cos(angle), np.sin(angle), np.zeros(count)])
    hem = outward * reach[:, None]
    hem[:, 2] = base + np.where(tip, rng.uniform(-0.35, 0.1, count), 0.25)
    points = np.vstack([hem, (0, 0, base + drop), (0, 0, base + 0.3)])
    normals = np.vstack([np.add(outward, (0, 0, 0.6)), (0, 0, 1), (0, 0, -1)])
    colours = colour * np.append(np.where(tip, 1.25, 0.85), (0.9, 0.6))[:, None]
    this, following = np.arange(count), (np.arange(count) + 1) % count
    faces = [np.column_stack([this, following, np.full(count, count)])]
    if boughs > 6:
        faces.append(np.column_stack([following, this, np.full(count, count + 1)]))
    uv = np.column_stack([points[:, 0] + points[:, 1], points[:, 2]]) / 9
    return shape(points, normals, np.vstack(faces), colours, uv, Layer.LEAVES)
