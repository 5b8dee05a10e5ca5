"""Times each stage of a flight on this machine."""

import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np

from dvg.evaluation.airframe import Airframe
from dvg.evaluation.hostile import HOSTILE
from dvg.evaluation.loop import fly_steered
from dvg.flight.guard import RATE_HZ, warm_up
from dvg.flight.shot import CHUNK_DELAY_S, MAX_CHUNK_LATENESS_S
from dvg.flight.steering import top_speed_mps
from dvg.pictures import for_planning, raw_picture
from dvg_geometry.arrays import Array
from dvg_geometry.lens import read_lens
from dvg_geometry.progress import Track
from dvg_geometry.vehicle import Vehicle
from dvg_model import Policy
from dvg_sim.courses import COURSES, make_course

IMAGES = 60  # enough for any window to slide


@dataclass(frozen=True)
class Stage:
    name: str
    times_s: Sequence[float] | Array
    budget_s: float | None = None  # none for a part of the next stage that has one

    @property
    def slow_s(self) -> float:
        return float(np.percentile(self.times_s, 99))

    @property
    def overrun_s(self) -> float:
        return max(self.slow_s - self.budget_s, 0) if self.budget_s else 0


def planner_stages(policy: Policy, vehicle: Vehicle, track: Track) -> list[Stage]:
    camera, rng = vehicle.camera, np.random.default_rng(0)
    lens = read_lens(Path(camera.calibration)) if camera.calibration else None
    size = {"width": camera.width, "height": camera.height, "step": 2 * camera.width}
    message = SimpleNamespace(**size, encoding="yuyv", data=rng.bytes(2 * camera.width * camera.height))
    seeing_s, pictures_s, steps_s = list[float](), [], []
    _time(policy, "see", seeing_s)
    for _ in track(range(IMAGES), "Timing the planner", IMAGES):
        began_s = time.perf_counter()
        rgb = for_planning(raw_picture(message).rgb(), lens)
        developed_s, seen = time.perf_counter(), len(seeing_s)
        policy.step(rgb)
        pictures_s.append(developed_s - began_s)
        steps_s.append(time.perf_counter() - developed_s)
        seeing_s += [0.0] * (seen == len(seeing_s))
    return [
        Stage(f"picture, {camera.width}x{camera.height}", pictures_s),
        Stage(f"backbone, on {policy.provider}", seeing_s),
        Stage(f"transformer, on {policy.provider}", np.subtract(steps_s, seeing_s)),
        Stage("planner", np.add(pictures_s, steps_s), CHUNK_DELAY_S),
    ]


def guard_stages(vehicle: Vehicle, flights: int, track: Track) -> list[Stage]:
    """In hostile flights with flawed sensors. At worst, every sensor's reading comes in the tick of one decision."""
    warm_up(vehicle)
    times_s = defaultdict[str, list[float]](list)
    for _ in track(_fly(vehicle, flights, times_s), "Timing the guard", flights):
        pass
    readings_s, count = times_s["take_reading"], len(vehicle.sensors)
    parts = [Stage(f"reading {each.topic}", readings_s[index::count]) for index, each in enumerate(vehicle.sensors)]
    parts.append(Stage("decision", times_s["decide"]))
    worst_s = sum(np.resize(part.times_s, len(parts[-1].times_s)) for part in parts)
    return [*parts, Stage("guard", np.asarray(worst_s), 1 / RATE_HZ)]


def allowed_mps(vehicle: Vehicle, planner: Stage, guard: Stage) -> float:
    """A slow guard adds to the vehicle's delay. Every shot of a planner whose chunks are overdue would be stopped."""
    if planner.slow_s + 1 / vehicle.camera.fps > MAX_CHUNK_LATENESS_S:
        return 0.0
    return top_speed_mps(vehicle.model_copy(update={"delay_s": vehicle.delay_s + guard.overrun_s}))


def _fly(vehicle: Vehicle, flights: int, times_s: defaultdict[str, list[float]]) -> Iterator[None]:
    rng, start, pilots = np.random.default_rng(0), np.array([0, 0, 5.0]), list(HOSTILE.values())
    for flight in range(flights):
        course = make_course(list(COURSES)[flight % len(COURSES)], rng, start, vehicle.start_bubble_m)
        airframe = Airframe(vehicle, course.depth, start, 0.0, True, rng)
        for name in ("take_reading", "decide"):
            _time(airframe.guard, name, times_s[name])
        list(fly_steered(airframe, pilots[flight % len(pilots)](rng, course, 0.0), 10))
        yield


def _time(owner: object, name: str, times_s: list[float]) -> None:
    method = getattr(owner, name)

    def call(*arguments: Any) -> Any:
        began_s = time.perf_counter()
        result = method(*arguments)
        times_s.append(time.perf_counter() - began_s)
        return result

    setattr(owner, name, call)
