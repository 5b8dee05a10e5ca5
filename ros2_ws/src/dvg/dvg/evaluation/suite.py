"""The `starter` suite: flights from random starts in the valley and the town."""

from functools import lru_cache
from typing import Any

import numpy as np

from dvg.config import load_vehicle
from dvg.evaluation.airframe import Airframe
from dvg.evaluation.demonstrations import SCALES
from dvg.evaluation.loop import Pilot, fly_ideal, fly_shot, piloted
from dvg.evaluation.measures import measure
from dvg.evaluation.trial import Trial
from dvg.settings import Settings
from dvg_geometry.arrays import Array
from dvg_geometry.frames import camera_angles
from dvg_geometry.pose import Pose
from dvg_geometry.vehicle import Vehicle
from dvg_model import Policy
from dvg_model.runtime.description import StyleScale
from dvg_sim.expert import MANNERS, steer
from dvg_sim.scenes import STARTER_SCENES
from dvg_sim.world import World

RUNS_PER_SCENE = 10
# Pilots that know the scene: how far ahead each one heeds obstacles. Both follow the ground.
SCRIPTED_SIGHT_M = {"expert": np.inf, "straight": 0.0}

world_of = lru_cache(len(STARTER_SCENES))(World)
policy_of = lru_cache(1)(Policy.load)


def fly_run(trial: Trial, run: int) -> dict[str, Any]:
    """Scenes alternate in kind, and their seeds count up from the trial's."""
    vehicle, manner, group = (
        load_vehicle(trial.vehicle or Settings.vehicle),
        MANNERS[trial.style],
        run // RUNS_PER_SCENE,
    )
    scene, scene_seed = STARTER_SCENES[group % len(STARTER_SCENES)], trial.seed + group
    world = world_of(scene, scene_seed)
    start = world.survey.random_start(np.random.default_rng([trial.seed, run]), manner.height_m, manner.pitch_rad)
    pilot, scale = pilot_in(world, vehicle, trial, run)
    if trial.ideal_camera:
        flight = fly_ideal(start, scale, trial.duration_s)
    else:
        yaw_rad = camera_angles(start.rotation)[0]
        airframe = Airframe(vehicle, world.renderer.depth, start.position, yaw_rad, trial.guard, None)
        flight = fly_shot(airframe, scale, trial.duration_s)
    row = measure(world.clearance.at, piloted(flight, pilot), world.survey.ground_m)
    return {"run": run, "scene": scene, "scene_seed": scene_seed, **row}


def pilot_in(world: World, vehicle: Vehicle, trial: Trial, run: int) -> tuple[Pilot, StyleScale]:
    policy = None if trial.policy in SCRIPTED_SIGHT_M else policy_of(trial.policy)
    scale = policy.description.scale(trial.style) if policy else SCALES[trial.style]
    if policy:
        policy.reset(trial.style, seed=run)

    def pilot(camera: Pose, executed: Array | None) -> Array:
        if policy:
            return policy.step(world.renderer.colour(vehicle.camera.pinhole(), camera), executed=executed)
        steering = steer(world.survey, camera, MANNERS[trial.style], SCRIPTED_SIGHT_M[trial.policy])
        return scale.in_units(steering.motions(camera))

    return pilot, scale
