"""Teacher-forced training, in one process or in several under `accelerate launch`."""

import contextlib
import hashlib
import itertools
import math
import time
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np
import torch
from accelerate import Accelerator
from safetensors.torch import save
from torch import Tensor

from dvg_data.dataset import Dataset
from dvg_geometry.errors import DvgError
from dvg_geometry.progress import Track
from dvg_geometry.threads import threaded
from dvg_model.network import DVGFormer
from dvg_model.runtime.description import Description
from dvg_model.training import samples
from dvg_model.training.recipe import GRADIENT_LIMIT, HELD_OUT_SHARE, VALUE_LIMIT, Recipe
from dvg_model.training.run_folder import Curves, RunFolder, RunSettings
from dvg_model.training.samples import Draw
from dvg_model.training.sight import Sight

CLIPS_AT_ONCE = {"cpu": 2, "cuda": 16}  # a step's clips go through the network this many at a time
SAVE_PERIOD_S = 120


def loss_sum(predicted: Tensor, targets: Tensor, present: Tensor) -> Tensor:
    """L1, summed over the images that are there. Only targets are clamped, so a wild prediction keeps its gradient."""
    return (predicted.float() - targets.clamp(-VALUE_LIMIT, VALUE_LIMIT))[present].abs().mean(dim=(1, 2)).sum()


class Trainer:
    def __init__(
        self, network: DVGFormer, description: Description, dataset: Dataset, recipe: Recipe, depth_model: str
    ) -> None:
        self._accelerator = accelerator = Accelerator(
            cpu=not torch.cuda.is_available(), mixed_precision="bf16" if recipe.precision == "bf16" else "no"
        )
        self.is_main, self._description, self._dataset, self._recipe = (
            accelerator.is_main_process,
            description,
            dataset,
            recipe,
        )
        self._training, self._held_out = dataset.split(HELD_OUT_SHARE, 1)
        for style in {clip.style for clip in dataset.clips}:
            description.scale(style)
        self._sight = Sight(
            description.network, accelerator.device, depth_model, in_torch=accelerator.device.type != "cpu"
        )
        self._network, self._start = network, hashlib.sha256(save(network.state_dict())).hexdigest()
        network.set_dropout(recipe.dropout)
        self._model = accelerator.prepare(network)
        self._optimiser = torch.optim.AdamW(network.parameters(), weight_decay=0, fused=True)
        self._per_epoch = math.ceil(len(self._training) / recipe.batch)

    def run(self, out: Path, track: Track) -> Curves:
        """From wherever the run in `out` had got to."""
        recipe, folder, steps = (
            self._recipe,
            RunFolder(out, self._network, self._optimiser),
            self._recipe.epochs * self._per_epoch,
        )
        clips = hashlib.sha256("".join(clip.model_dump_json() for clip in self._dataset.clips).encode()).hexdigest()
        with self._accelerator.main_process_first():
            folder.claim(RunSettings(network=self._description.network, recipe=recipe, clips=clips, start=self._start))
        curves, saved_s = folder.restore(), time.monotonic()
        left = range(len(curves.training), steps)
        to_load, to_learn = itertools.tee(map(self._draws, left))
        batches = self._loaded(part for draws in to_load for part in self._parts(draws))
        for step in track(left, "Training", len(left)) if self.is_main else left:
            curves.training.append(self._step(step, steps, next(to_learn), batches))
            ends_epoch = (step + 1) % self._per_epoch == 0
            if ends_epoch:
                curves.validation.append((step + 1, self._validate()))
            if self.is_main and (ends_epoch or time.monotonic() - saved_s > SAVE_PERIOD_S):
                folder.save(curves)
                saved_s = time.monotonic()
            if self.is_main and ends_epoch:
                epoch, mean = len(curves.validation), np.mean(curves.training[-self._per_epoch :])
                losses = f"training {mean:.4f}, validation {curves.validation[-1][1]:.4f}"
                print(f"Epoch {epoch} of {recipe.epochs}: loss in {losses}", flush=True)
        self._accelerator.unwrap_model(self._model, keep_fp32_wrapper=False)
        self._accelerator.end_training()
        return curves

    def _draws(self, step: int) -> list[Draw]:
        (epoch, number), recipe = divmod(step, self._per_epoch), self._recipe
        order = np.random.default_rng([recipe.seed, epoch]).permutation(len(self._training))
        chosen = order[number * recipe.batch : (number + 1) * recipe.batch]
        return [samples.augmented(self._training[index], recipe, epoch) for index in chosen]

    def _parts(self, draws: list[Draw]) -> list[list[Draw]]:
        """This process's share."""
        accelerator = self._accelerator
        own, size = (
            draws[accelerator.process_index :: accelerator.num_processes],
            CLIPS_AT_ONCE[accelerator.device.type],
        )
        return [own[first : first + size] for first in range(0, len(own), size)]

    def _loaded(self, parts: Iterable[list[Draw]]) -> Iterator[dict[str, Tensor]]:
        def load(part: list[Draw]) -> dict[str, Tensor]:
            windows = [samples.windows_of(draw, self._dataset, self._description, self._sight) for draw in part]
            return {
                name: each.to(self._accelerator.device)
                for name, each in samples.collate([*itertools.chain(*windows)]).items()
            }

        return threaded(load, parts)

    def _step(self, step: int, steps: int, draws: list[Draw], batches: Iterator[dict[str, Tensor]]) -> float:
        accelerator = self._accelerator
        torch.manual_seed(
            int(np.random.default_rng([self._recipe.seed, step, accelerator.process_index]).integers(2**62))
        )
        # Gradients are averaged over the processes, each of which must make one pass that waits for the others.
        share, count = accelerator.num_processes / sum(len(draw.images) for draw in draws), len(self._parts(draws))
        own = itertools.islice(batches, count) if count else self._loaded([draws[:1]])
        total = torch.zeros((), device=accelerator.device)
        self._model.train()
        for index, batch in enumerate(own, 1):
            with accelerator.no_sync(self._model) if index < count else contextlib.nullcontext():
                accelerator.backward(loss := self._loss(self._model, batch) * share * bool(count))
            total += loss.detach()
        if not math.isfinite(mean := float(accelerator.reduce(total, "mean"))):
            raise DvgError(f"the loss is not a number at step {step + 1}; train again with a lower --learning-rate")
        torch.nn.utils.clip_grad_norm_(self._network.parameters(), GRADIENT_LIMIT)
        self._optimiser.param_groups[0]["lr"] = self._recipe.rate_at(step, steps)
        self._optimiser.step()
        self._optimiser.zero_grad()
        return mean

    def _validate(self) -> float:
        draws, total = [*map(samples.plain, self._held_out)], torch.zeros((), device=self._accelerator.device)
        self._model.eval()
        with torch.no_grad():
            for batch in self._loaded(self._parts(draws)):
                total += self._loss(self._network, batch)
        return float(self._accelerator.reduce(total, "sum")) / sum(len(draw.images) for draw in draws)

    def _loss(self, model: torch.nn.Module, batch: dict[str, Tensor]) -> Tensor:
        targets, present = batch.pop("targets"), batch.pop("present")
        return loss_sum(model(**batch), targets, present)
