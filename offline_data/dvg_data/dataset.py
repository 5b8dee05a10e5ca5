"""The dataset format: clips of video with the camera's poses, as MP4 files and Parquet tables."""

import contextlib
import fcntl
import hashlib
import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Literal, TypeVar

import numpy as np
import pyarrow as pa
from pyarrow import parquet
from pydantic import Field

from dvg_data.video import VideoReader, VideoWriter
from dvg_geometry.arrays import Array
from dvg_geometry.errors import DvgError
from dvg_geometry.files import require_unused, written_whole
from dvg_geometry.pose import Pose
from dvg_geometry.stored import Stored, read_stored
from dvg_geometry.strict import Strict

POSE_RATE_HZ = 15
MIN_POSES, MAX_POSES = 15, 150
METADATA, CLIPS, REJECTED = "dataset.json", "clips.parquet", "rejected.parquet"
_POSE = "x", "y", "z", "qw", "qx", "qy", "qz"
_FIX = "copy the dataset again"


class Metadata(Stored):
    name: str


class Clip(Strict):
    id: str = Field(pattern=r"^[\w-]{1,100}$")
    source: str  # clips of one source stay on one side of a split
    source_name: str
    style: Literal["fpv", "steady"]
    poses: int = Field(ge=MIN_POSES)
    fps: Literal[3, 15]  # of its video: a frame for every fifth pose, or for each
    view_deg: float | None
    metric: bool  # whether positions are in metres
    upright: bool  # whether Z is up
    rendered: bool


class Rejection(Strict):
    source: str
    source_name: str
    reason: str


Entry = TypeVar("Entry", Clip, Rejection)


class Dataset:
    def __init__(self, folder: Path) -> None:
        if not (folder / METADATA).is_file():
            raise DvgError(f"{folder} is not a dataset: it has no {METADATA}; make one with `dvg data takes`")
        self.folder, self.name = folder, read_stored(Metadata, folder / METADATA, _FIX).name
        self.clips, self.rejected = _read_list(folder / CLIPS, Clip), _read_list(folder / REJECTED, Rejection)

    def poses(self, clip: Clip) -> list[Pose]:
        with _reading(path := self.folder / "clips" / f"{clip.id}.parquet"):
            table = parquet.read_table(path)
            vectors = np.column_stack([table[name].to_numpy() for name in _POSE])
            if len(vectors) != clip.poses or not np.isfinite(vectors).all():
                raise ValueError(f"it should hold {clip.poses} finite poses")
            return [Pose.from_vector(vector) for vector in vectors]

    def split(self, share: float, least: int) -> tuple[list[Clip], list[Clip]]:
        """Clips to train on, and those of a share of the sources to hold out. Each side has `least` sources."""
        sources = sorted({clip.source for clip in self.clips}, key=lambda name: hashlib.sha256(name.encode()).digest())
        if len(sources) < 2 * least:
            raise DvgError(
                f"{self.folder} has clips from {len(sources)} takes or videos; this needs {2 * least} or more"
            )
        held = set(sources[: max(least, round(share * len(sources)))])
        return [clip for clip in self.clips if clip.source not in held], [c for c in self.clips if c.source in held]

    def video(self, clip: Clip) -> Path:
        return self.folder / "clips" / f"{clip.id}.mp4"

    def frames(self, clip: Clip, rate_hz: int = 3) -> Iterator[Array]:
        with VideoReader(self.video(clip)) as video:
            yield from video.sample(rate_hz, (4096, 4096))


def write_clip(folder: Path, clip: Clip, times_s: Array, poses: Array, frames: list[Array]) -> None:
    """`times_s` are in the source. The clip is part of the dataset only once it has been listed."""
    with written_whole(folder / "clips" / f"{clip.id}.mp4") as scratch:
        video = VideoWriter(scratch, clip.fps, frames[0].shape[1], frames[0].shape[0], live=False)
        for index, rgb in enumerate(frames):
            video.write(index / clip.fps, np.ascontiguousarray(rgb))
        video.close()
    with written_whole(folder / "clips" / f"{clip.id}.parquet") as scratch:
        parquet.write_table(pa.table({"t": times_s, **dict(zip(_POSE, poses.T, strict=True))}), scratch)


@contextlib.contextmanager
def extended(folder: Path) -> Iterator[Dataset]:
    """A new or an existing dataset, whose lists are saved however the block ends."""
    if not (folder / METADATA).exists():
        require_unused(folder)
        with written_whole(folder) as scratch:
            scratch.mkdir()
            Metadata(name=folder.absolute().name).write(scratch / METADATA)
    with contextlib.ExitStack() as resources:
        resources.callback(os.close, lock := os.open(folder, os.O_RDONLY))
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError as error:
            raise DvgError(f"another command is writing to {folder}; wait for it") from error
        dataset = Dataset(folder)
        resources.callback(lambda: _write_list(folder / REJECTED, dataset.rejected))
        resources.callback(lambda: _write_list(folder / CLIPS, dataset.clips))
        yield dataset


def _write_list(path: Path, entries: Iterable[Strict]) -> None:
    with written_whole(path) as scratch:
        parquet.write_table(pa.Table.from_pylist([entry.model_dump() for entry in entries]), scratch)


def _read_list(path: Path, kind: type[Entry]) -> list[Entry]:
    with _reading(path):
        return [kind(**row) for row in parquet.read_table(path).to_pylist()] if path.exists() else []


@contextlib.contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
    except (OSError, KeyError, ValueError, pa.ArrowException) as error:
        raise DvgError(f"{path} is damaged ({str(error)[:200]}); {_FIX}") from error
