"""The frames of one stretch of a video, ready to reconstruct and to store."""

from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import cv2
import numpy as np
from PIL.ImageFilter import Color3DLUT

from dvg_data.colour import graded, tone_map
from dvg_data.dataset import POSE_RATE_HZ
from dvg_data.video import VideoReader
from dvg_geometry.arrays import Array

STORED_SIDE = 480


@dataclass(frozen=True)
class Footage:
    pictures: list[Array]  # RGB, one for each 1/15 s
    greys: list[Array]  # larger, and without repeats
    times_s: Array  # when each grey was taken


def read_footage(
    path: Path,
    start_s: float,
    count: int,
    grey_side: int = 0,
    bars: tuple[float, float] = (0, 0),
    lut: Color3DLUT | None = None,
) -> Footage:
    """`grey_side` is the longest that the greys' longer side may be; with 0 there are none."""
    pictures, greys, times_s = list[Array](), list[Array](), list[float]()
    with VideoReader(path, forgiving=True) as video:
        for time_s, frame in islice(video.showing(POSE_RATE_HZ, start_s), count):
            table, side = lut or tone_map(frame.color_trc), max(video.size(frame) * (1 - 2 * np.array(bars)))
            pictures.append(graded(_cropped(video.picture(frame, min(STORED_SIDE / side, 1)), bars), table))
            if grey_side and time_s not in times_s:
                greys.append(graded(_cropped(video.picture(frame, min(grey_side / side, 1), "gray"), bars), table))
                times_s.append(time_s)
    return Footage(pictures, greys, np.array(times_s))


def plainness(rgb: Array) -> tuple[float, float]:
    """The shares of a picture that have its commonest colour, and that have no grain or detail. A title's are large."""
    middle = np.median(rgb[::8, ::8], axis=(0, 1))
    edges = cv2.Laplacian(cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY), cv2.CV_16S)
    return float(cv2.inRange(rgb, middle - 4, middle + 4).mean() / 255), float((np.abs(edges) <= 2).mean())


def _cropped(picture: Array, bars: tuple[float, float]) -> Array:
    rows, columns = np.ceil(np.multiply(bars, picture.shape[:2])).astype(int)
    return np.ascontiguousarray(picture[rows : len(picture) - rows, columns : picture.shape[1] - columns])
