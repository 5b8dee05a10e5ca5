"""How a policy's shots look and feel, with the vehicle and the guard: what crash counts do not show.

It flies some of the paper suite's runs for 60 s, and then five seeds of each style from a few starts.
"""

import argparse
from itertools import combinations, groupby

import numpy as np
from scipy.signal import welch

from dvg.config import load_vehicle
from dvg.evaluation import protocol
from dvg.evaluation.agents import agent_for
from dvg.evaluation.episode import Episode
from dvg.evaluation.paper_suite import episode_of
from dvg.evaluation.pool import in_parallel
from dvg.evaluation.suite import policy_of, world_of
from dvg.evaluation.trial import Trial
from dvg.flight.easing import EASE_S, SETTLE_S
from dvg.flight.guard import RATE_HZ
from dvg.flight.shot import choose_pace
from dvg_geometry.frames import camera_angles
from dvg_model.runtime.description import STYLES

STOPPED, MOVING = 0.1, 0.5  # shares of the pace
STARTS = ("valley", "town", "coast", "old-town")


def fly(episode, policy, seed):
    """Returns when each image was taken."""
    agent, images_s = agent_for(policy, episode, seed), []
    while not episode.over:
        images_s.append(len(episode.tally.samples) / RATE_HZ)
        episode.advance(agent())
    return images_s


def long_shot(trial, run):
    plan = protocol.schedule(run, trial.seed)
    episode = episode_of(trial, plan)
    chunk_hz = 1 / np.median(np.diff(fly(episode, trial.policy, plan.seed)))
    cameras = [sample.camera for sample in episode.tally.samples][: -int((EASE_S + SETTLE_S) * RATE_HZ)]
    places = np.array([camera.position for camera in cameras])
    aims = np.unwrap([camera_angles(camera.rotation)[:2] for camera in cameras], axis=0)
    pace = (
        np.linalg.norm(np.diff(places, axis=0), axis=1)
        * RATE_HZ
        / choose_pace(None, episode.scale, load_vehicle(trial.vehicle))
    )
    # Each spell below half of the pace that came to a stop, after the start.
    spells = [list(spell) for slow, spell in groupby(pace[4 * RATE_HZ :], lambda share: share < MOVING) if slow]
    stops_s = [len(spell) / RATE_HZ for spell in spells if min(spell) < STOPPED]
    peaks = [peaks_of(np.diff(each, 2, axis=0)[4 * RATE_HZ :], chunk_hz) for each in (places, aims)]
    launch_s = np.argmax(np.append(pace, 1) >= 0.8) / RATE_HZ
    return episode.row() | {"run": run, "launch_s": launch_s, "stops_s": stops_s, "peaks": peaks, "pace": pace.mean()}


def peaks_of(accelerations, chunk_hz):
    """The power at the first three harmonics, over that which the spectrum to either side would suggest."""
    hertz, power = welch(accelerations, RATE_HZ, nperseg=min(12 * RATE_HZ, len(accelerations)), axis=0)
    level = np.log(power.sum(axis=1))
    at = np.interp(chunk_hz * (np.arange(1, 4)[:, None] + (-0.2, 0, 0.2)), hertz, level)
    return np.exp(at[:, 1] - (at[:, 0] + at[:, 2]) / 2)


def five_seeds(trial, scene):
    world, found = world_of(scene, trial.seed), {}
    start = protocol.first_start(world, "fpv")
    for style in STYLES:
        scale, ends = policy_of(trial.policy).description.scale(style), []
        for seed in range(5):
            episode = Episode(
                world, start, style, load_vehicle(trial.vehicle), True, 10, view_deg=90, speed_mps=scale.speed_mps
            )
            fly(episode, trial.policy, seed)
            ends.append(episode.camera)
        apart = [
            (np.linalg.norm(a.position - b.position), (a.rotation.inv() * b.rotation).magnitude())
            for a, b in combinations(ends, 2)
        ]
        found[style] = (
            *np.median(apart, axis=0) * (1, 180 / np.pi),
            np.mean([end.position[2] - start.position[2] for end in ends]),
        )
    return scene, found


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--policy", default="starter")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--runs", type=int, default=30)
    parser.add_argument("--vehicle", default="stereo-20m")
    given = parser.parse_args()
    flown = {"suite": "paper", "style": "fpv", "duration_s": 60, "guard": True, "ideal_camera": False, "view_deg": 90}
    trial = Trial(**flown, policy=given.policy, seed=given.seed, vehicle=given.vehicle)
    rows = list(in_parallel(long_shot, [(trial, index * protocol.RUNS // given.runs) for index in range(given.runs)]))
    column = {name: [row[name] for row in rows] for name in rows[0]}
    print(f"{sum(column['crashed'])} crashes in {len(rows)}; least clearance {min(column['min_clearance_m']):.2f} m")
    print(f"80% of the pace after {np.median(column['launch_s']):.1f} s (median), {max(column['launch_s']):.1f} (most)")
    print(f"Mean pace {np.mean(column['pace']):.0%}, at least {min(column['pace']):.0%}")
    print("Stops, s:", {row["run"]: np.round(row["stops_s"], 1).tolist() for row in rows if row["stops_s"]})
    for name, peaks in zip(("Linear", "Angular"), np.swapaxes(column["peaks"], 0, 1), strict=True):
        print(f"{name} at the harmonics: median {np.median(peaks, 0).round(2)}, most {peaks.max(0).round(2)}")
    for scene, found in in_parallel(five_seeds, [(trial, scene) for scene in STARTS]):
        for style, figures in found.items():
            print(
                "{} {}: two seeds end {:.1f} m and {:.0f} degrees apart; they rise {:.1f} m".format(
                    scene, style, *figures
                )
            )


if __name__ == "__main__":
    main()
