"""What both recipes ask of COLMAP, and what they give back."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import pycolmap

from dvg_data.faults import Fault, Rejected
from dvg_geometry.arrays import Array

ONE_THREAD = {"num_threads": 1}  # clips are what runs in parallel
SEEDED = {"random_seed": 0}


@dataclass(frozen=True)
class Reconstruction:
    poses: dict[int, Array]  # by frame: x, y, z, qw, qx, qy, qz, camera to world
    view_deg: float


class Project:
    def __init__(self, folder: Path) -> None:
        pycolmap.logging.minloglevel = 3
        pycolmap.set_random_seed(0)
        self.database, self.images, self.models = folder / "features.db", folder / "images", folder / "models"
        self.images.mkdir()
        self.models.mkdir()

    def extract(self, frames: Iterable[tuple[int, Array]], camera_model: str, **sift: Any) -> None:
        for number, grey in frames:
            cv2.imwrite(str(self.images / f"{number:04}.pgm"), grey)
        pycolmap.extract_features(
            self.database,
            self.images,
            camera_mode=pycolmap.CameraMode.SINGLE,
            reader_options=pycolmap.ImageReaderOptions(camera_model=camera_model),
            extraction_options=pycolmap.FeatureExtractionOptions({"sift": sift, **ONE_THREAD}),
            device=pycolmap.Device.cpu,
        )

    def match(self, matching: dict[str, Any], pairing: dict[str, Any], verifying: dict[str, Any]) -> None:
        pycolmap.match_sequential(
            self.database,
            pycolmap.FeatureMatchingOptions(matching | ONE_THREAD),
            pycolmap.SequentialPairingOptions(pairing | ONE_THREAD),
            pycolmap.TwoViewGeometryOptions(verifying),
            device=pycolmap.Device.cpu,
        )


def largest(models: dict[int, Any]) -> Any:
    if not models:
        raise Rejected(Fault.NO_PATH, "COLMAP could not relate its frames")
    return max(models.values(), key=lambda model: model.num_reg_images())


def images_of(model: Any) -> dict[int, Any]:
    """Those that are registered, by frame."""
    return {int(Path(image.name).stem): image for image in model.images.values() if image.has_pose}


def reconstruction_of(model: Any, camera_from_world: dict[int, Any]) -> Reconstruction:
    poses = {number: pose.inverse() for number, pose in sorted(camera_from_world.items())}
    (camera,) = model.cameras.values()
    edge = camera.cam_from_img(np.array([camera.width, camera.height / 2]))
    return Reconstruction(
        {number: np.append(pose.translation, np.roll(pose.rotation.quat, 1)) for number, pose in poses.items()},
        float(2 * np.degrees(np.arctan(camera.width / 2 / camera.focal_length if edge is None else edge[0]))),
    )
