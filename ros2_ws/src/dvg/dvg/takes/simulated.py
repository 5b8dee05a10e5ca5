"""Takes and clips of paths that were flown on a stepped clock."""

from collections.abc import Callable, Iterator
from pathlib import Path

from dvg.settings import Settings
from dvg.takes.writer import TakeWriter
from dvg_geometry.arrays import Array
from dvg_geometry.camera import Pinhole
from dvg_geometry.files import written_whole
from dvg_geometry.pose import Pose
from dvg_model.runtime.description import MOTION_RATE_HZ

Picture = Callable[[Pose], Array]


def frames_along(path: list[Pose], fps: int, picture: Picture) -> Iterator[tuple[float, Array]]:
    """The path is at 15 Hz, which `fps` divides."""
    for step in range(0, len(path), MOTION_RATE_HZ // fps):
        yield step / MOTION_RATE_HZ, picture(path[step])


def write_simulated_take(
    folder: Path, settings: Settings, lens: Pinhole, fps: int, path: list[Pose], picture: Picture, clearance_m: float
) -> None:
    """One that is already there, from before an interruption, stays."""
    if not folder.exists():
        with written_whole(folder) as scratch:
            scratch.mkdir()
            take = TakeWriter(settings, fps, folder=scratch)
            take.lens = lens
            for step, pose in enumerate(path):
                take.add_pose(step / MOTION_RATE_HZ, pose)
            for frame in frames_along(path, fps, picture):
                take.add_image(*frame)
            take.add_clearance(clearance_m)
            take.close("completed")
