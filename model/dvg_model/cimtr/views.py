"""A dataset's clips as CImTr sees them: a first frame's features and the motions that follow, augmented."""

from collections.abc import Iterator
from itertools import islice

import numpy as np

from dvg_data.augment import MAX_CUT, View
from dvg_data.dataset import Clip, Dataset
from dvg_geometry.arrays import Array
from dvg_geometry.pose import motions_along
from dvg_model.cimtr.metrics import normalised
from dvg_model.cimtr.reference import STEPS_PER_TOKEN
from dvg_model.runtime.backbone import Backbone


def views_of(dataset: Dataset, clip: Clip, count: int, backbone: Backbone, seed: int) -> Iterator[tuple[Array, Array]]:
    """The first view is the clip as it is, and every other one is mirrored."""
    rng, motions = np.random.default_rng([seed, *clip.id.encode()]), motions_along(dataset.poses(clip))
    frames = list(islice(dataset.frames(clip), 1 + int(MAX_CUT * len(motions) / STEPS_PER_TOKEN)))
    yield backbone.tokens(frames[0]), normalised(motions)
    for number in range(1, count):
        first, view = rng.integers(len(frames)), View.random(rng, mirrored=number % 2 == 1)
        yield backbone.tokens(view.picture(frames[first])), normalised(view.motions(motions[first * STEPS_PER_TOKEN :]))
