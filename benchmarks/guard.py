"""Times the guard on one core, in hostile flights with flawed 640x360 depth, and with the shipped lidar."""

import time
from collections import defaultdict

import numpy as np

from dvg.config import load_vehicle
from dvg.evaluation.airframe import Airframe
from dvg.evaluation.hostile import HOSTILE
from dvg.evaluation.loop import fly_steered
from dvg.flight.guard import warm_up
from dvg_sim.courses import COURSES, make_course

BUDGETS_MS = {"take_reading": 3.0, "decide": 2.0}


def timed(guard, name, times_ms):
    method = getattr(guard, name)

    def call(*arguments):
        began_s = time.perf_counter()
        result = method(*arguments)
        times_ms.append(1000 * (time.perf_counter() - began_s))
        return result

    setattr(guard, name, call)


def main():
    stereo = load_vehicle("stereo-20m")
    large = stereo.sensors[0].model_copy(update={"width": 640, "height": 360})
    vehicles = {
        "640x360 depth": stereo.model_copy(update={"sensors": (large,)}),
        "lidar-40m": load_vehicle("lidar-40m"),
    }
    for label, vehicle in vehicles.items():
        warm_up(vehicle)
        rng, times_ms, start = np.random.default_rng(0), defaultdict(list), np.array([0, 0, 5.0])
        for scene in COURSES:
            for pilot in HOSTILE.values():
                course = make_course(scene, rng, start, vehicle.start_bubble_m)
                airframe = Airframe(vehicle, course.depth, start, 0.0, True, rng)
                for name in BUDGETS_MS:
                    timed(airframe.guard, name, times_ms[name])
                list(fly_steered(airframe, pilot(rng, course, 0.0), 10))
        for name, budget_ms in BUDGETS_MS.items():
            median, p99, worst = np.percentile(times_ms[name], [50, 99, 100])
            print(
                f"{label:14}{name:13} median {median:.2f} ms, p99 {p99:.2f} ms ({p99 / budget_ms:.0%} of "
                f"{budget_ms:g} ms), worst {worst:.1f} ms, of {len(times_ms[name])}"
            )


if __name__ == "__main__":
    main()
