"""The description of a policy that is to be trained from nothing."""

import numpy as np

from dvg_data.dataset import Dataset
from dvg_geometry.pose import mean_step, motions_along
from dvg_model import authors_layout
from dvg_model.runtime.description import Description, Network, StyleScale

SPEED_CLIPS = 200


def describe_new(network: Network, dataset: Dataset) -> Description:
    """Units and constants are the authors'. Where a style has clips in metres, they give its unit's length."""
    styles = {}
    for style, usual in authors_layout.STYLES.items():
        clips = [clip for clip in dataset.clips if clip.style == style]
        metric = [clip for clip in clips if clip.metric]
        paths = map(dataset.poses, metric[:: len(metric) // SPEED_CLIPS + 1])
        steps_m = [mean_step(motions_along(path)) for path in paths]
        if clips:
            length_m = float(np.median(steps_m)) / usual.units_per_step if steps_m else usual.metres_per_unit
            styles[style] = StyleScale(metres_per_unit=max(length_m, 1e-3), units_per_step=usual.units_per_step)
    return Description(
        network=network, pose=authors_layout.POSE, motion=authors_layout.MOTION, styles=styles, provenance=""
    )
