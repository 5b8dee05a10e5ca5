"""Full-size variant C, per image on one thread: `Policy.step` in int8 against stock transformers in fp32.

Both get the same 30 images of a 10 s shot, in turn, so that the machine's load falls on both alike. Weights beyond the
backbone are random, which changes no timing.
"""

import argparse
import tempfile
import time
from pathlib import Path

import numpy as np
import torch
from transformers import AutoModel, GPT2Config, GPT2Model

from dvg_model import Policy, authors_layout
from dvg_model.export import export_bundle
from dvg_model.network import DVGFormer
from dvg_model.runtime import backbone
from dvg_model.runtime.description import MOTIONS_PER_IMAGE, Description, Network


class Stock:
    """transformers' DINOv2 and GPT-2 with its cache, as they come, round dvg's small embedding layers.

    It is given the fewest calls that variant C allows: an image's pass also takes the motion before it.
    """

    def __init__(self, network):
        self.network, config = network, network.config
        self.backbone = AutoModel.from_pretrained(backbone.REPOSITORY, revision=backbone.REVISION).eval()
        sizes = {"n_embd": config.width, "n_layer": config.layers, "n_head": config.heads}
        self.transformer = GPT2Model(GPT2Config(n_positions=config.cache_shape[2], **sizes)).eval()

    @torch.inference_mode()
    def reset(self):
        self.cache, self.frame = None, torch.zeros(1, dtype=torch.int64)
        self.pending = self.network.prefix_tokens(self.frame, torch.randn(1, self.network.config.width))

    @torch.inference_mode()
    def step(self, rgb):
        network, config = self.network, self.network.config
        pixels = torch.tensor(backbone.fit_image(rgb, config.image_size)).permute(2, 0, 1)[None] / 255
        patches = self.backbone((pixels - 0.45) / 0.225).last_hidden_state[:, 5:].transpose(1, 2)
        patches = patches.unflatten(2, [side // 14 for side in config.image_size])
        features = torch.nn.functional.adaptive_avg_pool2d(patches, config.grid).flatten(2).transpose(1, 2)
        tokens = torch.cat(
            [
                self.pending,
                network.image_tokens(network.cells(features[None], None), torch.zeros(1, 1, 7), self.frame)[0],
            ],
            1,
        )
        for step in range(MOTIONS_PER_IMAGE):
            output = self.transformer(inputs_embeds=tokens, cache=self.cache, use_cache=True)
            self.cache, motion = output.cache, network.predict(output.last_hidden_state[:, -1:])
            tokens = network.motion_tokens(motion[None], self.frame, torch.tensor([step]))[0]
        self.pending, self.frame = tokens, self.frame + 1


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--shots", type=int, default=3)
    shots = parser.parse_args().shots
    torch.set_num_threads(1)
    config = Network(variant="C")
    network = DVGFormer(config).eval()
    description = Description(
        network=config, pose=authors_layout.POSE, motion=authors_layout.MOTION, styles={}, provenance=""
    )
    with tempfile.TemporaryDirectory() as folder:
        export_bundle(network, description, Path(folder) / "bundle", "int8")
        engines = {"dvg": Policy.load(Path(folder) / "bundle"), "stock": Stock(network)}
    images = np.random.default_rng(0).integers(0, 256, (config.context_images, 360, 640, 3), np.uint8)
    times = {name: [] for name in engines}
    for _ in range(shots):
        for engine in engines.values():
            engine.reset()
        for rgb in images:
            for name, engine in engines.items():
                began = time.perf_counter()
                engine.step(rgb)
                times[name].append(time.perf_counter() - began)
    ours, stock = (1000 * np.median(values) for values in times.values())
    print(f"median ms per image: dvg {ours:.1f}, stock {stock:.1f}; {stock / ours:.2f}x")


if __name__ == "__main__":
    main()
