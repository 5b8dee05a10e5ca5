"""Trains a small DVGFormer to fly like the expert, and to err on the safe side where it cannot tell."""

import os
from collections.abc import Callable, Iterator
from typing import Any, cast

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.utils.data import DataLoader, Dataset

from dvg.evaluation.lessons import Course, Lessons
from dvg_geometry.arrays import Array
from dvg_geometry.progress import Track
from dvg_model.network import DVGFormer
from dvg_model.optimiser import has_bf16, optimiser
from dvg_model.runtime.description import MOTIONS_PER_IMAGE, Network, Normalisation
from dvg_sim.outlook import CURVATURES, SLOPES_RAD

LEARNING_RATE = 2.5e-3
FEATURE_NOISE = 0.3  # in standard deviations
MAX_HELPERS = 6  # processes that make batches for a GPU
# Of errors in a chunk's direction (right, down, forward), and in its turn (pitch, yaw, roll), all in radians.
ERROR_WEIGHTS = (0.4, 1.0, 0.5, 1.0, 2.0, 0.7)

Batch = dict[str, Tensor]


class Imitation:
    """On a GPU where there is one."""

    def __init__(self, config: Network, lessons: Lessons, course: Course) -> None:
        torch.manual_seed(0)
        self._device = device = best_device()
        self._lessons, self._course, self._network = lessons, course, DVGFormer(config).to(device)
        self._features = torch.from_numpy(lessons.features).to(device)
        sample = lessons.batch(np.random.default_rng(0), 1000)
        features = self._features[sample["images"]].float().flatten(0, 2)
        self._feature_mean, self._feature_gain = features.mean(0), (not course.blind) / features.std(0)
        self.motion = _spread(sample["motions" if config.design.predicts_pose else "targets"], 1e-3)
        self.pose = _spread(sample.get("poses", np.zeros(7)), 0.05)
        self._motion_mean, self._motion_std, self._error_weights = (
            torch.tensor(each, device=device) for each in (self.motion.mean, self.motion.std, ERROR_WEIGHTS)
        )
        # Only in training, it also tells the risk of every way on: far more to learn from than five motions.
        self._foresight = nn.Linear(config.width, len(CURVATURES) * len(SLOPES_RAD), device=device)

    def train(self, track: Track) -> DVGFormer:
        network, steps = self._network, self._course.steps
        hidden = {p for part in (network.blocks, network.embed_image) for p in part.parameters() if p.ndim == 2}
        update = optimiser(nn.ModuleList([network, self._foresight]), hidden, steps, LEARNING_RATE)
        for step, batch in enumerate(track(batches_on(self._device, self._batch, steps), "Training", steps)):
            update(self._loss(batch), step)
        first = network.embed_image[0]
        assert isinstance(first, nn.Linear)
        with torch.no_grad():  # fold the standardisation in, so that the network takes raw features like any other
            first.weight.mul_(self._feature_gain)
            first.bias.sub_(first.weight @ self._feature_mean)
        return network.cpu().eval()

    def _batch(self, step: int) -> Batch:
        arrays = self._lessons.batch(np.random.default_rng([1, step]), self._course.batch)
        arrays["motions"] = self.motion.apply(arrays["motions"])
        if "poses" in arrays:
            arrays["poses"] = self.pose.apply(arrays["poses"])
        if self._network.config.design.predicts_pose:
            arrays["targets"] = self.pose.apply(arrays["targets"])
        return as_tensors(arrays)

    def _loss(self, batch: Batch) -> Tensor:
        seen, present = (self._features[batch["images"]] - self._feature_mean) * self._feature_gain, batch["present"]
        if not self._course.blind:
            seen = seen + FEATURE_NOISE * torch.randn_like(seen)
        seen, shares = seen.expand(-1, present.shape[1], -1, -1), present / present.sum()
        with torch.autocast(self._device.type, torch.bfloat16, has_bf16(self._device)):
            thoughts = self._network.thoughts(
                batch["style"], batch["noise"], seen, batch.get("poses"), batch["motions"]
            )
        predicted, thoughts = self._network.motions(thoughts.float()), thoughts[:, :, 0].float()
        if self._network.config.design.predicts_pose:
            return ((predicted - batch["targets"]).abs().mean((2, 3)) * shares).sum()
        motions = predicted * self._motion_std + self._motion_mean
        per_m = (1 / batch["step_m"]).expand(-1, 1, 3)
        in_radians = torch.cat([per_m, torch.full_like(per_m, MOTIONS_PER_IMAGE)], -1)
        error = (motions - batch["targets"]).abs().mean(2) * in_radians @ self._error_weights
        foreseen = functional.binary_cross_entropy_with_logits(
            self._foresight(thoughts) - 2, batch["risk"].flatten(2).clamp(0, 1), reduction="none"
        )
        return ((error + self._course.caution * risk_of(motions, batch) + foreseen.mean(-1)) * shares).sum()


def risk_of(motions: Tensor, batch: Batch) -> Tensor:
    """The expert's risk of going on as each chunk does. Slowing down or going sideways earns nothing."""
    level = batch["level_from_camera"] @ torch.unflatten(motions.mean(2), -1, (2, 3)).mT / batch["step_m"][..., None]
    (ahead, left, up), curvature = level[..., 0].unbind(-1), level[..., 2, 1]
    slope = torch.atan2(up, torch.hypot(ahead, left).detach())
    sideways = (torch.stack([-left, left], dim=-1) - 0.1).relu() * batch["side_risk"]
    return risk_at(curvature, slope, batch["risk"]) * (1 - left.detach().abs()).relu() + sideways.sum(-1)


def risk_at(curvature: Tensor, slope: Tensor, risk: Tensor) -> Tensor:
    place = torch.stack([_within(slope, SLOPES_RAD), _within(curvature, CURVATURES)], dim=-1).reshape(-1, 1, 1, 2)
    maps = risk.reshape(-1, 1, *risk.shape[-2:])
    return functional.grid_sample(maps, place, padding_mode="border", align_corners=True).reshape(slope.shape)


def best_device() -> torch.device:
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


def as_tensors(arrays: dict[str, Array]) -> Batch:
    return {name: torch.tensor(a, dtype=torch.float32 if a.dtype.kind == "f" else None) for name, a in arrays.items()}


def batches_on(device: torch.device, batch_of: Callable[[Any], Batch], steps: int) -> Iterator[Batch]:
    on_gpu, numbers = device.type == "cuda", cast(Dataset[int], range(steps))
    helpers = on_gpu * min(len(os.sched_getaffinity(0)) - 1, MAX_HELPERS)
    forked = "fork" if helpers else None  # so that they share the lessons
    for batch in DataLoader[int](
        numbers, None, collate_fn=batch_of, num_workers=helpers, pin_memory=on_gpu, multiprocessing_context=forked
    ):
        yield {name: each.to(device, non_blocking=True) for name, each in batch.items()}


def _within(values: Tensor, axis: Array) -> Tensor:
    """-1 at the axis's start, and 1 at its end."""
    return 2 * (values - float(axis[0])) / float(axis[-1] - axis[0]) - 1


def _spread(values: Array, least: float) -> Normalisation:
    rows = values.reshape(-1, values.shape[-1])
    return Normalisation(mean=rows.mean(0).tolist(), std=rows.std(0).clip(least).tolist())
