"""How well the paper's rules tell good paths from broken ones, for several settings of the filter's noise.

Good paths are those of `footage.py` with the error of a sound reconstruction. A broken one has one of the faults that
reconstruction makes. Seed 1 chooses the noise, and seed 0 reports on it.
"""

import argparse

import numpy as np
from footage import KINDS, path_of

from dvg.evaluation.pool import in_parallel
from dvg_data import smoothing
from dvg_data.faults import Rejected

FAULTS = "outlier", "jump", "jitter", "rescaled", "folded"
ACCELERATIONS = 0.005, 0.01, 0.015, 0.025, 0.05, 0.1


def case(seed, index, accelerations):
    rng = np.random.default_rng([seed, index])
    pose, count = path_of(rng.choice(KINDS), np.zeros(3), 0, rng), rng.integers(30, 151)
    poses = np.array([pose(t).vector() for t in np.arange(count) / 15])
    places, at, way = poses[:, :3], rng.integers(5, count - 5), rng.normal(size=3)
    places /= smoothing.steps_of(poses).mean()
    true, way = places.copy(), way / np.linalg.norm(way) * np.exp(rng.uniform(np.log(0.5), np.log(5)))
    places += rng.normal(0, np.exp(rng.uniform(np.log(0.005), np.log(0.04))), places.shape)
    match fault := FAULTS[index // 2 % len(FAULTS)] if index % 2 else None:
        case "outlier":
            places[at] += way
        case "jump":
            places[at:] += way
        case "jitter":
            places[at:] += rng.normal(0, rng.uniform(0.12, 0.5), places[at:].shape)
        case "rescaled":
            places[at:] = places[at] + (places[at:] - places[at]) * rng.uniform(2, 5) ** rng.choice([-1, 1])
        case "folded":
            places[at:] = 2 * places[at] - places[at:]
    places /= (step := smoothing.steps_of(poses).mean())
    verdicts = []
    for acceleration in accelerations:
        try:
            smoothing.require_believable(poses, smooth := smoothing.smoothed(poses, acceleration))
            verdicts.append((False, np.linalg.norm(step * smooth[:, :3] - true, axis=1).mean()))
        except Rejected:
            verdicts.append((True, np.nan))
    return fault, verdicts


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--paths", type=int, default=400)
    given = parser.parse_args()
    accelerations = ACCELERATIONS if given.seed else [smoothing.ACCELERATION]
    faults, verdicts = zip(
        *in_parallel(case, [(given.seed, index, accelerations) for index in range(given.paths)]), strict=True
    )
    faults = np.array(faults)
    broken = faults.astype(bool)
    for acceleration, (rejected, errors) in zip(accelerations, np.transpose(verdicts, (1, 2, 0)), strict=True):
        recalls = {fault: round(float(rejected[faults == fault].mean()), 2) for fault in FAULTS}
        precision, recall = rejected[broken].sum() / rejected.sum(), rejected[broken].mean()
        print(
            f"{acceleration}: precision {precision:.1%}, recall {recall:.1%} "
            f"{recalls}; good paths end {np.nanmean(errors[~broken]):.3f} steps from the truth"
        )


if __name__ == "__main__":
    main()
