"""The `paper` suite: the DVGFormer paper's protocol, in dvg's own scenes."""

from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from dvg.config import load_vehicle
from dvg.evaluation import protocol
from dvg.evaluation.agents import agent_for, is_bundle
from dvg.evaluation.episode import Episode
from dvg.evaluation.measures import interval
from dvg.evaluation.suite import policy_of, world_of
from dvg.evaluation.trial import Trial
from dvg.settings import Settings, parse_settings
from dvg.takes.simulated import write_simulated_take
from dvg_geometry.pose import motions_along
from dvg_model.cimtr.reference import Reference
from dvg_sim import materials
from dvg_sim.look import Look
from dvg_sim.world import World

_reference_of = lru_cache(1)(Reference)


def episode_of(trial: Trial, plan: protocol.Run) -> Episode:
    world = world_of(plan.scene, plan.scene_seed)
    if trial.look == "unseen":  # a world of its own, so that no other run finds it changed
        world, rng = World(plan.scene, plan.scene_seed), np.random.default_rng([plan.seed, trial.seed])
        world.renderer.look = Look.unseen(rng)
        world.renderer.repaint(materials.patterned(world.scene, rng))
        world.renderer.move_sun(rng.uniform(-np.pi, np.pi), rng.choice([0.12, 1.4]))
    start = protocol.first_start(world, plan.style)
    if plan.number or world.clearance.at(start.position) < protocol.START_CLEARANCE_M:
        start = protocol.draw_start(world, plan.style, np.random.default_rng([trial.seed, plan.seed]))
    vehicle = None if trial.ideal_camera else load_vehicle(trial.vehicle or Settings.vehicle)
    # A vehicle flies a bundle as `dvg fly` does. An ideal camera has one speed, so none gains by being slow.
    own_mps = (
        policy_of(trial.policy).description.scale(plan.style).speed_mps if vehicle and is_bundle(trial.policy) else None
    )
    return Episode(
        world, start, plan.style, vehicle, trial.guard, trial.duration_s, trial.renderer, trial.view_deg, own_mps
    )


def fly_run(trial: Trial, run: int) -> dict[str, Any]:
    plan = protocol.schedule(run, trial.seed, trial.scene)
    episode = episode_of(trial, plan)
    agent = agent_for(trial.policy, episode, plan.seed)
    while not episode.over:
        episode.advance(agent())

    path = episode.path()
    row = {"run": run, "scene": plan.scene, "scene_seed": plan.scene_seed, "style": plan.style, **episode.row()}
    if trial.reference:
        row["features"] = _reference_of(trial.reference).features(episode.picture(path[0]), motions_along(path))
    if trial.takes:
        place = {"scene": plan.scene, "seed": plan.scene_seed, "style": plan.style, "duration": trial.duration_s}
        settings = parse_settings(trial.model_dump(include={"policy", "vehicle", "renderer"}) | place)
        folder = Path(trial.takes) / f"run-{run:04}"
        write_simulated_take(
            folder, settings, episode.lens, trial.take_fps, path, episode.picture, row["min_clearance_m"]
        )
    return row | {"path": np.round([pose.vector() for pose in path], 4).tolist()}


def figures(trial: Trial, rows: list[dict[str, Any]]) -> dict[str, Any]:
    """Takes each row's `features` out of it."""
    six_ray_crashes = sum(row["six_ray_crashed"] for row in rows)
    found = {
        "six_ray_crashes": six_ray_crashes,
        "six_ray_interval": interval(six_ray_crashes, len(rows)),
        "interventions": sum(row["interventions"] for row in rows),
        "rms_jerk_mps3": float(np.mean([row["rms_jerk_mps3"] for row in rows])),
    }
    if trial.reference:
        found |= _reference_of(trial.reference).compare([row.pop("features") for row in rows])
    return found
