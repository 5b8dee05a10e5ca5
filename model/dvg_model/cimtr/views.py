"""A dataset's clips as CImTr sees them: a first frame's features and the motions that follow, augmented."""

from collections.abc import Iterator

import numpy as np
from PIL import Image, ImageEnhance

from dvg_data.dataset import Clip, Dataset
from dvg_geometry.arrays import Array
from dvg_geometry.pose import MIRRORED_MOTION, motions_along
from dvg_model.cimtr.metrics import normalised
from dvg_model.cimtr.reference import STEPS_PER_TOKEN
from dvg_model.runtime.backbone import Backbone

MAX_ZOOM, MAX_JITTER, MAX_CUT = 1.2, 0.5, 0.2


def views_of(dataset: Dataset, clip: Clip, count: int, backbone: Backbone, seed: int) -> Iterator[tuple[Array, Array]]:
    """The first view is the clip as it is, and every other one is mirrored."""
    rng, motions = np.random.default_rng([seed, *clip.id.encode()]), motions_along(dataset.poses(clip))
    frames = [
        frame
        for _, frame in zip(
            range(1 + int(MAX_CUT * len(motions) / STEPS_PER_TOKEN)), dataset.frames(clip), strict=False
        )
    ]
    yield backbone.tokens(frames[0]), normalised(motions)
    for view in range(1, count):
        first, mirror = rng.integers(len(frames)), view % 2
        rgb = _jittered(frames[first][:, :: -1 if mirror else 1], rng)
        yield backbone.tokens(rgb), normalised(motions[first * STEPS_PER_TOKEN :] * MIRRORED_MOTION**mirror)


def _jittered(rgb: Array, rng: np.random.Generator) -> Array:
    rows, columns = (round(side * cut) for cut in [(1 - 1 / rng.uniform(1, MAX_ZOOM)) / 2] for side in rgb.shape[:2])
    image = Image.fromarray(rgb[rows : len(rgb) - rows, columns : rgb.shape[1] - columns])
    for change in (ImageEnhance.Brightness, ImageEnhance.Contrast, ImageEnhance.Color):
        image = change(image).enhance(1 + rng.uniform(-MAX_JITTER, MAX_JITTER))
    return np.asarray(image)
