"""Training data for the starter policy: flown with noise, and labelled by the clean expert in every style."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from dvg_geometry.arrays import Array
from dvg_geometry.camera import Pinhole
from dvg_geometry.files import written_whole
from dvg_model.runtime.backbone import Backbone
from dvg_model.runtime.description import STYLES, Network, StyleScale
from dvg_sim.expert import MANNERS, STEP_S, Steering, steer
from dvg_sim.look import Look
from dvg_sim.world import World

METRES_PER_UNIT = 0.5
SCALES = {
    style: StyleScale(
        metres_per_unit=METRES_PER_UNIT, units_per_step=MANNERS[style].speed_mps * STEP_S / METRES_PER_UNIT
    )
    for style in STYLES
}
RATE_NOISE = np.array([0.25, 0.08, 0.06, 0.8])  # yaw, pitch and roll in rad/s, height in m/s
PICTURE_SIZES = ((352, 198), (448, 252), (448, 252), (640, 360))


def collect(scene: str, seed: int, images: int, network: Network, path: Path) -> None:
    """Write one scene's `features`, `motions` (image, style, 5, 6; model units) and `flight` numbers."""
    world = World(scene, seed)
    backbone = Backbone(network.image_size, network.grid, "int8")
    rng = np.random.default_rng(seed)
    rows: list[tuple[Array, Array, int]] = []
    flight = 0
    while len(rows) < images:
        if flight % 6 == 5:
            world.renderer.move_sun(rng.uniform(-np.pi, np.pi), rng.uniform(0.3, 1.2))
        world.renderer.look = Look() if rng.random() < 0.3 else Look.random(rng)
        rows += [(backbone.features(rgb).astype(np.float16), label, flight) for rgb, label in _fly(world, rng)]
        flight += 1
    features, motions, flights = (np.array(column[:images]) for column in zip(*rows, strict=True))
    with written_whole(path) as scratch:
        np.savez(scratch, features=features, motions=motions.astype(np.float32), flight=flights)


def _fly(world: World, rng: np.random.Generator) -> list[tuple[Array, Array]]:
    survey = world.survey
    camera = Pinhole.from_view(*PICTURE_SIZES[rng.integers(len(PICTURE_SIZES))], rng.normal(90, 7))
    manner = replace(MANNERS["fpv" if rng.random() < 0.7 else "steady"], speed_mps=MANNERS["fpv"].speed_mps)
    tight = rng.random() < 0.35  # as after a stop by the guard
    pose = survey.random_start(rng, rng.uniform(2.8, 7), rng.normal(-0.08, 0.08), tight)
    noise, careless, seen = np.zeros(4), False, []
    for _ in range(8 if tight else 24):
        labels = np.array([SCALES[s].in_units(steer(survey, pose, MANNERS[s]).motions(pose)) for s in STYLES])
        seen.append((world.renderer.colour(camera, pose), labels))

        noise = 0.7 * noise + 0.71 * RATE_NOISE * rng.normal(size=4)
        careless ^= rng.random() < 0.15
        steering = steer(survey, pose, manner, 10 if careless else np.inf)
        # A real vehicle starts from rest and is held back at times, so images are not evenly spaced.
        headway = rng.uniform(0, 1) if tight or rng.random() < 0.15 else 1.0
        pose = pose.moved(Steering(steering.speed_mps * headway, steering.rates + noise).motions(pose))
        if survey.room_m(pose.position[:2]) < 0.3 or world.clearance.at(pose.position) < 0.7:
            break
    return seen
