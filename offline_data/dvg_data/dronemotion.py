"""Reads DroneMotion-99k, the DVGFormer authors' paths, and takes their frames from the videos."""

import csv
import io
import json
import re
import struct
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from dvg_data import keywords
from dvg_data.dataset import MAX_POSES, MIN_POSES, POSE_RATE_HZ, Clip, Dataset, Rejection, Trajectory, write_clip
from dvg_data.faults import Fault, Rejected
from dvg_data.footage import read_footage
from dvg_data.inputs import videos_in
from dvg_data.plan import clip_id, printable
from dvg_geometry.arrays import Array
from dvg_geometry.errors import DvgError

TERMS = "from DroneMotion-99k, under CC BY-NC-SA 4.0: not for commercial use"
_PATH = re.compile(r"scene(\d+_\d+)-recons(\d+)-score([-+.\d]+)(.*)\.csv")
_TIME = re.compile(r"(?:(\d+) days?,? )?(\d+):(\d+):([\d.]+)")


class DroneMotion:
    def __init__(self, path: Path, videos: Path) -> None:
        try:
            self._file = h5py.File(path, "r")
        except OSError as error:
            raise DvgError(
                f"{path} cannot be read as HDF5; give the authors' dataset_mini.h5 or dataset_full.h5"
            ) from error
        self.names = [
            name for name, group in self._file.items() if isinstance(group, h5py.Group) and "data.json" in group
        ]
        if not self.names:
            raise DvgError(
                f"{path} has no group with a data.json, so it is not DroneMotion-99k; give the authors' file"
            )
        # As ID.mp4, as yt-dlp's "Title [ID].mp4", or in a folder named ID.
        self._videos = {
            name: video for video in videos_in(videos) for name in (video.parent.name, video.stem[-12:-1], video.stem)
        }

    def entries(self, name: str, dataset: Dataset, done: set[str | None]) -> list[Clip | Rejection]:
        """Of one video, without those that are `done`. It writes their files."""
        try:
            if name not in self._videos:
                raise Rejected(Fault.FAILED, "its video is not in --videos")
            return list(self._entries(name, dataset, done))
        except DvgError as error:
            reason = str(error).replace(f"{self._videos.get(name)}", "its video")
        except (KeyError, IndexError, ValueError, TypeError, OSError, struct.error) as error:
            reason = Fault.FAILED.because(f"{type(error).__name__}: {error}")
        return [Rejection(source=name, source_name=name, reason=printable(reason))]

    def _entries(self, name: str, dataset: Dataset, done: set[str | None]) -> Iterator[Clip | Rejection]:
        group = self._file[name]
        about, (heads, *scenes) = json.loads(_bytes(group, "data.json")), _rows(group, "scenes_updated.csv")
        starts_s = {row[0]: _seconds(row[heads.index("start")]) for row in scenes}
        names = {"source": name, "source_name": printable(about.get("title") or name)}
        for found in filter(None, map(_PATH.fullmatch, group)):
            scene, number, score, mark = found.groups()
            if (own_id := clip_id(name, "dm", f"{scene}-{number}")) in done:
                continue
            rows = _rows(group, found[0])[1:][:MAX_POSES]
            if not float(score) or "_invalid" in mark or len(rows) < MIN_POSES:
                yield Rejection(
                    **names, id=own_id, reason=Fault.FILTERED.because("the authors' own filter left it out")
                )
                continue
            frames = np.array([int(re.findall(r"\d+", row[0])[-1]) - 1 for row in rows])
            values, times_s = np.array([row[1:27] for row in rows], float), starts_s[scene] + frames / POSE_RATE_HZ
            pictures = read_footage(self._videos[name], times_s[0], frames[-1] - frames[0] + 1).pictures
            raw, poses = _poses(values[:, :7]), _poses(values[:, 13:20])
            if len(pictures) <= frames[-1] - frames[0]:
                yield Rejection(**names, id=own_id, reason=Fault.FAILED.because("the video ends before the path does"))
                continue
            clip = Clip(
                **names,
                id=own_id,
                style=keywords.style_in(about) or "steady",
                poses=len(rows),
                fps=15,
                view_deg=_view_deg(group, f"scene{scene}-recons{number}-colmap/cameras.bin"),
                metric=False,
                upright=False,
                rendered=False,
                note=TERMS,
            )
            chosen = [pictures[frame] for frame in frames - frames[0]]
            write_clip(dataset.folder, clip, chosen, Trajectory(times_s, poses), Trajectory(times_s, raw))
            yield clip


def _bytes(group: Any, name: str) -> bytes:
    return group[name][()].tobytes()


def _rows(group: Any, name: str) -> list[list[str]]:
    return [row for row in csv.reader(io.StringIO(_bytes(group, name).decode())) if row and not row[0].startswith("#")]


def _seconds(text: str) -> float:
    if not (found := _TIME.fullmatch(text.strip())):
        raise ValueError(f"{text!r} is no time")
    return float(np.array(found.groups("0"), float) @ (86_400, 3600, 60, 1))


def _poses(values: Array) -> Array:
    return np.asarray_chkfinite(
        np.hstack([values[:, :3], values[:, 3:] / np.linalg.norm(values[:, 3:], axis=1)[:, None]])
    )


def _view_deg(group: Any, name: str) -> float | None:
    """COLMAP's file holds a count, then the camera's number, model, width, height and focal length."""
    if name not in group:
        return None
    width, _, focal = struct.unpack_from("<QQd", _bytes(group, name), 16)
    return float(2 * np.degrees(np.arctan2(width / 2, focal)))
