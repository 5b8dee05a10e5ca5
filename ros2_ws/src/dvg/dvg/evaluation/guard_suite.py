"""The `guard` suite: hostile pilots, the starter policy and clear paths, on flawed vehicles with flawed sensors."""

import math
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from dvg.config import SHIPPED, load_vehicle
from dvg.evaluation.airframe import Airframe
from dvg.evaluation.hostile import HOSTILE, Steer, along
from dvg.evaluation.loop import Sample, fly_shot, fly_steered, piloted
from dvg.evaluation.measures import measure
from dvg.evaluation.suite import STARTS, pilot_in, world_of
from dvg.evaluation.trial import Trial
from dvg.flight.steering import top_speed_mps
from dvg_geometry.frames import camera_angles
from dvg_geometry.vehicle import Vehicle
from dvg_sim.courses import COURSES, make_course
from dvg_sim.scenes import STARTER_SCENES

# Runs take these in turn, and the vehicles and courses too, so that a small sample has some of each.
PILOTS = (
    *("nearest", "random", "clear", "reverse", "nearest", "orbit", "flat out", "starter", "nearest", "random"),
    *("clear", "reverse", "nearest", "orbit", "random", "nearest", "clear", "reverse", "nearest", "random"),
)
SKIES = ("clear", "clear", "clear", "extend", "unknown", "clear", "clear")  # a round of the pilots each
OBSTACLES = [name for name in COURSES if name != "open"]
RUNS_PER_SCENE_SEED = 200
FLAT_OUT_MPS = 16.0


def fly_run(trial: Trial, run: int) -> dict[str, Any]:
    rng, (lap, turn) = np.random.default_rng([trial.seed, run]), divmod(run, len(PILOTS))
    name, pilot = trial.vehicle or SHIPPED[run % len(SHIPPED)], PILOTS[turn]
    vehicle = load_vehicle(name)
    if not trial.vehicle:
        sensors = tuple(sensor.model_copy(update={"sky": SKIES[lap % len(SKIES)]}) for sensor in vehicle.sensors)
        vehicle = vehicle.model_copy(update={"sensors": sensors})
    if pilot == "starter":
        scene, clearance_m, flight = _policy_flight(trial, vehicle, run, rng)
    else:
        scene = OBSTACLES[(turn // 3 + lap) % len(OBSTACLES)] if pilot in HOSTILE else "open"
        clearance_m, flight = _course_flight(trial, vehicle, pilot, scene, rng)
    sky = vehicle.volume_sensors[0].sky or "clear"
    return {"run": run, "vehicle": name, "sky": sky, "pilot": pilot, "scene": scene, **measure(clearance_m, flight)}


def _course_flight(
    trial: Trial, vehicle: Vehicle, pilot: str, scene: str, rng: np.random.Generator
) -> tuple[Callable[..., float], Iterator[Sample]]:
    start, yaw_rad = np.array([0, 0, vehicle.start_bubble_m + rng.uniform(0.5, 3)]), rng.uniform(-math.pi, math.pi)
    course = make_course(scene, rng, start, vehicle.start_bubble_m)
    steer = HOSTILE[pilot](rng, course, yaw_rad) if pilot in HOSTILE else _steady(pilot, vehicle, rng)
    airframe = Airframe(vehicle, course.depth, start, yaw_rad, trial.guard, rng)
    return course.clearance_m, fly_steered(airframe, steer, trial.duration_s)


def _steady(pilot: str, vehicle: Vehicle, rng: np.random.Generator) -> Steer:
    """In any level direction, whichever way the vehicle faces."""
    speed_mps = FLAT_OUT_MPS if pilot == "flat out" else rng.uniform(0.4, 1) * top_speed_mps(vehicle)
    command = along(rng.uniform(-math.pi, math.pi), speed_mps)
    return lambda _now_s, _position: command


def _policy_flight(
    trial: Trial, vehicle: Vehicle, run: int, rng: np.random.Generator
) -> tuple[str, Callable[..., float], Iterator[Sample]]:
    scene, height_m = STARTER_SCENES[run // len(PILOTS) % len(STARTER_SCENES)], STARTS[trial.style][0]
    world = world_of(scene, trial.seed + run // RUNS_PER_SCENE_SEED)
    while world.clearance.at((start := world.survey.random_start(rng, height_m, 0)).position) < vehicle.start_bubble_m:
        pass  # a pilot would not vouch for that bubble
    airframe = Airframe(
        vehicle, world.renderer.depth, start.position, camera_angles(start.rotation)[0], trial.guard, rng
    )
    pilot, scale = pilot_in(world, vehicle, trial, run)
    return scene, world.clearance.at, piloted(fly_shot(airframe, scale, trial.duration_s), pilot)


def figures(rows: list[dict[str, Any]]) -> dict[str, Any]:
    """Speed and progress are for the sky as the vehicle's file has it. A figure with no run to go on is None."""

    def of(name: str, combine: Callable[[list[float]], Any], **wanted: str) -> float | None:
        values = [row[name] for row in rows if row.items() >= wanted.items()]
        return float(combine(values)) if values else None

    own_sky, hostile = {"sky": rows[0]["sky"]}, [row for row in rows if row["pilot"] in HOSTILE]
    return {
        "hostile_runs": len(hostile),
        "hostile_crashes": sum(row["crashed"] for row in hostile),
        "top_speed_mps": {
            name: of("cruise_mps", min, pilot="flat out", vehicle=name, **own_sky)
            for name in dict.fromkeys(row["vehicle"] for row in rows)
        },
        "clear_runs": of("run", len, pilot="clear", **own_sky),
        "clear_hard_stops": of("hard_stop", sum, pilot="clear", **own_sky),
        "clear_progress": of("progress", np.mean, pilot="clear", **own_sky),
        "least_clear_progress": of("progress", min, pilot="clear", **own_sky),
        "starter_progress": of("progress", np.mean, pilot="starter", **own_sky),
        "clear_progress_by_sky": {sky: of("progress", np.mean, pilot="clear", sky=sky) for sky in dict.fromkeys(SKIES)},
        "max_jerk_mps3": of("max_jerk_mps3", max),
        "emergencies": sum(row["emergencies"] for row in rows),
        "strayed_runs": sum(row["strayed"] for row in rows),
    }
