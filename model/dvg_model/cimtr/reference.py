"""A reference: CImTr's two encoders, and the features of a dataset's held-out clips. It needs no torch."""

from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from dvg_geometry.arrays import Array
from dvg_geometry.errors import DvgError
from dvg_geometry.files import sha256_of
from dvg_geometry.stored import Stored, read_stored
from dvg_model.cimtr import metrics
from dvg_model.runtime.backbone import Backbone

MANIFEST, FEATURES, IMAGE_GRAPH, PATH_GRAPH = "reference.json", "features.npz", "image.onnx", "path.onnx"
FILES = FEATURES, IMAGE_GRAPH, PATH_GRAPH
IMAGE_SIZE, GRID = (168, 294), (5, 9)
STEPS_PER_TOKEN, MAX_TOKENS = 5, 30

_SHIPPED = Path(__file__).parents[1] / "references"
_FIX = "copy it again, or remake it with `dvg model cimtr`"


class Manifest(Stored):
    dataset: str
    training_clips: int
    held_out_clips: int
    steps: int
    score: float
    shuffled_score: float
    diversity: float
    image_to_path: dict[str, float]
    path_to_image: dict[str, float]
    sha256: dict[str, str]


class Encoders:
    def __init__(self, folder: Path) -> None:
        from dvg_model.runtime.session import open_session

        self._image, self._path = (open_session(folder / name, 1) for name in (IMAGE_GRAPH, PATH_GRAPH))

    def image(self, tokens: Array) -> Array:
        return self._image.run(None, {"tokens": tokens[None].astype(np.float32)})[0][0]

    def path(self, motions: Array) -> Array:
        steps, present = padded(motions)
        return self._path.run(None, {"motions": steps[None], "present": present[None]})[0][0]


class Reference:
    def __init__(self, name: str) -> None:
        """A shipped reference by name, or a folder."""
        shipped = sorted(folder.name for folder in _SHIPPED.glob("*"))
        self._folder = folder = _SHIPPED / name if name in shipped else Path(name).expanduser()
        if not (folder / MANIFEST).is_file():
            raise DvgError(
                f"unknown reference {name!r}; give a folder that `dvg model cimtr` made from a dataset, "
                f"or one of: {', '.join([*shipped, 'none'])}"
            )
        self.manifest = read_stored(Manifest, folder / MANIFEST, _FIX)
        for file in FILES:
            if not (folder / file).is_file() or sha256_of(folder / file) != self.manifest.sha256.get(file):
                raise DvgError(f"the reference {folder} is damaged ({file} does not match its hash); {_FIX}")

    @cached_property
    def _networks(self) -> tuple[Backbone, Encoders]:
        return Backbone(IMAGE_SIZE, GRID, "int8"), Encoders(self._folder)

    def features(self, first_frame: Array, motions: Array) -> dict[str, list[float]]:
        """Of one path, whose motions are at 15 Hz and in any unit of length. CImTr reads its first ten seconds."""
        (backbone, encoders), motions = self._networks, metrics.normalised(motions)
        image, path = encoders.image(backbone.tokens(first_frame)), encoders.path(motions)
        return {"kinetic": metrics.kinetic_feature(motions).tolist(), "image": image.tolist(), "path": path.tolist()}

    def compare(self, features: list[dict[str, list[float]]]) -> dict[str, Any]:
        """What needs two paths or more is None for one."""
        kinetic, images, paths = (np.array([each[name] for each in features]) for name in ("kinetic", "image", "path"))
        with np.load(self._folder / FEATURES) as held_out:
            many = len(features) > 1
            return {
                "reference_dataset": self.manifest.dataset,
                "kinetic_fid": metrics.kinetic_fid(kinetic, held_out["kinetic"]) if many else None,
                "cimtr_score": metrics.score(images, paths),
                "cimtr_shuffled_score": metrics.shuffled_score(images, paths) if many else None,
                "cimtr_fid": metrics.frechet_distance(paths, held_out["paths"]) if many else None,
                "cimtr_diversity": metrics.diversity(paths) if many else None,
            }


def padded(motions: Array) -> tuple[Array, Array]:
    """Whole tokens' worth of motions, then zeros; and which tokens are there."""
    tokens = min(len(motions) // STEPS_PER_TOKEN, MAX_TOKENS)
    steps = np.zeros((MAX_TOKENS * STEPS_PER_TOKEN, 6), np.float32)
    steps[: tokens * STEPS_PER_TOKEN] = motions[: tokens * STEPS_PER_TOKEN]
    return steps, np.arange(MAX_TOKENS) < tokens
