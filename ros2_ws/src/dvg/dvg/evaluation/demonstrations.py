"""Training data for the starter policy: what is seen in careless flights, with the expert's outlook at each image.

The expert flies the first ones. Later the policy flies, so that it learns to recover from its own mistakes.
"""

import zlib
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
from PIL import Image, ImageFilter

from dvg.evaluation import protocol
from dvg_geometry.arrays import Array
from dvg_geometry.camera import Pinhole
from dvg_geometry.files import written_whole
from dvg_geometry.frames import camera_rotation
from dvg_geometry.pose import Pose
from dvg_model import Policy
from dvg_model.runtime.backbone import Backbone
from dvg_model.runtime.description import STYLES, Network, Style, StyleScale
from dvg_sim import CRASH_CLEARANCE_M, materials
from dvg_sim.expert import MANNERS, TASTES, motions_of, steer
from dvg_sim.look import Look
from dvg_sim.outlook import STRAIGHT_ON, look_out
from dvg_sim.world import World

# It learns at a metre to the unit, which is the benchmark's speed. It ships at half that, with twice the time to react.
SCALES = {style: StyleScale(metres_per_unit=0.5, units_per_step=MANNERS[style].step_m) for style in STYLES}
LONGEST_FLIGHT = 30  # images
WANDER = np.array([0.07, 0.03, 0.02, 0.09, 0.0])  # of the expert's five numbers
VIEWS_DEG, PICTURES = (62, 118), ((400, 225), (400, 225), (320, 180))
MAP_RIM_M = 30.0
CALM_RISK, LAST_MOMENT_RISK = 0.004, 0.45  # of flying straight on

# From a picture and its outlook: the picture's features, and the next motions.
Flyer = Callable[[Array, Array], tuple[Array, Array]]


def collect(scene: str, seed: int, images: int, network: Network, policy: Path | None, path: Path) -> None:
    """Write one scene's columns: a row for each image, in order of flight."""
    world, rng = World(scene, seed), np.random.default_rng(zlib.crc32(path.name.encode()))
    eye = Policy.load(policy, provider="cpu") if policy else Backbone(network.image_size, network.grid, "int8")
    rows: list[dict[str, Array]] = []
    flight = 0
    while len(rows) < images:
        _redress(world, rng, flight)
        style: Style = "fpv" if rng.random() < 0.65 else "steady"
        about = {"flight": np.array(flight), "style": np.array(STYLES.index(style))}
        rows += [row | about for row in _fly(world, style, _flyer(eye, style, rng), rng)]
        flight += 1
    with written_whole(path) as scratch:
        np.savez(scratch, **{name: np.array([row[name] for row in rows[:images]]) for name in rows[0]})


def _flyer(eye: Policy | Backbone, style: Style, rng: np.random.Generator) -> Flyer:
    manner, taste, wander = MANNERS[style], rng.normal(size=TASTES), np.zeros(5)

    def expert(rgb: Array, outlook: Array) -> tuple[Array, Array]:
        assert isinstance(eye, Backbone)
        wander[:] = 0.7 * wander + 0.71 * manner.step_m * WANDER * rng.normal(size=5)
        steering = steer(outlook, manner, taste) + wander
        return eye.features(rgb), motions_of(steering, outlook["tilt_rad"], manner.step_m)

    def learner(rgb: Array, _outlook: Array) -> tuple[Array, Array]:
        assert isinstance(eye, Policy)
        motions = eye.step(rgb)
        return eye.last_features(), motions

    if isinstance(eye, Policy):
        eye.reset(style, int(rng.integers(2**31)))
    return learner if isinstance(eye, Policy) else expert


def _fly(world: World, style: Style, flyer: Flyer, rng: np.random.Generator) -> Iterator[dict[str, Array]]:
    """Most flights are short, and shorter once the way has cleared: more of the same teaches little."""
    camera, pose, develop = _lens(style, rng), _start(world, style, rng), _film(rng)
    headway, is_long, careless = rng.choice([1, 1, 1, 0.5]), rng.random() < 0.07, False
    for _ in range(LONGEST_FLIGHT if is_long else rng.integers(5, 13)):
        outlook = look_out(world.survey, pose)
        features, motions = flyer(develop(world.renderer.colour(camera, pose)), outlook)
        risk = outlook["risk"][STRAIGHT_ON]
        careless = risk < LAST_MOMENT_RISK and rng.random() < (0.75 if careless else 0.08)
        if careless:
            motions = motions_of(np.zeros(5), outlook["tilt_rad"], MANNERS[style].step_m)
        # A vehicle starts from rest and is held back at times, so its images are not evenly spaced.
        motions = motions * np.repeat([rng.uniform() if rng.random() < 0.08 else headway, 1], 3)
        yield {"features": features.astype(np.float16), "outlook": outlook, "pose": pose.vector(), "flown": motions}
        pose = pose.moved(motions)
        if not _is_free(world, pose, CRASH_CLEARANCE_M) or (risk < CALM_RISK and not is_long and rng.random() < 0.2):
            return


def _start(world: World, style: Style, rng: np.random.Generator) -> Pose:
    """Anywhere that can be flown out of, but most often with something ahead."""
    low_m, high_m = (2.0, 18.0) if style == "fpv" or rng.random() < 0.25 else (15.0, 160.0)
    while True:
        xy = world.scene.centre + rng.uniform(-0.6, 0.6, 2) * world.scene.radius_m
        z = world.survey.ground_m(xy) + low_m * (high_m / low_m) ** rng.random()
        angles = rng.uniform(-np.pi, np.pi), rng.normal(MANNERS[style].pitch_rad / 2, 0.15), rng.normal(0, 0.04)
        if _is_free(world, pose := Pose(np.append(xy, z), camera_rotation(*angles)), 1.5):
            risk = look_out(world.survey, pose)["risk"]
            if risk.min() < 0.45 and rng.random() < 0.12 + 4 * risk[STRAIGHT_ON]:
                return pose


def _is_free(world: World, pose: Pose, clearance_m: float) -> bool:
    """Outdoors, that far from any surface, and where the expert's map reaches."""
    xy, scene = pose.position[:2], world.scene
    if np.abs(xy - scene.centre).max() > scene.radius_m - MAP_RIM_M or pose.position[2] < world.survey.top_m(xy):
        return False
    return world.clearance.at(pose.position) > clearance_m


def _lens(style: Style, rng: np.random.Generator) -> Pinhole:
    if rng.random() < 0.35:
        return protocol.lens(style)
    return Pinhole.from_view(*PICTURES[rng.integers(len(PICTURES))], rng.uniform(*VIEWS_DEG))


def _redress(world: World, rng: np.random.Generator, flight: int) -> None:
    if flight % 24 == 23:
        world.renderer.move_sun(rng.uniform(-np.pi, np.pi), rng.uniform(0.2, 1.2))
    if flight % 4 == 0:
        world.renderer.repaint(materials.shuffled(world.scene, rng) if flight % 8 else materials.own(world.scene))
    world.renderer.look = Look.daylight(rng, rng.uniform(0.25, 1)) if rng.random() < 0.45 else Look.random(rng)


def _film(rng: np.random.Generator) -> Callable[[Array], Array]:
    """Half of all flights have another tone curve, some blur and some grain."""
    if rng.random() < 0.5:
        return lambda rgb: rgb
    tones = 255 * rng.uniform(0.7, 1.15) * np.linspace(0, 1, 256, dtype=np.float32) ** np.exp(rng.normal(0.05, 0.25))
    blur, grain = ImageFilter.GaussianBlur(max(rng.uniform(-0.5, 1.3), 0)), max(rng.uniform(-15, 20), 0)

    def develop(rgb: Array) -> Array:
        specks = grain * (rng.random(rgb.shape, np.float32) - 0.5)
        return (tones[np.asarray(Image.fromarray(rgb).filter(blur))] + specks).clip(0, 255).astype(np.uint8)

    return develop
