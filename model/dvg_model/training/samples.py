"""Clips as training samples. The seed, the epoch and the clip settle each, so a resumed run sees the same ones."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from dvg_data.augment import MAX_CUT, View
from dvg_data.dataset import Clip, Dataset
from dvg_geometry.arrays import Array
from dvg_geometry.pose import Pose, mean_step, motions_along
from dvg_model.runtime.description import MOTIONS_PER_IMAGE, STYLES, Description
from dvg_model.training.recipe import Recipe
from dvg_model.training.sight import Sight


@dataclass(frozen=True)
class Draw:
    """One use of a clip."""

    clip: Clip
    view: View
    images: range
    cached: bool


def image_count(clip: Clip) -> int:
    return (clip.poses - 1) // MOTIONS_PER_IMAGE


def plain(clip: Clip) -> Draw:
    return Draw(clip, View(), range(image_count(clip)), cached=True)


def augmented(clip: Clip, recipe: Recipe, epoch: int) -> Draw:
    """Cached views take turns, and every other one is mirrored."""
    name, count = [recipe.seed, *clip.id.encode()], image_count(clip)
    rng = np.random.default_rng([*name, epoch])
    first = int(rng.integers(1 + int(MAX_CUT * count))) * (rng.random() < 0.5)
    view = View.random(rng, mirrored=bool(rng.random() < 0.5))
    if recipe.views:
        number = (epoch + sum(name)) % recipe.views
        view = View.random(np.random.default_rng([number, *name]), mirrored=number % 2 == 1)
    return Draw(clip, view, range(first, count), cached=bool(recipe.views))


def windows_of(draw: Draw, dataset: Dataset, description: Description, sight: Sight) -> list[dict[str, Array]]:
    """The network's inputs and `targets`, for each stretch that fits its context."""
    network, clip, images = description.network, draw.clip, draw.images
    if draw.cached:
        seen = {
            name: values[images.start :] for name, values in sight.recall(dataset, clip, draw.view, images.stop).items()
        }
    else:
        seen = sight.see(dataset, clip, draw.view, images)
    motions = motions_along(dataset.poses(clip))
    motions[:, :3] *= description.scale(clip.style).units_per_step / mean_step(motions)
    chunks = draw.view.motions(motions)[: images.stop * MOTIONS_PER_IMAGE].reshape(-1, MOTIONS_PER_IMAGE, 6)[
        images.start :
    ]
    noise = np.random.default_rng([draw.view.mirrored, *clip.id.encode()]).standard_normal(network.width, np.float32)

    windows = []
    for first in range(0, len(chunks), network.context_images):
        span = slice(first, first + network.context_images)
        window = {name: values[span] for name, values in seen.items()}
        window["targets"] = window["motions"] = description.motion.apply(chunks[span])
        if network.tracks_pose:
            poses = description.pose.apply(poses_before(chunks[span]))
            window["poses"] = poses[:-1]
            window["targets"] = poses[1:, None] if network.design.predicts_pose else window["targets"]
        windows.append(window | {"style": np.array(STYLES.index(clip.style)), "noise": noise})
    return windows


def poses_before(chunks: Array) -> Array:
    """The pose at each image and after the last, from the first. Quaternions keep a continuous sign, as in flight."""
    poses = [Pose.identity()]
    for chunk in chunks:
        poses.append(poses[-1].moved(chunk))
    return np.array([pose.vector() for pose in poses])


def collate(windows: list[dict[str, Array]]) -> dict[str, Tensor]:
    """Padded at the end, where `present` is false."""
    batch = {name: torch.from_numpy(np.array([window[name] for window in windows])) for name in ("style", "noise")}
    rows = [window | {"present": np.ones(len(window["targets"]), bool)} for window in windows]
    return batch | {
        name: torch.nn.utils.rnn.pad_sequence([torch.from_numpy(row[name]) for row in rows], batch_first=True)
        for name in rows[0].keys() - batch.keys()
    }
