"""The int8 backbone against transformers' DINOv2 in fp32: the mean cosine of each image's patch features."""

import argparse

import numpy as np
import torch
from PIL import Image
from transformers import AutoModel

from dvg_model.runtime import backbone
from dvg_model.runtime.backbone_graph import MEAN, SPECIAL_TOKENS, STD

SIZE, PATCHES = (168, 294), (12, 21)

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("images", nargs="+")
paths = parser.parse_args().images
stock = AutoModel.from_pretrained(backbone.REPOSITORY, revision=backbone.REVISION).requires_grad_(False)
ours = backbone.Backbone(SIZE, PATCHES, "int8")
for path in paths:
    rgb = backbone.fit_image(np.asarray(Image.open(path).convert("RGB")), SIZE)
    pixels = torch.tensor((rgb / 255 - MEAN) / STD).float().permute(2, 0, 1)
    wanted = stock(pixels[None]).last_hidden_state[0, SPECIAL_TOKENS:]
    cosines = torch.cosine_similarity(wanted, torch.tensor(ours.features(rgb)))
    print(f"{path}: mean {cosines.mean():.4f}, worst patch {cosines.min():.4f}")
