"""Full-size networks, per image on one thread: `Policy.step` in int8 against stock transformers in fp32.

Both get the same 30 images of a 10 s shot, in turn, so that the machine's load falls on both alike. Weights beyond the
backbone are random, which changes no timing. With a GPU's `--provider`, stock transformers still runs on the CPU.
"""

import argparse
import tempfile
import time
from pathlib import Path

import numpy as np
import torch
from transformers import AutoModel, DepthAnythingConfig, DepthAnythingForDepthEstimation, GPT2Config, GPT2Model

from dvg.evaluation.demonstrations import SCALES
from dvg_model import Policy, authors_layout
from dvg_model.export import export_bundle
from dvg_model.network import DVGFormer
from dvg_model.perception import Disparity
from dvg_model.runtime import backbone
from dvg_model.runtime.description import Description, Network

NETWORKS = {"C": Network(variant="C"), "B": Network(variant="B"), "depth": Network(variant="C", depth="strided")}


class Stock:
    """transformers' DINOv2, Depth Anything and GPT-2 with its cache, as they come, round dvg's small embedding layers.

    It is given the fewest calls that variant C allows: an image's pass also takes the motion before it.
    """

    def __init__(self, network, depth_model):
        self.network, config = network, network.config
        self.backbone = AutoModel.from_pretrained(backbone.REPOSITORY, revision=backbone.REVISION).eval()
        self.depth = None if config.depth == "none" else Disparity(config, depth_model)
        sizes = {"n_embd": config.width, "n_layer": config.layers, "n_head": config.heads}
        self.transformer = GPT2Model(GPT2Config(n_positions=config.cache_shape[2], **sizes)).eval()

    @torch.inference_mode()
    def reset(self):
        self.cache, self.frame = None, torch.zeros(1, dtype=torch.int64)
        self.pending = self.network.prefix_tokens(self.frame, torch.randn(1, self.network.config.width))

    @torch.inference_mode()
    def step(self, rgb):
        network, config = self.network, self.network.config
        image = torch.tensor(backbone.fit_image(rgb, config.image_size))[None]
        patches = self.backbone((image.permute(0, 3, 1, 2) / 255 - 0.45) / 0.225).last_hidden_state[:, 5:]
        patches = patches.transpose(1, 2).unflatten(2, [side // 14 for side in config.image_size])
        features = torch.nn.functional.adaptive_avg_pool2d(patches, config.grid).flatten(2).transpose(1, 2)
        cells = network.cells(features[None], self.depth and self.depth(image)[None])
        tokens = torch.cat([self.pending, network.image_tokens(cells, torch.zeros(1, 1, 7), self.frame)[0]], 1)
        for step in range(config.motion_tokens or 1):
            output = self.transformer(inputs_embeds=tokens, cache=self.cache, use_cache=True)
            self.cache, motion, tokens = output.cache, network.predict(output.last_hidden_state[:, -1:]), tokens[:, :0]
            if config.motion_tokens:
                tokens = network.motion_tokens(motion[None], self.frame, torch.tensor([step]))[0]
        self.pending, self.frame = tokens, self.frame + 1


def exported(config, folder):
    """Its bundle is `folder`/bundle."""
    network, depth_model = DVGFormer(config).eval(), str(folder / "depth")
    if config.depth != "none":
        DepthAnythingForDepthEstimation(DepthAnythingConfig()).save_pretrained(depth_model)  # the small one's sizes
    constants = {"pose": authors_layout.POSE, "motion": authors_layout.MOTION, "styles": SCALES}
    export_bundle(
        network, Description(network=config, **constants, provenance=""), folder / "bundle", "int8", depth_model
    )
    return network, depth_model


def times_ms(engines, count):
    for engine in engines:
        engine.reset()
    times = np.empty((len(engines), count))
    for index in range(count):
        rgb = np.random.default_rng(index).integers(0, 256, (360, 640, 3), np.uint8)
        for number, engine in enumerate(engines):
            began = time.perf_counter()
            engine.step(rgb)
            times[number, index] = 1000 * (time.perf_counter() - began)
    return times


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("networks", nargs="*", default=list(NETWORKS))
    parser.add_argument("--shots", type=int, default=3)
    parser.add_argument("--provider", default="cpu")
    given = parser.parse_args()
    torch.set_num_threads(1)
    for name in given.networks:
        with tempfile.TemporaryDirectory() as folder:
            stock = Stock(*exported(NETWORKS[name], Path(folder)))
            policy = Policy.load(Path(folder) / "bundle", provider=given.provider)
        ours, theirs = np.median(np.hstack([times_ms([policy, stock], 30) for _ in range(given.shots)]), axis=1)
        long = times_ms([policy], 180)[0]
        print(
            f"{name} on {policy.provider}: {ours:.1f} ms an image, against {theirs:.1f}: {theirs / ours:.2f}x."
            f"\n  In a 60 s shot the first 10 s take {long[:30].sum() / 1000:.3f} s, and the slowest step is "
            f"{long.max() / np.median(long):.2f}x the median, {np.median(long):.1f} ms",
            flush=True,
        )


if __name__ == "__main__":
    main()
