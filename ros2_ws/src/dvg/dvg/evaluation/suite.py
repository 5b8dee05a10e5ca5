"""The `starter` suite: flights from random starts in the valley and the town."""

from functools import lru_cache, partial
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
from dvg_sim.expert import Expert
from dvg_sim.scenes import STARTER_SCENES
from dvg_sim.world import World

RUNS_PER_SCENE = 10
STARTS = {"fpv": (4.0, -0.06), "steady": (6.0, -0.16)}  # height and pitch
SCRIPTED = ("expert", "straight")

world_of = lru_cache(len(STARTER_SCENES))(World)
policy_of = lru_cache(1)(partial(Policy.load, provider="cpu"))  # every worker has one


def fly_run(trial: Trial, run: int) -> dict[str, Any]:
    """Scenes alternate in kind, and their seeds count up from the trial's."""
    vehicle, group = load_vehicle(trial.vehicle or Settings.vehicle), run // RUNS_PER_SCENE
    scene, scene_seed = STARTER_SCENES[group % len(STARTER_SCENES)], trial.seed + group
    world = world_of(scene, scene_seed)
    start = world.survey.random_start(np.random.default_rng([trial.seed, run]), *STARTS[trial.style])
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
    if trial.policy in SCRIPTED:
        expert = Expert(world.survey, trial.style, run)
        fly = expert.motions if trial.policy == "expert" else expert.heedless_motions
        return lambda camera, _executed: fly(camera), SCALES[trial.style]
    policy = policy_of(trial.policy)
    policy.reset(trial.style, seed=run)

    def pilot(camera: Pose, executed: Array | None) -> Array:
        return policy.step(world.renderer.colour(vehicle.camera.pinhole(), camera), executed=executed)

    return pilot, policy.description.scale(trial.style)
