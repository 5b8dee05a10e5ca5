"""Trains a small variant B to imitate labelled flights, over cached backbone features."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from dvg_model.network import DVGFormer
from dvg_model.optimiser import optimiser
from dvg_model.runtime.description import STYLES, Network, Normalisation

BATCH_CLIPS = 32
# Turning decides whether a flight crashes; the other five components mostly follow from height and attitude.
COMPONENT_WEIGHTS = (0.3, 1.0, 0.5, 0.5, 3.0, 0.5)


def imitate(
    config: Network, shards: list[Path], steps: Iterable[int], step_count: int, blind: bool, seed: int
) -> tuple[DVGFormer, Normalisation]:
    """Each shard holds `features`, `motions` for every style, and each image's `flight`.

    A `blind` network is trained alike but never sees its features: the control that shows what images add.
    """
    torch.manual_seed(seed)
    features, motions, clips = _load(shards, config.context_images)
    sample = features[torch.randint(len(features), (2000,))].float().flatten(0, 1)
    feature_mean, feature_gain = sample.mean(0), (not blind) / sample.std(0)
    flat = motions.flatten(0, 2)
    normalisation = Normalisation(mean=flat.mean(0).tolist(), std=flat.std(0).clamp(min=1e-3).tolist())
    targets, weights = torch.from_numpy(normalisation.apply(motions.numpy())), torch.tensor(COMPONENT_WEIGHTS)

    network = DVGFormer(config)
    hidden = {p for part in (network.blocks, network.embed_image) for p in part.parameters() if p.ndim == 2}
    update = optimiser(network, hidden, step_count)
    for step in steps:
        images, style = clips[torch.randint(len(clips), (BATCH_CLIPS,))], torch.randint(len(STYLES), (BATCH_CLIPS,))
        seen = (features[images].float() - feature_mean) * feature_gain
        predicted = network(style, torch.randn(BATCH_CLIPS, config.width), seen)
        update(((predicted - targets[images, style[:, None]]).abs() * weights).mean(), step)

    first = network.embed_image[0]
    assert isinstance(first, nn.Linear)
    with torch.no_grad():  # fold the standardisation in, so that the network takes raw features like any other
        first.weight.mul_(feature_gain)
        first.bias.sub_(first.weight @ feature_mean)
    return network.eval(), normalisation


def _load(shards: list[Path], length: int) -> tuple[Tensor, Tensor, Tensor]:
    """Features, motions, and the image numbers of every run of `length` images within one flight."""
    features, motions, clips, first = [], [], [], 0
    for path in shards:
        with np.load(path) as shard:
            flight = shard["flight"]
            features.append(torch.from_numpy(shard["features"]))
            motions.append(torch.from_numpy(shard["motions"]))
        starts = np.flatnonzero(flight[: 1 - length] == flight[length - 1 :])
        clips.append(torch.from_numpy(first + starts[:, None] + np.arange(length)))
        first += len(flight)
    return torch.cat(features), torch.cat(motions), torch.cat(clips)
