"""Turns a take into a dataset's clips."""

import itertools
from pathlib import Path

import numpy as np

from dvg.takes.reader import Take
from dvg_data.dataset import MAX_POSES, MIN_POSES, POSE_RATE_HZ, Clip, Rejection, Trajectory, source_of, write_clip
from dvg_data.video import VideoReader
from dvg_geometry.arrays import Array
from dvg_geometry.errors import DvgError
from dvg_model.runtime.description import Style

MIN_SPEED_MPS = 0.3
FRAME_SIZE = 135, 240  # large frames are shrunk, but to no less than twice this


def take_source(take: Take) -> str:
    """The same wherever the take is kept. One path under another look is another take."""
    return source_of(path for path in (take.folder / "trajectory.csv", take.video) if path.is_file())


def clips_of(take: Take, dataset: Path, style: Style | None) -> list[Clip] | Rejection:
    """Writes the clips' files. Hovering is cut out, since a policy trained on it would learn to stall."""
    source, summary = take_source(take), take.summary
    try:
        if summary.outcome == "crashed":
            raise DvgError("it crashed")
        with VideoReader(take.video) as video:
            fps = 3 if (summary.fps or POSE_RATE_HZ) < POSE_RATE_HZ else POSE_RATE_HZ
            stride, clips, used = POSE_RATE_HZ // fps, [], 0
            frames = video.sample(fps, FRAME_SIZE, own_clock=True)
            times_s = np.arange(0, take.duration_s + 1e-3, 1 / POSE_RATE_HZ)
            poses = np.array([take.track.at(time_s).vector() for time_s in times_s]) if take.track else np.zeros((1, 7))
            for first, end in _stretches(poses[:, :3], stride):
                count = -(-(end - first) // stride)
                pictures = list(itertools.islice(frames, first // stride - used, first // stride - used + count))
                used, end = first // stride + count, min(end, first + stride * len(pictures))
                if end - first >= MIN_POSES:
                    clip = Clip(
                        id=f"{source}-{first}",
                        source=source,
                        source_name=take.folder.absolute().name,
                        style=style or summary.settings.style,
                        poses=end - first,
                        fps=fps,
                        view_deg=summary.lens.view_deg if summary.lens else None,
                        metric=True,
                        upright=True,
                        rendered=summary.frame == "scene",
                    )
                    write_clip(dataset, clip, pictures, Trajectory(times_s[first:end], poses[first:end]))
                    clips.append(clip)
        if not clips:
            raise DvgError("the camera does not move for a whole second")
    except DvgError as error:
        return Rejection(source=source, source_name=take.folder.absolute().name, reason=str(error))
    return clips


def _stretches(positions: Array, stride: int) -> list[tuple[int, int]]:
    """The first and the end of each run of moving poses, in pieces no longer than a clip. Each starts on a frame."""
    moving = np.linalg.norm(np.diff(positions, axis=0), axis=1) * POSE_RATE_HZ > MIN_SPEED_MPS
    edges = np.flatnonzero(np.diff([False, *moving, False])).reshape(-1, 2)
    return [
        (first, min(first + MAX_POSES, int(last) + 1))
        for began, last in edges
        for first in range(-(-int(began) // stride) * stride, last + 2 - MIN_POSES, MAX_POSES)
    ]
