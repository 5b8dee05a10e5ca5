"""The recipe of the DVGFormer paper's Appendix A: every frame, at 1080p, through COLMAP's incremental mapper."""

from pathlib import Path

import pycolmap

from dvg_data.dataset import MIN_POSES
from dvg_data.reconstruction import colmap
from dvg_geometry.arrays import Array

LONG_SIDE = 1920
# The paper relaxes "some of the requirements" for a second round, without saying which. Forward flight needs these.
RELAXED = {"init_max_forward_motion": 1.0, "init_min_tri_angle": 2.0, "init_min_num_inliers": 50}


def reconstruct(frames: list[Array], folder: Path) -> colmap.Reconstruction:
    project = colmap.Project(folder)
    project.extract(
        enumerate(frames), "SIMPLE_RADIAL", max_num_features=512, estimate_affine_shape=True, domain_size_pooling=True
    )
    project.match({"guided_matching": True}, {}, {})
    for mapper in ({}, RELAXED):
        options = pycolmap.IncrementalPipelineOptions({"mapper": mapper, **colmap.ONE_THREAD, **colmap.SEEDED})
        models = pycolmap.incremental_mapping(project.database, project.images, project.models, options)
        if any(model.num_reg_images() >= MIN_POSES for model in models.values()):
            break
    model = colmap.largest(models)
    return colmap.reconstruction_of(model, {n: image.cam_from_world() for n, image in colmap.images_of(model).items()})
