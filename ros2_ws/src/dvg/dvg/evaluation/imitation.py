"""Trains a small DVGFormer to fly like the expert, and to err on the safe side where it cannot tell."""

from collections.abc import Iterable

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from dvg.evaluation.lessons import Lessons
from dvg_geometry.arrays import Array
from dvg_model.network import DVGFormer
from dvg_model.optimiser import cpu_has_bf16, optimiser
from dvg_model.runtime.description import MOTIONS_PER_IMAGE, Network, Normalisation
from dvg_sim.outlook import CURVATURES, SLOPES_RAD

BATCH, LEARNING_RATE = 64, 2.5e-3
# Of errors in a chunk's direction (right, down, forward), and in its turn (pitch, yaw, roll), all in radians.
ERROR_WEIGHTS = (0.4, 1.0, 0.5, 1.0, 2.0, 0.7)

Batch = dict[str, Tensor]


class Imitation:
    """A `blind` network is trained alike but never sees its features: the control that shows what images add."""

    def __init__(self, config: Network, lessons: Lessons, blind: bool, caution: float) -> None:
        """`caution` weighs the risk of what it would fly against its likeness to the expert."""
        torch.manual_seed(0)
        self._caution, self._rate = caution, LEARNING_RATE
        self._lessons, self._rng, self._network = lessons, np.random.default_rng(0), DVGFormer(config)
        sample = lessons.batch(self._rng, 1000)
        features = torch.from_numpy(sample["features"]).float().flatten(0, 2)
        self._feature_mean, self._feature_gain = features.mean(0), (not blind) / features.std(0)
        self.motion = _spread(sample["motions" if config.design.predicts_pose else "targets"], 1e-3)
        self.pose = _spread(sample.get("poses", np.zeros(7)), 0.05)
        # Only in training, it also tells the risk of every way on: far more to learn from than five motions.
        self._foresight = nn.Linear(config.width, len(CURVATURES) * len(SLOPES_RAD))
        self._thoughts: list[Tensor] = []
        self._hook = self._network.final_norm.register_forward_hook(lambda _, __, out: self._thoughts.append(out))

    def go_on_from(self, earlier: DVGFormer, motion: Normalisation) -> None:
        """The standardisation that `train` folded into it is taken out again."""
        weights, self.motion, self._rate = earlier.state_dict(), motion, LEARNING_RATE / 2
        first = weights["embed_image.0.weight"]
        weights["embed_image.0.bias"] = weights["embed_image.0.bias"] + first @ self._feature_mean
        self._network.load_state_dict(weights | {"embed_image.0.weight": first / self._feature_gain})
        nn.init.zeros_(self._foresight.weight)

    def train(self, steps: Iterable[int], step_count: int) -> DVGFormer:
        network = self._network
        hidden = {p for part in (network.blocks, network.embed_image) for p in part.parameters() if p.ndim == 2}
        update = optimiser(nn.ModuleList([network, self._foresight]), hidden, step_count, self._rate)
        for step in steps:
            update(sum(self._losses(self._lessons.batch(self._rng, BATCH)), torch.zeros(())), step)
        self._hook.remove()
        first = network.embed_image[0]
        assert isinstance(first, nn.Linear)
        with torch.no_grad():  # fold the standardisation in, so that the network takes raw features like any other
            first.weight.mul_(self._feature_gain)
            first.bias.sub_(first.weight @ self._feature_mean)
        return network.eval()

    def _losses(self, arrays: dict[str, Array]) -> list[Tensor]:
        arrays["motions"] = self.motion.apply(arrays["motions"])
        if "poses" in arrays:
            arrays["poses"] = self.pose.apply(arrays["poses"])
        batch = {
            name: torch.tensor(each).float() if each.dtype.kind == "f" else torch.tensor(each)
            for name, each in arrays.items()
        }
        seen, present = (batch["features"] - self._feature_mean) * self._feature_gain, batch["present"]
        if not self._network.config.design.every_image:
            seen = seen.expand(-1, present.shape[1], -1, -1)
        with torch.autocast("cpu", enabled=cpu_has_bf16()):
            predicted = self._network(batch["style"], batch["noise"], seen, batch.get("poses"), batch["motions"])
        predicted = predicted.float()
        thoughts = torch.unflatten(self._thoughts.pop().float(), 1, (present.shape[1], -1))[:, :, 0]
        if self._network.config.design.predicts_pose:
            return [(predicted - torch.from_numpy(self.pose.apply(arrays["targets"])))[present].abs().mean()]
        motions = predicted * torch.tensor(self.motion.std) + torch.tensor(self.motion.mean)
        in_radians = torch.cat(
            [1 / batch["step_m"].expand(-1, 1, 3), torch.full((len(motions), 1, 3), MOTIONS_PER_IMAGE)], -1
        )
        error = (motions - batch["targets"]).abs().mean(2) * in_radians @ torch.tensor(ERROR_WEIGHTS)
        foreseen = functional.binary_cross_entropy_with_logits(
            self._foresight(thoughts)[present] - 2, batch["risk"].flatten(2)[present].clamp(0, 1)
        )
        return [
            error[present].mean(),
            self._caution * risk_of(motions, batch)[present].mean(),
            foreseen,
        ]


def risk_of(motions: Tensor, batch: Batch) -> Tensor:
    """The expert's risk of going on as each chunk does. Slowing down or going sideways earns nothing."""
    level = batch["level_from_camera"] @ torch.unflatten(motions.mean(2), -1, (2, 3)).mT / batch["step_m"][..., None]
    (ahead, left, up), curvature = level[..., 0].unbind(-1), level[..., 2, 1]
    slope = torch.atan2(up, torch.hypot(ahead, left).detach())
    place = torch.stack([_within(slope, SLOPES_RAD), _within(curvature, CURVATURES)], dim=-1).reshape(-1, 1, 1, 2)
    onward = functional.grid_sample(
        batch["risk"].flatten(0, 1)[:, None], place, padding_mode="border", align_corners=True
    )
    sideways = (torch.stack([-left, left], dim=-1) - 0.1).relu() * batch["side_risk"]
    return onward.reshape(slope.shape) * (1 - left.detach().abs()).relu() + sideways.sum(-1)


def _within(values: Tensor, axis: Array) -> Tensor:
    """-1 at the axis's start, and 1 at its end."""
    return 2 * (values - float(axis[0])) / float(axis[-1] - axis[0]) - 1


def _spread(values: Array, least: float) -> Normalisation:
    rows = values.reshape(-1, values.shape[-1])
    return Normalisation(mean=rows.mean(0).tolist(), std=rows.std(0).clip(least).tolist())
