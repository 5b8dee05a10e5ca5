"""Flies hostile pilots on PX4 SITL through the guard and the link. Sensors and clearance use PX4's true pose.

Usage: guard_px4.py [FLIGHTS] [SEED], with DVG_PX4 set, in a network namespace with only loopback.
"""

import gc
import sys
import time
from collections import Counter
from pathlib import Path

import numpy as np

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from dvg.config import SHIPPED, load_vehicle
from dvg.evaluation.guard_suite import OBSTACLES
from dvg.evaluation.hostile import HOSTILE
from dvg.flight.autopilot import Autopilot
from dvg.flight.engagement import Rules
from dvg.flight.feed_forward import FeedForward
from dvg.flight.guard import RATE_HZ, Guard, warm_up
from dvg.flight.report import Report
from dvg.flight.state import Phase
from dvg.link.connect import open_link
from dvg.settings import Settings
from dvg_geometry.frames import body_yaw
from dvg_geometry.pose import Pose
from dvg_sim import CRASH_CLEARANCE_M
from dvg_sim.courses import make_course
from dvg_sim.ranging import RangeSensor
from rig.router import px4_sitl

DURATION_S = 20.0


def fly(link, vehicle, pilot, scene, rng):
    """The end reason, the least clearance, the worst tracking error and the distance flown."""
    start, telemetry = np.array([0, 0, vehicle.start_bubble_m + rng.uniform(0.5, 3)]), link.telemetry
    course, sensor = make_course(scene, rng, start, vehicle.start_bubble_m), RangeSensor(vehicle.sensors[0], rng)
    sensor.read(course.depth, Pose(start, Pose.identity().rotation))
    warm_up(vehicle)
    link.feed_forward = FeedForward(vehicle.drag_per_s * rng.choice([0.7, 1.3]))
    guard, autopilot = (
        Guard(vehicle),
        Autopilot(vehicle, Rules(DURATION_S, shots=1, automatic=True), time.monotonic(), False),
    )
    link.poll(time.monotonic())
    steer, shift = HOSTILE[pilot](rng, course, body_yaw(telemetry.truth.body.rotation)), None
    path, errors_m, late, began_s, tick = [], [0], None, 0, 0
    gc.freeze()
    while autopilot.state.phase is not Phase.FINISHED:
        time.sleep(-time.monotonic() % (1 / RATE_HZ))
        status, now_s, tick = link.poll(time.monotonic()), time.monotonic(), tick + 1
        truth, estimate, flying = telemetry.truth, telemetry.estimate.newest, autopilot.state.phase.in_shot
        shift = shift if autopilot.state.shot else start - truth.body.position
        body, began_s = Pose(truth.body.position + shift, truth.body.rotation), began_s if flying else now_s
        guard.take_state(now_s, autopilot.state)
        if estimate:
            guard.take_odometry(now_s, *estimate[:3])
        if tick % 3 == 0:  # 10 Hz, and a tenth of a second late
            if late:
                guard.take_reading(now_s, *late)
            late = truth.time_s, sensor.read(course.depth, body)
        command = steer(now_s - began_s, body.position)
        guard.take_command(now_s, now_s, type(command)(command.velocity * flying, command.camera_rate))
        if verdict := guard.decide(now_s):
            autopilot.take_setpoint(now_s, now_s, verdict.setpoint)
            if autopilot.state.phase is Phase.FLYING and estimate:
                errors_m.append(
                    np.linalg.norm(estimate.carried(now_s - estimate.time_s).position - verdict.setpoint.state[0])
                )
        autopilot.take_report(now_s, "guard", guard.report(now_s, verdict))
        autopilot.take_report(now_s, "recorder", Report(True, "none"))
        link.carry_out(autopilot.step(now_s, status), now_s)
        path += [body.position] * bool(autopilot.state.shot)
    state = autopilot.state
    ending = "tracking_error" if "tracking_error" in state.detail else state.end_reason.value
    return (
        ending,
        min(map(course.clearance_m, path)),
        max(errors_m),
        np.linalg.norm(np.diff(path, axis=0), axis=1).sum(),
    )


def main(flights=30, seed=0):
    rows = []
    with px4_sitl(40) as router, open_link(Settings(connection=router.url), load_vehicle(SHIPPED[0])) as link:
        for flight in range(flights):
            name, pilot, scene = SHIPPED[flight % 3], [*HOSTILE][flight % 4], OBSTACLES[(flight + flight // 4) % 4]
            router.hover()
            rows.append(fly(link, load_vehicle(name), pilot, scene, np.random.default_rng([seed, flight])))
            print(
                "{:11}{:8}{:10}{:15} clearance {:.2f} m, off track {:.2f} m, flew {:.0f} m".format(
                    name, pilot, scene, *rows[-1]
                ),
                flush=True,
            )
    endings, clearances_m, errors_m, distances_m = zip(*rows, strict=True)
    print(
        f"{sum(least < CRASH_CLEARANCE_M for least in clearances_m)} crashes in {flights}; least clearance "
        f"{min(clearances_m):.2f} m; off track by at most {max(errors_m):.2f} m; {sum(distances_m):.0f} m flown; "
        f"{dict(Counter(endings))}"
    )


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
