"""A training run's folder: its settings, its last state, and its curves. No pickle is written or read."""

import json
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import torch
from PIL import Image, ImageDraw
from safetensors import SafetensorError, safe_open
from safetensors.torch import save_file

from dvg_geometry.errors import DvgError
from dvg_geometry.files import require_unused, written_whole
from dvg_geometry.stored import Stored, read_stored
from dvg_model.runtime.description import Network
from dvg_model.training.recipe import Recipe

SETTINGS, STATE = "run.json", "state.safetensors"
PLOT, MARGIN = (800, 450), 60


class RunSettings(Stored):
    network: Network
    recipe: Recipe
    clips: str  # hashes: of the dataset's list, and of the first weights
    start: str


@dataclass
class Curves:
    training: list[float] = field(default_factory=list)  # the loss of each step
    validation: list[tuple[int, float]] = field(default_factory=list)  # after so many steps


class RunFolder:
    def __init__(self, folder: Path, network: torch.nn.Module, optimiser: torch.optim.Optimizer) -> None:
        self._folder, self._network, self._optimiser = folder, network, optimiser

    def claim(self, settings: RunSettings) -> None:
        """A new folder, or one that holds just this run."""
        if not (self._folder / SETTINGS).exists():
            require_unused(self._folder)
            with written_whole(self._folder) as scratch:
                scratch.mkdir()
                settings.write(scratch / SETTINGS)
        held = read_stored(RunSettings, self._folder / SETTINGS, "choose another --out")
        if differing := [name for name, value in settings if getattr(held, name) != value]:
            raise DvgError(
                f"{self._folder} holds a run with another {differing[0]}; repeat its command, or choose another --out"
            )

    def restore(self) -> Curves:
        if not (path := self._folder / STATE).exists():
            return Curves()
        state: dict[int, dict[str, torch.Tensor]] = {}
        try:
            with safe_open(path, "pt") as file:
                self._network.load_state_dict({name: file.get_tensor(name) for name in self._network.state_dict()})
                for index, key in (name.split("/") for name in file.keys() if "/" in name):  # noqa: SIM118
                    state.setdefault(int(index), {})[key] = file.get_tensor(f"{index}/{key}").clone()
                curves = Curves(**json.loads(file.metadata()["curves"]))
        except SafetensorError as error:
            raise DvgError(f"{path} is damaged ({error}); delete it to train from the start") from error
        self._optimiser.load_state_dict(self._optimiser.state_dict() | {"state": state})
        return curves

    def save(self, curves: Curves) -> None:
        moments = self._optimiser.state_dict()["state"]
        tensors = {f"{index}/{key}": value for index, each in moments.items() for key, value in each.items()}
        with written_whole(self._folder / STATE) as scratch:
            save_file(self._network.state_dict() | tensors, scratch, {"curves": json.dumps(vars(curves))})
        validation = dict(curves.validation)
        rows = [f"{step},{loss:.6f},{validation.get(step, '')}\n" for step, loss in enumerate(curves.training, 1)]
        with written_whole(self._folder / "curves.csv") as scratch:
            scratch.write_text("step,training_loss,validation_loss\n" + "".join(rows), encoding="utf-8")
        with written_whole(self._folder / "curves.png") as scratch:
            _plot(curves).save(scratch)


def _plot(curves: Curves) -> Image.Image:
    image, steps = Image.new("RGB", PLOT, "white"), len(curves.training)
    lines = {"training": ("#2f6fd0", [*enumerate(curves.training, 1)]), "validation": ("#d9480f", curves.validation)}
    top, draw = max(loss for _, points in lines.values() for _, loss in points) or 1, ImageDraw.Draw(image)

    def pixel(step: float, loss: float) -> tuple[float, float]:
        return MARGIN + step / steps * (PLOT[0] - 2 * MARGIN), PLOT[1] - MARGIN - loss / top * (PLOT[1] - 2 * MARGIN)

    for share in np.linspace(0, 1, 5):
        draw.line([pixel(0, share * top), pixel(steps, share * top)], "#ddd")
        draw.text(pixel(0, share * top), f"{share * top:.3f}  ", "black", anchor="rm", font_size=14)
        draw.text(
            pixel(round(share * steps), -0.03 * top), str(round(share * steps)), "black", anchor="mt", font_size=14
        )
    draw.text((PLOT[0] / 2, PLOT[1] - 22), "step", "black", anchor="mm", font_size=14)
    for index, (name, (colour, points)) in enumerate(lines.items()):
        draw.line([pixel(*point) for point in points], colour, 2)
        for x, y in (pixel(*point) for point in points if len(points) < 50):
            draw.ellipse((x - 3, y - 3, x + 3, y + 3), colour)
        draw.text((MARGIN + 150 * index, 20), f"{name} L1 loss", colour, font_size=14)
    return image
