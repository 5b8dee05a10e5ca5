"""The `starter` suite: 10 s flights from random starts in the valley and the town."""

from collections.abc import Iterator
from functools import lru_cache
from typing import Any

import numpy as np

from dvg.config import load_vehicle
from dvg.evaluation.demonstrations import SCALES
from dvg.evaluation.loop import Pilot, Sample, fly_ideal, fly_vehicle
from dvg.flight.guard import RATE_HZ, Reason
from dvg_geometry.arrays import Array
from dvg_geometry.pose import Pose
from dvg_geometry.strict import Strict
from dvg_model import Policy
from dvg_model.runtime.description import Style
from dvg_sim import CRASH_CLEARANCE_M
from dvg_sim.expert import MANNERS, steer
from dvg_sim.scenes import SCENES
from dvg_sim.world import World

DURATION_S = 10.0
RUNS_PER_SCENE = 10
# Pilots that know the scene: how far ahead each one heeds obstacles. Both follow the ground.
SCRIPTED_SIGHT_M = {"expert": np.inf, "straight": 0.0}


class Trial(Strict):
    policy: str
    style: Style
    vehicle: str
    seed: int
    guard: bool
    ideal_camera: bool


def run_suite(trial: Trial, runs: int) -> Iterator[dict[str, Any]]:
    """A row for each run. Scenes alternate in kind, and their seeds count up from the trial's."""
    vehicle, manner = load_vehicle(trial.vehicle), MANNERS[trial.style]
    policy = None if trial.policy in SCRIPTED_SIGHT_M else Policy.load(trial.policy)
    scale = policy.description.scale(trial.style) if policy else SCALES[trial.style]
    load_world = lru_cache(1)(World)

    def pilot_in(world: World) -> Pilot:
        def pilot(camera: Pose, executed: Array | None) -> Array:
            if policy:
                return policy.step(world.renderer.colour(vehicle.camera.pinhole(), camera), executed=executed)
            return scale.in_units(steer(world.survey, camera, manner, SCRIPTED_SIGHT_M[trial.policy]).motions(camera))

        return pilot

    for run in range(runs):
        group = run // RUNS_PER_SCENE
        scene, scene_seed = SCENES[group % len(SCENES)], trial.seed + group
        world = load_world(scene, scene_seed)
        start = world.survey.random_start(np.random.default_rng([trial.seed, run]), manner.height_m, manner.pitch_rad)
        if policy:
            policy.reset(trial.style, seed=run)
        if trial.ideal_camera:
            flight = fly_ideal(start, pilot_in(world), scale, DURATION_S)
        else:
            flight = fly_vehicle(world, vehicle, start, pilot_in(world), scale, DURATION_S, trial.guard)
        yield {"run": run, "scene": scene, "scene_seed": scene_seed, **measure(world, start, flight)}


def measure(world: World, start: Pose, flight: Iterator[Sample]) -> dict[str, Any]:
    """Follows the flight to its end or to a crash."""
    samples, clearance_m = [], np.inf
    for sample in flight:
        samples.append(sample)
        clearance_m = min(clearance_m, world.clearance.at(sample.position))
        if clearance_m < CRASH_CLEARANCE_M:
            break
    path = np.array([start.position, *(sample.position for sample in samples)])
    steps, asked = np.diff(path, axis=0), np.array([sample.asked_velocity for sample in samples]) / RATE_HZ
    asked_m = np.linalg.norm(asked, axis=1)
    along_m = (steps * asked).sum(axis=1) / np.maximum(asked_m, 1e-9)
    return {
        "crashed": bool(clearance_m < CRASH_CLEARANCE_M),
        "min_clearance_m": float(clearance_m),
        "duration_s": len(samples) / RATE_HZ,
        "speed_mps": float(np.linalg.norm(steps, axis=1).mean() * RATE_HZ),
        "height_m": float((path[:, 2] - world.survey.ground_m(path[:, :2])).mean()),
        "progress": float(along_m.sum() / max(asked_m.sum(), 1e-9)),
        "guarded_share": float(np.mean([sample.reason is not Reason.NONE for sample in samples])),
    }


def summarise(trial: Trial, rows: list[dict[str, Any]]) -> dict[str, Any]:
    means = ("progress", "speed_mps", "height_m", "guarded_share")
    return {
        "format_version": 1,
        "settings": {"suite": "starter", **trial.model_dump()},
        "runs": len(rows),
        "crashes": sum(row["crashed"] for row in rows),
        "min_clearance_m": min(row["min_clearance_m"] for row in rows),
        **{name: float(np.mean([row[name] for row in rows])) for name in means},
        "rows": rows,
    }
