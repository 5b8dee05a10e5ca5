"""Measures of a set of camera paths, as the DVGFormer paper defines them."""

import numpy as np
from scipy.spatial.distance import pdist

from dvg_geometry.arrays import Array
from dvg_geometry.pose import mean_step
from dvg_model.authors_layout import MOTION

KINETIC_GROUPS = 5


def normalised(motions: Array) -> Array:
    """Motions at a mean speed of 1, under the authors' constants. Too few are made up to five with the last."""
    motions = np.vstack(
        [motions, *[motions[-1:] if len(motions) else np.zeros((1, 6))] * (KINETIC_GROUPS - len(motions))]
    )
    return MOTION.apply(motions / np.repeat([mean_step(motions), 1], 3))


def kinetic_feature(motions: Array) -> Array:
    """Fifteen numbers: how the energy of normalised motions is spread over the axes and over time."""
    velocities = motions[: len(motions) // KINETIC_GROUPS * KINETIC_GROUPS, :3]
    groups = velocities.reshape(KINETIC_GROUPS, -1, 3).mean(axis=1)
    return (groups / mean_step(groups)).ravel() ** 2


def kinetic_fid(features: Array, reference: Array) -> float:
    mean, std = reference.mean(axis=0), np.maximum(reference.std(axis=0), 1e-6)
    return frechet_distance((features - mean) / std, (reference - mean) / std)


def frechet_distance(first: Array, second: Array) -> float:
    """The trace of the covariances' root is a sum of singular values, which holds for fewer rows than columns too."""
    first, second = first.astype(float), second.astype(float)
    a, b = (np.linalg.qr((rows - rows.mean(axis=0)) / np.sqrt(len(rows) - 1))[1] for rows in (first, second))
    apart = np.square(first.mean(axis=0) - second.mean(axis=0)).sum()
    return float(max(apart + np.square(a).sum() + np.square(b).sum() - 2 * np.linalg.norm(a @ b.T, "nuc"), 0))


def score(images: Array, paths: Array) -> float:
    """Of unit embeddings, paired by row."""
    return float(100 * np.maximum((images * paths).sum(axis=1), 0).mean())


def shuffled_score(images: Array, paths: Array) -> float:
    """Over every wrong pairing."""
    return float(100 * np.maximum(images @ paths.T, 0)[~np.eye(len(images), dtype=bool)].mean())


def diversity(paths: Array) -> float:
    return float(pdist(paths).mean())


def retrieval(queries: Array, answers: Array) -> dict[str, float]:
    """Recall and mean average precision in percent, where each query's one right answer is in its own row."""
    similarity = queries @ answers.T
    ranks = (similarity >= np.diag(similarity)[:, None]).sum(axis=1)
    recalls = {f"recall_at_{count}": float(100 * (ranks <= count).mean()) for count in (1, 5, 10)}
    return recalls | {"map": float(100 * (1 / ranks).mean()), "median_rank": float(np.median(ranks))}
