"""Ten kinds of landscape. Each function furnishes the Blender scene, and sets its start."""

import numpy as np

from dvg_geometry.arrays import Array
from dvg_sim.blender.generators import plants, stage
from dvg_sim.blender.generators.land import Covers, Land, Spot
from dvg_sim.blender.generators.terrain import mountains, ramp
from dvg_sim.blender.generators.textures import Layer

GRASS, DRY_GRASS, SAND = (0.38, 0.52, 0.22), (0.66, 0.62, 0.3), (0.9, 0.82, 0.62)
ROCK, RED_ROCK, SNOW, ICE = (0.5, 0.48, 0.46), (0.76, 0.4, 0.24), (0.93, 0.95, 0.99), (0.6, 0.82, 0.93)
LEAVES = (0.33, 0.5, 0.17), (0.42, 0.55, 0.18), (0.26, 0.43, 0.18)
NEEDLES = (0.17, 0.34, 0.19), (0.2, 0.37, 0.18), (0.14, 0.3, 0.2)


def arctic(land: Land) -> None:
    def height(xy: Array) -> Array:
        shelf = ramp(np.abs(land.winding(xy, 45, 80)) + 120 * land.noise(xy, 130), 95, 104)
        floes = 4.9 * ramp(land.noise(xy, 27, 2), 0.2, 0.3)
        return -4 + floes + shelf * (30 + 12 * land.noise(xy, 70) + mountains(xy, land.seed, 260))

    land.lay(height, SNOW, lambda at: [(ICE, at.steep), (ICE, 0.3 * ramp(at.patch, 0, 0.7))], Layer.SNOW, Layer.SNOW)
    land.flood((0.03, 0.13, 0.22), (0.06, 0.25, 0.35))
    land.start_near((0, 0))
    land.grow(land.pillars((0.82, 0.93, 0.99), Layer.SNOW, 14, 24), 62, lambda at: 0.6 * (at.z < 2), room_m=48)


def canyon(land: Land) -> None:
    def height(xy: Array) -> Array:
        river = np.abs(land.winding(xy, 48, 62))
        gorge = np.minimum(river, 14 + 230 * np.abs(land.noise(xy, 260, 1))) + 11 * land.noise(xy, 42)
        steps = sum(rise * ramp(gorge, at, at + 8) for rise, at in ((34, 38), (24, 55), (26, 72)))
        return -2 + 3.5 * ramp(river, 3, 12) + 5 * ramp(gorge, 22, 42) + steps + mountains(xy, land.seed, 120)

    def covers(at: Spot) -> Covers:
        beds = np.sin(at.z / 3.1 + land.seed) + 0.6 * np.sin(at.z / 1.3)
        return [(RED_ROCK, at.steep), ((0.9, 0.7, 0.5), 0.7 * at.steep * ramp(beds, 0.2, 1.2))]

    land.lay(height, (0.8, 0.58, 0.38), covers, Layer.SAND, Layer.STRATA)
    land.flood((0.12, 0.27, 0.24), (0.2, 0.36, 0.28))
    land.start_near((0, 0), 15)
    land.grow(land.pillars(RED_ROCK, Layer.STRATA, 4.5, 32), 48, lambda at: 0.55 * (at.z > 1) * (at.z < 8), room_m=26)
    land.grow(land.bushes((0.42, 0.48, 0.25)), 9, lambda at: 0.3 * (at.z > 0.5) * (1 - at.steep), 1.5)
    land.grow(land.rocks(RED_ROCK), 13, lambda at: 0.4 * (at.z > -1) * (at.z < 8), 1.6)


def cliff(land: Land) -> None:
    def height(xy: Array) -> Array:
        inland = land.winding(xy, 42, 46) + 32 * land.noise(xy, 60, 4) - 55
        top = 64 + 16 * land.noise(xy, 170) + mountains(xy, land.seed, 150)
        return -8 + 9 * ramp(inland, -22, -2) + top * ramp(inland, 0, 11)

    def covers(at: Spot) -> Covers:
        chalk = np.maximum(at.steep, ramp(-at.z, -30, -5))
        return [(DRY_GRASS, 0.5 * ramp(at.patch, 0, 0.6)), ((0.84, 0.81, 0.74), chalk), (ROCK, ramp(-at.z, -9, -1))]

    land.lay(height, GRASS, covers, Layer.GRASS, Layer.STRATA)
    land.flood((0.04, 0.18, 0.3), (0.1, 0.42, 0.46))
    land.start_near((0, 0), 15)
    stacks = land.pillars((0.78, 0.75, 0.68), Layer.STRATA, 10, 42)
    land.grow(stacks, 58, lambda at: 0.7 * (at.z < 0) * ramp(land.winding(at.xy, 42, 46), -330, -150), room_m=40)
    land.grow(land.rocks(ROCK), 9, lambda at: 0.5 * (np.abs(at.z + 2) < 4), 2.2)
    land.grow(
        land.trees(plants.broadleaf, *LEAVES), 16, lambda at: (at.z > 45) * (1 - at.steep) * ramp(at.patch, 0, 0.6)
    )


def coast(land: Land) -> None:
    def height(xy: Array) -> Array:
        isles = 520 * land.noise(xy, 150, 2) - 170
        inland = np.maximum(
            land.winding(xy, 40, 75) + 14 * land.noise(xy, 60), isles * ramp(np.hypot(*xy.T).T, 50, 110)
        )
        hills = ramp(inland, 25, 150) * (42 + 30 * land.noise(xy, 110) + mountains(xy, land.seed, 240))
        return -9 + 12 * ramp(inland, -75, 40) + hills

    def covers(at: Spot) -> Covers:
        return [
            ((0.3, 0.5, 0.2), ramp(at.z + 1.5 * at.patch, 2.8, 4.5)),
            (ROCK, at.steep),
            (SNOW, ramp(-at.z, -0.3, 0)),
        ]

    land.lay(height, SAND, covers, Layer.SAND, Layer.CRAG)
    land.flood((0.03, 0.26, 0.45), (0.15, 0.68, 0.64))
    land.start_near((0, 0), 10)
    palms = [stage.model(plants.palm(land.rng), (70.0, 330.0)) for _ in range(3)]
    land.grow(palms, 10, lambda at: 0.5 * (at.z > 1.8) * (at.z < 7), 1.15)
    land.grow(land.trees(plants.broadleaf, *LEAVES), 14, lambda at: 0.6 * (at.z > 7) * (1 - at.steep), 1.3)
    land.grow(land.rocks(ROCK), 11, lambda at: 0.5 * (np.abs(at.z + 1) < 2) * ramp(at.patch, 0, 0.3), 2.5)


def desert(land: Land) -> None:
    def height(xy: Array) -> Array:
        crests = 1 - np.abs(np.sin((xy @ (0.8, 0.6) + 60 * land.noise(xy, 130, 2)) / 38))
        dunes = crests * (7 + 30 * ramp(land.noise(xy, 230, 1), -0.3, 0.5))
        buttes = ramp(land.noise(xy, 140, 2), 0.42, 0.47) * ramp(np.linalg.norm(xy, axis=-1), 60, 90)
        return 3 + dunes + buttes * (52 + mountains(xy, land.seed, 130))

    def covers(at: Spot) -> Covers:
        return [((0.86, 0.62, 0.36), ramp(at.patch, -0.3, 0.7)), (RED_ROCK, ramp(at.steep, 0.5, 1))]

    land.lay(height, (0.93, 0.74, 0.46), covers, Layer.SAND, Layer.STRATA)
    land.start_near((0, 0))
    cacti = [stage.model(plants.cactus(land.rng), (60.0, 300.0)) for _ in range(3)]
    land.grow(cacti, 15, lambda at: 0.55 * (at.z < 9) * (1 - at.steep), 1.15)
    land.grow(land.rocks((0.66, 0.45, 0.32)), 16, lambda at: 0.35 * (at.z < 9), 1.3)


def forest(land: Land) -> None:
    def height(xy: Array) -> Array:
        return 20 + 20 * land.noise(xy, 210) + mountains(xy, land.seed, 260)

    def covers(at: Spot) -> Covers:
        far = ramp(np.linalg.norm(at.xy, axis=-1), 380, 480)
        return [((0.4, 0.33, 0.2), 0.8 * ramp(at.patch, -0.2, 0.5)), ((0.16, 0.3, 0.17), far)]

    def wooded(at: Spot) -> Array:
        return 0.1 + 0.75 * ramp(at.patch, -0.25, 0.1)

    land.lay(height, (0.3, 0.44, 0.18), covers, Layer.GRASS, Layer.CRAG)
    land.start_near((0, 0))
    land.grow(land.trees(plants.conifer, *NEEDLES), 16, wooded, 1.9)
    land.grow(land.trees(plants.broadleaf, *LEAVES), 24, wooded, 1.7)
    land.grow(land.bushes(LEAVES[2]), 9, lambda at: 0.25 + 0 * at.z, 1.4, 400)


def mountain(land: Land) -> None:
    def covers(at: Spot) -> Covers:
        bare = np.maximum(at.steep, ramp(at.z + 30 * at.patch, 55, 105))
        return [
            (DRY_GRASS, 0.6 * ramp(at.patch, -0.1, 0.6)),
            (ROCK, bare),
            (SNOW, ramp(at.z + 60 * at.patch, 430, 480)),
        ]

    land.lay(lambda xy: _peaks(land, xy), GRASS, covers, Layer.GRASS, Layer.CRAG)
    land.start_near((0, 0))
    land.grow(land.trees(plants.conifer, *NEEDLES), 13, _below_the_tree_line, 1.1)
    land.grow(land.rocks(ROCK), 15, lambda at: 0.35 * (1 - at.steep), 2.0)


def plain(land: Land) -> None:
    def field(xy: Array) -> Array:
        return (xy + 25 * land.noise(xy, 300, 1)[..., None]) @ np.array([[0.9, 0.44], [-0.44, 0.9]]) / (150, 110) + 0.5

    def covers(at: Spot) -> Covers:
        crop = np.sin(np.floor(field(at.xy)) @ (12.9, 78.2) + land.seed)
        return [
            ((0.86, 0.74, 0.34), crop > -0.5),
            ((0.6, 0.64, 0.25), crop > 0.6),
            (DRY_GRASS, 0.4 * ramp(at.patch, 0, 1)),
        ]

    def hedged(at: Spot) -> Array:
        return (np.abs(field(at.xy) % 1 - 0.5).max(axis=-1) > 0.472) * 1.0

    land.lay(lambda xy: 8 + 4 * land.noise(xy, 330, 2), (0.45, 0.58, 0.24), covers, Layer.GRASS, Layer.CRAG)
    land.start_near((0, 0))
    trees = land.trees(plants.broadleaf, *LEAVES)
    land.grow(trees, 9, lambda at: 0.5 * hedged(at) * ramp(at.patch, -0.3, 0) + 0.004, 1.7, 560)
    land.grow(land.bushes(LEAVES[2]), 4, lambda at: 0.6 * hedged(at), 2.2, 400)


def river(land: Land) -> None:
    def height(xy: Array) -> Array:
        across = np.abs(land.winding(xy, 55, 70))
        isles = 6 * ramp(land.noise(xy, 48, 2), 0.3, 0.6)
        hills = ramp(across, 40, 220) * (48 + 26 * land.noise(xy, 140) + mountains(xy, land.seed, 240))
        return np.maximum(-4 + 6 * ramp(across + 9 * land.noise(xy, 35), 18, 42), isles - 4) + hills

    def covers(at: Spot) -> Covers:
        far = ramp(np.linalg.norm(at.xy, axis=-1), 400, 520)
        return [
            (DRY_GRASS, ramp(at.patch, -0.2, 0.7)),
            ((0.4, 0.38, 0.17), far),
            ((0.68, 0.63, 0.52), ramp(-at.z, -1, -0.4)),
        ]

    land.lay(height, GRASS, covers, Layer.GRASS, Layer.CRAG)
    land.flood((0.08, 0.22, 0.3), (0.16, 0.33, 0.32))
    land.start_near((0, 0), 12)
    trees = land.trees(plants.broadleaf, LEAVES[1], (0.8, 0.6, 0.16), (0.76, 0.38, 0.14), (0.58, 0.58, 0.18))
    land.grow(trees, 14, lambda at: (at.z > 1) * (0.25 + 0.5 * ramp(at.patch, -0.2, 0.3) + 0.3 * (at.z < 4)), 1.6)
    land.grow(land.rocks(ROCK), 7, lambda at: 0.3 * (np.abs(at.z + 0.5) < 1.2), 1.3, 400)


def snowy_mountain(land: Land) -> None:
    def covers(at: Spot) -> Covers:
        return [((0.36, 0.36, 0.4), ramp(at.steep + 0.5 * at.patch, 0.95, 1.25))]

    land.lay(lambda xy: _peaks(land, xy), SNOW, covers, Layer.SNOW, Layer.CRAG)
    land.start_near((0, 0))
    frosted = land.trees(plants.conifer, (0.62, 0.7, 0.7), (0.3, 0.42, 0.38), (0.48, 0.58, 0.56))
    land.grow(frosted, 14, _below_the_tree_line, 1.1)
    land.grow(land.rocks((0.4, 0.4, 0.43)), 24, lambda at: 0.3 * (1 - at.steep), 2.0)


def _peaks(land: Land, xy: Array) -> Array:
    """Ridges, among valleys whose floors are all at much the same height."""
    valley = np.minimum(np.abs(land.winding(xy, 50, 75)), 12 + 330 * np.abs(land.noise(xy, 380, 1)))
    ridges = (1 - np.abs(land.noise(xy, 190, 5))) ** 2
    return 6 + 3 * land.noise(xy, 50) + ramp(valley, 15, 210) * (70 + 115 * ridges + mountains(xy, land.seed, 600))


def _below_the_tree_line(at: Spot) -> Array:
    return ramp(-at.z, -85, -40) * (1 - at.steep) * (0.15 + 0.7 * ramp(at.patch, -0.15, 0.3))
