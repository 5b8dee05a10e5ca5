"""A small dataset in which the picture tells the path: the camera turns towards the bright side."""

import numpy as np

from dvg_data.dataset import Clip, Trajectory, extended, write_clip
from dvg_geometry.frames import camera_rotation
from dvg_geometry.pose import Pose

STEP_M = 0.4


def path_of(side, count=21):
    """Level and eastward at first; `side` is 1 for a turn to the left, and -1 for one to the right."""
    yaws = side * 0.02 * np.arange(count)
    positions = STEP_M * np.column_stack([np.cos(yaws), np.sin(yaws), 0.1 * np.ones(count)]).cumsum(axis=0)
    return [
        Pose(position, camera_rotation(yaw, -0.2, side * 0.1)) for position, yaw in zip(positions, yaws, strict=True)
    ]


def picture_of(side):
    picture = np.full((36, 64, 3), 40, np.uint8)
    picture[8:28, 4:28] = 220, 200, 60
    return picture[:, ::side]


def write_dataset(folder, count=8):
    with extended(folder) as dataset:
        for number in range(count):
            side, name = (1, -1)[number % 2], f"clip-{number}"
            path = path_of(side, 16 + 5 * (number % 3 == 0))
            kept = {"view_deg": None, "metric": True, "upright": True, "rendered": True}
            clip = Clip(id=name, source=name, source_name=name, style="fpv", poses=len(path), fps=3, **kept)
            poses = np.array([pose.vector() for pose in path])
            write_clip(
                folder, clip, [picture_of(side)] * (len(path) // 5 + 1), Trajectory(np.arange(len(path)) / 15, poses)
            )
            dataset.clips.append(clip)
    return folder
