"""dvg's recipe: COLMAP's global mapper on a few keyframes, and optical flow with PnP for the frames between them."""

from collections import defaultdict
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
import pycolmap

from dvg_data.reconstruction import colmap
from dvg_data.reconstruction.flow import Flow, follow
from dvg_geometry.arrays import Array

LONG_SIDE = 960
MOST_FLOW, MOST_FRAMES, LEAST_KEYFRAMES = 0.12, 15, 6  # between keyframes
FOLLOWED, LEAST_POINTS, MOST_DRIFT_PX = 200, 12, 2.5
SIFT = {"max_num_features": 768, "octave_resolution": 2, "first_octave": 0, "upright": True, "peak_threshold": 0.005}
PAIRING = {"overlap": 3, "quadratic_overlap": False}
VERIFYING = {"ransac": {"max_error": 2.0, "min_num_trials": 30, "max_num_trials": 500, **colmap.SEEDED}}
MAPPER = {
    "ba_num_iterations": 2,
    "ba_skip_fixed_rotation_stage": True,
    "skip_retriangulation": True,
    "keep_max_num_tracks": 600,
}


def reconstruct(frames: list[Array], flow: Flow, folder: Path) -> colmap.Reconstruction:
    project = colmap.Project(folder)
    project.extract([(number, frames[number]) for number in choose(flow)], "SIMPLE_RADIAL", **SIFT)
    project.match({}, PAIRING, VERIFYING)
    pycolmap.calibrate_view_graph(project.database)
    options = pycolmap.GlobalPipelineOptions({"mapper": MAPPER, **colmap.ONE_THREAD, **colmap.SEEDED})
    model = colmap.largest(pycolmap.global_mapping(project.database, project.images, project.models, options))

    images = colmap.images_of(model)
    poses = {number: image.cam_from_world() for number, image in images.items()}
    for first, last in pairwise(sorted(images)):
        sightings = defaultdict[int, list[tuple[Array, Array]]](list)
        for start, end in ((first, last), (last, first)):
            for number, pixels, points in _sightings(model, images, frames, start, end):
                sightings[number].append((pixels, points))
        for number, seen in sightings.items():
            pixels, points = map(np.vstack, zip(*seen, strict=True))
            pose = pycolmap.Rigid3d.interpolate(poses[first], poses[last], (number - first) / (last - first))
            if len(points) >= LEAST_POINTS and (
                found := pycolmap.refine_absolute_pose(
                    pose, pixels, points, np.ones(len(points), bool), images[first].camera
                )
            ):
                poses[number] = found["cam_from_world"]
    return colmap.reconstruction_of(model, poses)


def choose(flow: Flow) -> list[int]:
    """Evenly spaced by how much the picture has changed, from the first frame to the last."""
    spent = np.append(0, np.clip(flow.steps / MOST_FLOW, 1 / MOST_FRAMES, 1).cumsum())
    marks = np.linspace(0, spent[-1], max(int(np.ceil(spent[-1])) + 1, LEAST_KEYFRAMES))
    return sorted({*np.interp(marks, spent, np.arange(len(spent))).round().astype(int).tolist()})


def _sightings(
    model: Any, images: dict[int, Any], frames: list[Array], start: int, end: int
) -> list[tuple[int, Array, Array]]:
    """The pixels of one keyframe's points, in each frame on the way to another.

    Flow drifts. How far shows on arrival, where each point's true pixel is known, and is taken back in proportion.
    """
    seen = [point for point in images[start].points2D if point.has_point3D()]
    points = np.array([model.point3D(point.point3D_id).xyz for point in seen]).reshape(-1, 3)
    camera = images[start].camera
    left, due = (camera.img_from_cam(images[number].cam_from_world() * points) for number in (start, end))
    staying = np.flatnonzero(((due > 0) & (due < (camera.width, camera.height))).all(axis=1))
    chosen = staying[np.linspace(0, len(staying) - 1, min(len(staying), FOLLOWED)).astype(int)]
    points, left, due = points[chosen], left[chosen], due[chosen]

    numbers = range(start, end + np.sign(end - start), np.sign(end - start))
    # COLMAP puts the first pixel's middle at one half, and OpenCV at zero.
    tracks, kept, step = [left - 0.5], np.ones(len(points), bool), (due - left) / abs(end - start)
    for before, after in pairwise(numbers):
        moved, found = follow(frames[before], frames[after], tracks[-1], tracks[-1] + step)
        tracks.append(moved)
        kept &= found
    drift = tracks[-1] + 0.5 - due
    kept &= np.linalg.norm(drift, axis=1) < MOST_DRIFT_PX
    shares = np.linspace(0, 1, len(tracks))
    return [
        (n, (track + 0.5 - share * drift)[kept], points[kept])
        for n, track, share in zip(numbers, tracks, shares, strict=True)
    ][1:-1]
