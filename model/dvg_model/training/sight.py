"""A clip's pictures as the network takes them: worked out afresh, or cached for a few fixed views."""

import hashlib
from dataclasses import astuple
from itertools import islice
from pathlib import Path

import numpy as np
import torch

from dvg_data.augment import View
from dvg_data.dataset import Clip, Dataset
from dvg_geometry.arrays import Array
from dvg_geometry.errors import DvgError
from dvg_geometry.files import cache_dir, sha256_of, written_whole
from dvg_model.perception import Disparity, Features
from dvg_model.runtime.backbone import Backbone, backbone_path, fit_image
from dvg_model.runtime.description import Network

Seen = dict[str, Array]  # `features`, and any `disparity`, for each image


class Sight:
    """On a CPU the backbone is the int8 one that flies. It may be used from several threads."""

    def __init__(self, network: Network, device: torch.device, depth_model: str, in_torch: bool) -> None:
        self._size, self._device = network.image_size, device
        self._runtime = None if in_torch else Backbone(network.image_size, network.grid, "int8")
        self._frozen: dict[str, torch.nn.Module] = {"features": Features(network).to(device)} if in_torch else {}
        self._key: list[object] = [
            network.image_size,
            network.grid,
            in_torch or backbone_path(self._size, network.grid, "int8").name,
        ]
        if network.depth != "none":
            self._frozen["disparity"] = Disparity(network, depth_model).to(device)
            self._key += [network.depth, sum(float(each.sum()) for each in self._frozen["disparity"].parameters())]

    def see(self, dataset: Dataset, clip: Clip, view: View, images: range) -> Seen:
        frames = islice(dataset.frames(clip), images.start, images.stop)
        pictures = np.array([fit_image(view.picture(rgb), self._size) for rgb in frames])
        if len(pictures) < len(images):
            raise DvgError(f"{dataset.video(clip)} is shorter than its poses; copy the dataset again")
        with torch.no_grad():
            batch = torch.from_numpy(pictures).to(self._device)
            seen = {name: frozen(batch).cpu().numpy() for name, frozen in self._frozen.items()}
        return seen | ({"features": np.array([*map(self._runtime.features, pictures)])} if self._runtime else {})

    def recall(self, dataset: Dataset, clip: Clip, view: View, count: int) -> Seen:
        """The clip's first `count` images, in half precision."""
        key = hashlib.sha256(
            repr((self._key, sha256_of(dataset.video(clip)), astuple(view), count)).encode()
        ).hexdigest()
        path: Path = cache_dir("features") / key[:2] / f"{key[2:32]}.npz"
        if not path.exists():
            seen = self.see(dataset, clip, view, range(count))
            with written_whole(path) as scratch:
                np.savez(scratch, **{name: values.astype(np.float16) for name, values in seen.items()})
        with np.load(path) as stored:
            return {name: values.astype(np.float32) for name, values in stored.items()}
