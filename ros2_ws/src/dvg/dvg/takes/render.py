"""Renders a simulated take again with Cycles. Finished frames are kept until the video is whole."""

import hashlib
import shutil
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from PIL import Image

from dvg.config import load_vehicle
from dvg.takes.reader import Take
from dvg_data.video import VideoWriter
from dvg_geometry.camera import Pinhole
from dvg_geometry.errors import DvgError
from dvg_geometry.files import written_whole
from dvg_geometry.pose import Pose
from dvg_sim.cycles import Cycles, Quality
from dvg_sim.scenes import baked_path
from dvg_sim.world import World

MAX_CLEARANCE_CHANGE_M = 0.6  # a take measures it from the airframe, and its path is the camera's


class Rendering:
    def __init__(
        self, take: Take, out: Path, size: tuple[int, int] | None, fps: int | None, quality: Quality, scene: str | None
    ) -> None:
        summary, flown = take.summary, take.summary.settings
        if summary.frame != "scene" or not take.track:
            raise DvgError(f"{take.folder} has no path in a simulated scene; only such a take can be rendered again")
        camera = None if summary.lens and summary.fps else load_vehicle(flown.vehicle).camera
        lens = camera.pinhole() if camera else summary.lens
        assert lens is not None
        self._lens = Pinhole.from_view(*(size or (lens.width, lens.height)), lens.view_deg)
        self._fps = fps or max(camera.fps if camera else summary.fps or 0, 15)
        self._world, self._quality, self._out = World(scene or flown.scene, flown.seed), quality, out
        self.poses: list[Pose] = [
            take.track.at(step / self._fps) for step in range(int(take.duration_s * self._fps) + 1)
        ]
        if scene is None and summary.min_clearance_m is not None:
            times_s = np.arange(0, take.duration_s + 0.02, 0.02)
            clearance_m = min(self._world.clearance.at(take.track.at(time_s).position) for time_s in times_s)
            if abs(clearance_m - summary.min_clearance_m) > MAX_CLEARANCE_CHANGE_M:
                raise DvgError(
                    f"the scene {flown.scene} has changed since this take; give it as --scene to use it anyway"
                )
        job = baked_path(self._world.name, flown.seed), self._world.scene.positions.sum(), self._lens, quality
        key = hashlib.sha256(repr(job).encode() + np.array([pose.vector() for pose in self.poses]).tobytes())
        self._frames = out.with_name(f".{out.name}.{key.hexdigest()[:10]}.frames")

    def missing(self) -> list[int]:
        return [index for index in range(len(self.poses)) if not self._frame(index).exists()]

    def draw(self, indices: list[int]) -> Iterator[None]:
        world = self._world
        cycles = Cycles(world.name, world.seed, world.look, world.scene.sun, self._quality)
        size = f"{self._lens.width}x{self._lens.height}"
        print(f"Rendering {len(indices)} of {len(self.poses)} frames at {size} on {cycles.device}", flush=True)
        for index in indices:
            rgb = cycles.colour(self._lens, self.poses[index])
            with written_whole(self._frame(index)) as scratch:
                Image.fromarray(rgb).save(scratch, compress_level=1)
            yield None

    def finish(self) -> None:
        with written_whole(self._out) as scratch:
            video = VideoWriter(scratch, self._fps, self._lens.width, self._lens.height, live=False)
            for index in range(len(self.poses)):
                video.write(index / self._fps, np.asarray(Image.open(self._frame(index))))
            video.close()
        shutil.rmtree(self._frames)

    def _frame(self, index: int) -> Path:
        return self._frames / f"{index:06}.png"
