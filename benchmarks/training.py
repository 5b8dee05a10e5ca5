"""`dvg model train --views N` against plain fp32 training with the backbone in the loop, on one dataset.

Both train the same network from the same weights, by the same recipe. The feature cache starts empty, and filling it
is timed. Plain training has transformers' DINOv2 and torch's attention, and augments each use of a clip afresh.
"""

import argparse
import contextlib
import os
import tempfile
import time
from pathlib import Path
from unittest import mock

import torch
from torch.nn.functional import scaled_dot_product_attention

from dvg.cli.train import SIZES
from dvg_data.dataset import Dataset
from dvg_model.network import DVGFormer
from dvg_model.runtime.backbone import backbone_path
from dvg_model.runtime.description import Network
from dvg_model.training.describe import describe_new
from dvg_model.training.recipe import HELD_OUT_SHARE, Recipe
from dvg_model.training.sight import Sight
from dvg_model.training.trainer import Trainer


@contextlib.contextmanager
def plainly():
    def attend(query, key, value, dropout):
        return scaled_dot_product_attention(query, key, value, None, dropout, True)

    with (
        mock.patch("dvg_model.network.attend_causally", attend),
        mock.patch("dvg_model.training.trainer.Sight", lambda *given, in_torch: Sight(*given, in_torch=True)),
    ):
        yield


def train(dataset, config, recipe):
    torch.manual_seed(recipe.seed)
    trainer = Trainer(DVGFormer(config), describe_new(config, dataset), dataset, recipe, "")
    with tempfile.TemporaryDirectory() as folder, mock.patch.dict(os.environ, XDG_CACHE_HOME=folder):
        began = time.perf_counter()
        curves = trainer.run(Path(folder) / "run", lambda steps, *_: steps)
        clips = recipe.epochs * len(dataset.split(HELD_OUT_SHARE, 1)[0])
        return clips / (time.perf_counter() - began), curves.validation[-1][1]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dataset", type=Path)
    parser.add_argument("--size", choices=SIZES, default="small")
    parser.add_argument("--batch", type=int, default=4)
    parser.add_argument("--views", type=int, default=3)
    given = parser.parse_args()
    dataset, config = Dataset(given.dataset), Network(variant="C", **SIZES[given.size])
    backbone_path(config.image_size, config.grid, "int8")
    ours = train(dataset, config, Recipe(batch=given.batch, views=given.views))
    with plainly():
        plain = train(dataset, config, Recipe(batch=given.batch))
    for name, (rate, loss) in {"dvg": ours, "plain": plain}.items():
        print(f"{name}: {rate:.3f} clips a second; validation loss {loss:.4f}")
    print(f"{ours[0] / plain[0]:.2f}x")


if __name__ == "__main__":
    main()
