"""Keyframes, subject lock and replay, in the paper suite's scenes. Seed 0 is for reporting; tune on others.

`keyframes` flies an ideal camera with no guard, so that the network alone steers. A keyframe's errors are taken where
the camera comes nearest to it, and the last one's where the flight ends: its distance over the straight legs' length,
and the angle of the rotation between the two cameras. `lock` and `replay` fly the vehicle and the guard.
"""

import argparse
import sys
from dataclasses import replace
from itertools import pairwise
from pathlib import Path

import numpy as np
from scipy.interpolate import CubicSpline

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from dvg.config import SHOTS, load_script, load_vehicle
from dvg.evaluation import protocol
from dvg.evaluation.loop import Sample, fly_ideal, piloted
from dvg.evaluation.measures import measure
from dvg.evaluation.pool import in_parallel
from dvg.evaluation.suite import policy_of, world_of
from dvg.flight.direction import Direction
from dvg.flight.director import Brief
from dvg.flight.route import Route
from dvg.flight.script import Keyframe, Subject, placed
from dvg.flight.state import EndReason, Phase
from dvg_geometry.frames import camera_angles, camera_rotation
from dvg_geometry.pose import Pose
from rig.directed import Directed, flown_by, off_centre, off_path_m

PACE_MPS, SCALES, FIRST_S = 6.0, (0.5, 1.0, 1.5, 2.0), 2


def begin(seed, run):
    plan, rng = protocol.schedule(run, seed), np.random.default_rng([seed, run])
    world = world_of(plan.scene, plan.scene_seed)
    return world, protocol.draw_start(world, "fpv", rng), rng


def crashes(world, places):
    return measure(world.clearance.at, (Sample(place, np.ones(3)) for place in places))["crashed"]


def draw_route(world, rng, count, obstructed):
    """Keyframes in the open, roughly ahead. An obstructed route has something on one of its straight legs."""
    for attempt in range(3000):
        if attempt % 30 == 0:
            start = protocol.draw_start(world, "fpv", rng)
        poses = [start]
        for _ in range(count):
            leg = rng.uniform(40, 80) / np.sqrt(count) * np.array([1, rng.normal(0, 0.3), rng.normal(-0.05, 0.1)])
            yaw_rad = camera_angles(poses[-1].rotation)[0] + np.arctan2(leg[1], leg[0]) + rng.normal(0, 0.3)
            poses.append(Pose(placed(leg, poses[-1]), camera_rotation(yaw_rad, rng.uniform(-0.45, 0.05))))
        places = [pose.position for pose in poses]
        if all(place[2] > world.survey.top_m(place[:2]) and world.clearance.at(place) > 4 for place in places[1:]):
            legs = [(a, (b - a) / (m := np.linalg.norm(b - a)), m) for a, b in pairwise(places)]
            if obstructed == any(world.clearance.along(a, way) < m for a, way, m in legs):
                return poses, obstructed
    return draw_route(world, rng, count, False)


def fly_route(world, poses, policy, scale, seed, duration_s):
    """With no scale, the policy is not told of the keyframes."""
    route, lens = Route(tuple(map(Keyframe.at, poses[1:])), poses[0]), protocol.lens("fpv", 90)
    own = policy.description.scale("fpv")
    policy.reset("fpv", seed)

    def pilot(camera, _executed):
        keyframes = route.ahead(camera, PACE_MPS, own.metres_per_unit) if scale else None
        return policy.step(world.renderer.colour(lens, camera), keyframes=keyframes, scale=scale)

    cameras = []
    for sample in piloted(fly_ideal(poses[0], own, duration_s or 1.3 * route.length_m / PACE_MPS + 4), pilot):
        cameras.append(sample.camera)
        if route.has_arrived(sample.camera):
            break
    places = np.array([camera.position for camera in cameras])
    nearest = [cameras[np.linalg.norm(places - pose.position, axis=1).argmin()] for pose in poses[1:-1]] + cameras[-1:]
    errors = np.linalg.norm([c.motion_to(p).reshape(2, 3) for c, p in zip(nearest, poses[1:], strict=True)], axis=2)
    motion_m = np.linalg.norm(np.diff(places[: 30 * FIRST_S + 1], axis=0), axis=1).sum()
    return *(errors.mean(axis=0) * (100 / route.length_m, 180 / np.pi)), crashes(world, places), motion_m


def keyframes(given, index, run):
    world, _, rng = begin(given.seed, run)
    poses, obstructed = draw_route(world, rng, 1 + index % 3, bool(index % 2))
    places = np.array([pose.position for pose in poses])
    knots = np.append(0, np.linalg.norm(np.diff(places, axis=0), axis=1).cumsum())
    spline = CubicSpline(knots, places, bc_type="natural")(np.linspace(0, knots[-1], 400))
    found = {"spline": (0, 0, crashes(world, spline), np.nan)}
    for name in given.policies:
        for scale in given.scales:
            found[f"{name} at {scale:g}"] = fly_route(world, poses, policy_of(name), scale, run, None)
        if name == given.policies[0]:
            motions_m = [fly_route(world, poses, policy_of(name), scale, run, FIRST_S)[3] for scale in SCALES]
    return obstructed, found, motions_m


def show_keyframes(rows):
    obstructed = np.array([row[0] for row in rows])
    for name in rows[0][1]:
        shift, turn, crashed, _ = np.array([row[1][name] for row in rows]).T
        print(f"{name}: median {np.median(shift):.1f}% and {np.median(turn):.1f} degrees;", end=" ")
        print(f"90% within {np.percentile(shift, 90):.1f}% and {np.percentile(turn, 90):.1f};", end=" ")
        print(*(f"crashes {crashed[each].sum():.0f} of {each.sum()}" for each in (obstructed, ~obstructed)))
    motions_m = np.array([row[2] for row in rows])
    print(f"Metres in the first {FIRST_S} s at {SCALES}:", np.median(motions_m, axis=0).round(1), end="; ")
    print(f"it grows at each step in {(np.diff(motions_m) > 0).all(axis=1).sum()} of {len(rows)}")


def directed(given, world, start, direction, rng=None, subject=None, **briefed):
    vehicle, policy = load_vehicle("stereo-20m"), policy_of(given.policies[0])
    pilot = flown_by(policy, world, protocol.lens("fpv", vehicle.camera.view_deg))
    brief = replace(Brief(vehicle, policy.description.styles, True), **briefed)
    return Directed(brief, direction, start, pilot, world.renderer.depth, rng, subject=subject)


def library(given, index, run):
    (world, start, _), name = begin(given.seed, run), SHOTS[index % len(SHOTS)]
    script = load_script(name)
    flight = directed(given, world, start, Direction(pace=script.pace_mps, style=script.style), script=script).run(60)
    route = Route(script.keyframes, flight.cameras[0])
    off_m, off_rad = np.linalg.norm(flight.cameras[-1].motion_to(route.poses[-1]).reshape(2, 3), axis=1)
    ending = f"{flight.ending and flight.ending.value} after {len(flight.cameras) / 30:.0f} s"
    least_m = min(map(world.clearance.at, flight.positions[::5]))
    return f"{name} in {world.name}: {ending}, {off_m:.2f} m and {np.degrees(off_rad):.1f} degrees off; {least_m:.1f} m"


def lock(given, index, run):
    """Every other subject moves. It is somewhere in the first picture, and gusts blow."""
    world, start, rng = begin(given.seed, run)
    first = placed(rng.uniform(12, 25) * np.array([1, rng.uniform(-0.6, 0.6), rng.uniform(-0.4, 0)]), start)
    velocity, distance_m = index % 2 * np.append(rng.uniform(-1.5, 1.5, 2), 0), rng.uniform(5, 15)
    place = {"moving": True} if index % 2 else {"odom_m": tuple(first)}
    direction = Direction(subject=Subject(**place, distance_m=distance_m, orbit=rng.uniform(-1, 1)))
    flight = directed(given, world, start, direction, rng, lambda t: first + t * velocity + rng.normal(0, 0.1, 3))
    points = first + (0.5 + np.arange(len(flight.run(30).cameras))[:, None] / 30) * velocity
    framed = (off_centre(flight.cameras, points, flight.planner.lens) < 1 / 3).mean()
    apart_m = np.linalg.norm((flight.positions - points)[:, :2], axis=1)
    off_m = np.median(np.abs(apart_m[len(apart_m) // 2 :] - max(distance_m, 6.5)))
    believed_m = np.linalg.norm((np.array([each.position for each in flight.estimates]) - points)[:, :2], axis=1)
    print(f"Moving: {bool(index % 2)}; {apart_m.min():.1f} m, or {believed_m.min():.1f} by the estimate", flight.ending)
    return framed, apart_m.min(), off_m, flight.ending is None, min(map(world.clearance.at, flight.positions[::5]))


def replay(given, index, run):
    world, start, rng = begin(given.seed, run)
    take = directed(given, world, start, Direction(seed=run)).run(10)
    take.enter(Phase.PAUSED)
    recording, found = take.run(3).recording(), []
    pace = (None, 2, 5.5)[index % 3]
    for path, place, weather in (
        (recording, start, None),
        (recording.reversed(), take.cameras[-1], None),
        (recording, start, rng),
    ):
        again = directed(given, world, place, Direction(pace=pace), weather, recording=path).run(90)
        found += [off_path_m(again.rolled, take.positions), again.ending is EndReason.COMPLETED]
    return found


def show_columns(*names):
    def show(rows):
        for name, column in zip(names, np.array(rows, dtype=float).T, strict=True):
            print(f"{name}: least, median and most", np.percentile(column, (0, 50, 100)).round(2), end="; ")
            print(f"mean {column.mean():.2f}")

    return show


JOBS = {
    "keyframes": (keyframes, show_keyframes),
    "library": (library, lambda rows: print(*sorted(rows), sep="\n")),
    "lock": (lock, show_columns("In the middle third", "Nearest, m", "Off its distance, m", "Lasted", "Clearance, m")),
    "replay": (replay, show_columns("Forward, m RMS", "Ended", "Reversed", "Ended", "With fresh drift", "Ended")),
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("job", choices=JOBS)
    parser.add_argument("--policies", nargs="*", default=["starter"])
    parser.add_argument("--scales", nargs="*", type=float, default=[0, 1, 1.5], help="0 gives it no keyframes")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--runs", type=int, default=40)
    given = parser.parse_args()
    work, show = JOBS[given.job]
    show(list(in_parallel(work, [(given, index, index * protocol.RUNS // given.runs) for index in range(given.runs)])))
