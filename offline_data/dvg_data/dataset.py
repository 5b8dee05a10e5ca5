"""The dataset format: clips of video with the camera's poses, as MP4 files and Parquet tables."""

import contextlib
import fcntl
import hashlib
import os
import shutil
import time
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, TypeVar

import numpy as np
import pyarrow as pa
from pyarrow import parquet
from pydantic import Field

from dvg_data.faults import Fault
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
_ID = r"^[\w-]{1,100}$"
_HASHED_BYTES = 2**20


class Metadata(Stored):
    name: str


class Clip(Strict):
    id: str = Field(pattern=_ID)
    source: str  # clips of one source stay on one side of a split
    source_name: str
    style: Literal["fpv", "steady"]
    poses: int = Field(ge=MIN_POSES)
    fps: Literal[3, 15]  # of its video: a frame for every fifth pose, or for each
    view_deg: float | None
    metric: bool  # whether positions are in metres
    upright: bool  # whether Z is up
    rendered: bool
    note: str | None = None  # why it is not in metres or upright, or whose terms it comes under


class Rejection(Strict):
    source: str
    source_name: str
    reason: str
    id: str | None = Field(None, pattern=_ID)  # of a stretch of the source; otherwise all of it is left out
    start_s: float | None = None
    end_s: float | None = None
    clip: Clip | None = None  # one that has a path keeps its files, so that the verdict can be overruled

    def __str__(self) -> str:
        span = "" if self.end_s is None else f" from {self.start_s:.1f} to {self.end_s:.1f} s"
        return f"{self.source_name}{span}: {self.reason}"


@dataclass(frozen=True)
class Trajectory:
    times_s: Array  # in the source
    poses: Array  # rows of x, y, z, qw, qx, qy, qz


Entry = TypeVar("Entry", Clip, Rejection)


class Dataset:
    def __init__(self, folder: Path) -> None:
        if not (folder / METADATA).is_file():
            raise DvgError(f"{folder} is not a dataset: it has no {METADATA}; make one with `dvg data build`")
        self.folder, self.name = folder, read_stored(Metadata, folder / METADATA, _FIX).name
        self.clips = _read_list(folder / CLIPS, Clip)
        listed = {clip.id for clip in self.clips}
        self.rejected = [each for each in _read_list(folder / REJECTED, Rejection) if each.id not in listed]
        self._due_s = 0.0

    def poses(self, clip: Clip) -> list[Pose]:
        return [Pose.from_vector(vector) for vector in self.trajectory(clip).poses]

    def trajectory(self, clip: Clip, raw: bool = False) -> Trajectory:
        """A `raw` one is as it was reconstructed. A clip that was never filtered has only the one."""
        path = self.folder / "clips" / f"{clip.id}.parquet"
        raw = raw and path.with_suffix(".raw.parquet").exists()
        with _reading(path := path.with_suffix(".raw.parquet") if raw else path):
            table = parquet.read_table(path)
            vectors = np.column_stack([table[name].to_numpy() for name in _POSE])
            if not (raw or len(vectors) == clip.poses) or not np.isfinite(vectors).all():
                raise ValueError(f"it should hold {clip.poses} finite poses")
            return Trajectory(table["t"].to_numpy(), vectors)

    def entries(self) -> list[Clip | Rejection]:
        return [*self.clips, *self.rejected]

    def ids(self) -> set[str | None]:
        return {each.id for each in self.entries()}

    def forget(self, sources: set[str], *faults: Fault) -> None:
        """Takes back these sources' rejections: those of a whole source, and those for these faults."""
        self.rejected = [
            each
            for each in self.rejected
            if each.source not in sources or (each.id and not any(fault.explains(each.reason) for fault in faults))
        ]

    def add(self, entry: Clip | Rejection) -> None:
        """The lists are saved as often as takes a twentieth of the time."""
        if isinstance(entry, Clip):
            self.clips.append(entry)
        else:
            self.rejected.append(entry)
        if (began_s := time.monotonic()) > self._due_s:
            self.save()
            self._due_s = began_s + 20 * (time.monotonic() - began_s)

    def save(self) -> None:
        for name, entries in ((CLIPS, self.clips), (REJECTED, self.rejected)):
            with written_whole(self.folder / name) as scratch:
                parquet.write_table(pa.Table.from_pylist([entry.model_dump() for entry in entries]), scratch)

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


def source_of(files: Iterable[Path]) -> str:
    """A name for these files that stays the same wherever they are kept."""
    digest = hashlib.sha256()
    for path in files:
        with path.open("rb") as file:
            digest.update(f"{path.stat().st_size}".encode() + file.read(_HASHED_BYTES))
    return digest.hexdigest()[:16]


def write_clip(folder: Path, clip: Clip, frames: list[Array], track: Trajectory, raw: Trajectory | None = None) -> None:
    """The clip is part of the dataset only once it has been listed."""
    with written_whole(folder / "clips" / f"{clip.id}.mp4") as scratch:
        video = VideoWriter(scratch, clip.fps, frames[0].shape[1], frames[0].shape[0], live=False)
        for index, rgb in enumerate(frames):
            video.write(index / clip.fps, np.ascontiguousarray(rgb))
        video.close()
    for suffix, each in {"parquet": track, "raw.parquet": raw}.items():
        if each:
            columns = {"t": each.times_s, **dict(zip(_POSE, each.poses.T, strict=True))}
            with written_whole(folder / "clips" / f"{clip.id}.{suffix}") as scratch:
                parquet.write_table(pa.table(columns), scratch)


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
        for leftover in (*folder.glob(".partial-*"), *folder.glob("*/.partial-*")):  # of a process that was killed
            shutil.rmtree(leftover, ignore_errors=True)
        resources.callback(dataset.save)
        yield dataset


def _read_list(path: Path, kind: type[Entry]) -> list[Entry]:
    with _reading(path):
        return [kind(**row) for row in parquet.read_table(path).to_pylist()] if path.exists() else []


@contextlib.contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
    except (OSError, KeyError, ValueError, pa.ArrowException) as error:
        raise DvgError(f"{path} is damaged ({str(error)[:200]}); {_FIX}") from error
