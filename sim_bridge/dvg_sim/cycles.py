"""The Cycles renderer: path tracing in a Blender worker, on a GPU where there is one."""

import tempfile
from dataclasses import asdict, astuple, dataclass
from pathlib import Path

import numpy as np

from dvg_geometry.arrays import Array
from dvg_geometry.camera import Pinhole
from dvg_geometry.pose import Pose
from dvg_sim.blender_process import Blender
from dvg_sim.look import Look
from dvg_sim.scene_file import IMPORT_LIMIT_S, read_scene_file
from dvg_sim.scenes import SCENES, baked_path

# A picture that takes longer is given up: the first loads the scene, and may compile a GPU's kernels.
FIRST_PICTURE_S, PICTURE_S, SAMPLE_S = 900.0, 60.0, 50e-6


@dataclass(frozen=True)
class Quality:
    samples: int
    quick: bool = False  # one bounce, and the fast denoiser


PRESETS = {"cycles": Quality(64), "cycles-quick": Quality(2, quick=True)}


class Cycles:
    """A user's file is drawn with its own materials."""

    def __init__(self, name: str, seed: int, look: Look, sun: Array, quality: Quality) -> None:
        self.quality, self.blender, self._allowance_s = quality, Blender(), FIRST_PICTURE_S
        light = {key: np.asarray(value).tolist() for key, value in asdict(look).items()}
        if name in SCENES:
            job, source = "stage_baked", {"path": str(baked_path(name, seed))}
        else:
            job, source = "stage_file", read_scene_file(name).model_dump(exclude={"start"}) | {"sun": sun.tolist()}
        self.device: str = self.blender.call(f"studio.{job}", IMPORT_LIMIT_S, look=light, **source)

    def colour(self, camera: Pinhole, pose: Pose) -> Array:
        return self._shoot(camera, pose, self.quality, depth=False)

    def depth(self, camera: Pinhole, pose: Pose, range_m: float) -> Array:
        depth_m = self._shoot(camera, pose, PRESETS["cycles-quick"], depth=True)
        return np.where((depth_m > 0) & (depth_m < range_m), depth_m, np.inf).astype(np.float32)

    def _shoot(self, camera: Pinhole, pose: Pose, quality: Quality, depth: bool) -> Array:
        limit_s = self._allowance_s + SAMPLE_S * camera.width * camera.height * (quality.samples + 8)
        with tempfile.TemporaryDirectory(prefix="dvg-") as folder:
            view = {
                "lens": astuple(camera),
                "pose": pose.matrix().tolist(),
                "out": str(out := Path(folder, "frame.npy")),
            }
            self.blender.call("shutter.shoot", limit_s, **view, **asdict(quality), depth=depth)
            self._allowance_s = PICTURE_S
            return np.load(out)
