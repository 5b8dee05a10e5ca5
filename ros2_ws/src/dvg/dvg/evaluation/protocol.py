"""The protocol of the DVGFormer paper's benchmark: its scenes, styles, lenses, starts and six rays."""

import math
from dataclasses import dataclass

import numpy as np

from dvg_geometry.arrays import Array
from dvg_geometry.camera import Pinhole
from dvg_geometry.errors import DvgError
from dvg_geometry.frames import camera_rotation
from dvg_geometry.pose import Pose
from dvg_model.runtime.description import Style
from dvg_sim.scenes import CITIES, LANDSCAPES
from dvg_sim.world import World

LANDSCAPE_SCENES, LANDSCAPE_RUNS, CITY_RUNS = 38, 3, 10
RUNS = LANDSCAPE_SCENES * LANDSCAPE_RUNS + len(CITIES) * CITY_RUNS
MAX_LAPS = 9  # a scene has a hundred seeds
PICTURE, SENSOR_MM = (400, 225), 36
FOCAL_MM: dict[Style, float] = {"fpv": 12, "steady": 24}
SPEED_MPS: dict[Style, float] = {"fpv": 15.0, "steady": 7.5}

# In optical axes: ahead, right, left, above, below and behind; and the room that a start needs along each.
_RAYS = np.array([(0, 0, 1), (1, 0, 0), (-1, 0, 0), (0, -1, 0), (0, 1, 0), (0, 0, -1)], dtype=float)
_ROOM_M = np.array([100, 10, 10, 10, 5, 0])
START_CLEARANCE_M = 4.0  # dvg's own rule: the bubble that a pilot vouches for
MAX_DRAWS = 50_000


@dataclass(frozen=True)
class Run:
    scene: str
    scene_seed: int
    number: int  # within its scene
    seed: int

    @property
    def style(self) -> Style:
        return "fpv" if self.seed % 3 else "steady"


def schedule(run: int, seed: int, scene: str | None = None) -> Run:
    """Runs past the 184th go round the same scenes again, from new starts. With `scene`, all are in that one."""
    if scene:
        return Run(scene, seed, run, run + 1)
    lap, run = divmod(run, RUNS)
    index, number = divmod(run, LANDSCAPE_RUNS)
    name, copy = LANDSCAPES[index % len(LANDSCAPES)], index // len(LANDSCAPES)
    if index >= LANDSCAPE_SCENES:
        city, number = divmod(run - LANDSCAPE_SCENES * LANDSCAPE_RUNS, CITY_RUNS)
        index, name, copy = LANDSCAPE_SCENES + city, CITIES[city], 0
    number += lap * CITY_RUNS
    return Run(name, 10 * seed + copy, number, 100 * index + number + 1)


def lens(style: Style, view_deg: float | None = None) -> Pinhole:
    return Pinhole.from_view(*PICTURE, view_deg or math.degrees(2 * math.atan(SENSOR_MM / 2 / FOCAL_MM[style])))


def six_rays_m(world: World, camera: Pose) -> Array:
    return np.array([world.clearance.along(camera.position, ray) for ray in camera.rotation.apply(_RAYS)])


def first_start(world: World, style: Style) -> Pose:
    """The scene's own camera."""
    rise_m, pitch_deg = (0, 0) if style == "fpv" else (20, -10)
    position = np.add(world.start.position, (0, 0, rise_m))
    return Pose(position, camera_rotation(world.scene.start[3], math.radians(pitch_deg)))


def draw_start(world: World, style: Style, rng: np.random.Generator) -> Pose:
    scene, camera_m = world.scene, world.scene.start[2]
    rise_m, pitch_deg = ((-2, 5), (-15, 15))
    if style == "steady":
        rise_m, pitch_deg = (25, max(50, 0.75 * world.top_m - camera_m)), (-15, 0)
    for _ in range(MAX_DRAWS):
        xy = scene.centre + 0.75 * rng.uniform(-0.5, 0.5, 2) * (scene.area[1] - scene.area[0])
        angles = np.radians([rng.uniform(-180, 180), rng.uniform(*pitch_deg), rng.normal(0, 1.8)])
        start = Pose(np.append(xy, camera_m + rng.uniform(*rise_m)), camera_rotation(*angles))
        rays_m = six_rays_m(world, start)
        hit = np.isfinite(rays_m)
        enclosed = hit.all() or (hit[3] and not hit[4])
        if (rays_m >= _ROOM_M).all() and not enclosed and world.clearance.at(start.position) >= START_CLEARANCE_M:
            return start
    raise DvgError(f"no start in {world.name} has the room that the protocol asks for; give it a higher `start`")
