"""Splits a video into the pieces that may become clips, at 15 frames a second."""

from collections import deque
from itertools import groupby
from pathlib import Path

import cv2
import numpy as np
from scenedetect import AdaptiveDetector, FrameTimecode

from dvg_data.dataset import MAX_POSES, MIN_POSES, POSE_RATE_HZ
from dvg_data.faults import Fault
from dvg_data.plan import Piece
from dvg_data.video import VideoReader
from dvg_geometry.arrays import Array

LONG_SIDE = 192
TINY = 48, 27  # at this size a fast camera changes the picture little, and a cut still changes it all
BLANK_CONTRAST, BLACK = 1.5, 14  # in levels of 255
FADE_STEP, FADE_DEPTH = 1.012, 0.3  # contrast grows at least so in each frame of a fade, from at most this share
DISSOLVE_REACHES = 3, 7  # in frames, to either side


def split(path: Path) -> list[Piece]:
    detector = AdaptiveDetector(adaptive_threshold=2.5, min_scene_len=3, min_content_val=10)
    cuts, dissolves, contrasts, bars = set[int](), list[slice](), list[float](), list[tuple[float, float]]()
    details = deque[Array](maxlen=2 * DISSOLVE_REACHES[-1] + 1)
    with VideoReader(path, forgiving=True) as video:
        for number, (_, frame) in enumerate(video.showing(POSE_RATE_HZ)):
            picture = np.ascontiguousarray(
                video.picture(frame, LONG_SIDE / max(video.size(frame)), "bgr24", rough=True)
            )
            grey = cv2.cvtColor(picture, cv2.COLOR_BGR2GRAY)
            rows, columns = np.array(grey.shape) // 5
            contrasts.append(float(grey[rows : len(grey) - rows, columns : grey.shape[1] - columns].std()))
            bars.append((_bar(grey), _bar(grey.T)))
            tiny = cv2.resize(picture, TINY, interpolation=cv2.INTER_AREA)
            cuts |= {cut.frame_num for cut in detector.process_frame(FrameTimecode(number, float(POSE_RATE_HZ)), tiny)}
            details.append((tiny - cv2.blur(tiny.astype(np.float32), (7, 7)))[5:-5].ravel())
            dissolves += [slice(number - 2 * r, number + 1) for r in DISSOLVE_REACHES if _dissolves(details, r)]
        damage = [slice(int(first * POSE_RATE_HZ), round(end * POSE_RATE_HZ)) for first, end in video.damage]

    reasons = np.full(max(len(contrasts), *(span.stop for span in damage), 0), None)
    reasons[: len(contrasts)][np.array(contrasts) < BLANK_CONTRAST] = Fault.FADE.because("the picture is blank")
    for why, spans in {
        Fault.FADE.because("one shot dissolves into another"): dissolves,
        Fault.FADE.because("the picture fades in or out"): _fades(np.array(contrasts)),
        Fault.UNREADABLE.because("the video is damaged or cut short here"): damage,
    }.items():
        for span in spans:
            reasons[span] = why
    shot_numbers = np.cumsum([number in cuts for number in range(len(reasons))])
    pieces = []
    for (reason, _), run in groupby(range(len(reasons)), lambda at: (reasons[at], reasons[at] or shot_numbers[at])):
        frames = list(run)
        first, end = frames[0], frames[-1] + 1
        pieces += [Piece(first=first, end=end, reason=reason)] if reason else _parts(first, end, bars)
    return pieces


def _parts(first: int, end: int, bars: list[tuple[float, float]]) -> list[Piece]:
    """Bars lie on two sides only: black all round is a title, or the night."""
    above, beside = np.min(bars[first:end], axis=0).tolist()
    crop = (above, beside) if above * beside == 0 and max(above, beside) < 0.38 else (0, 0)
    short = Fault.SHORT.because("the shot, or what is left of it, lasts less than a second")
    spans = [(start, min(start + MAX_POSES, end)) for start in range(first, end, MAX_POSES)]
    return [Piece(first=a, end=b, bars=crop, reason=short if b - a < MIN_POSES else None) for a, b in spans]


def _bar(grey: Array) -> float:
    """The share of the rows that is black at both the top and the bottom, with the one that the edge runs through."""
    lit = np.append(grey.max(axis=1) > BLACK, True)
    rows = int(min(lit.argmax(), np.roll(lit[::-1], -1).argmax()))
    return (rows + 1) / len(grey) if rows else 0.0


def _fades(contrasts: Array) -> list[slice]:
    """Where contrast keeps growing from very little, or dwindling to it, and not at one stroke as in a cut."""
    levels, spans, first = np.maximum(contrasts, BLANK_CONTRAST / 2), [], 0
    growth = np.diff(np.log(levels))
    for sign, run in groupby(np.sign(growth) * (np.abs(growth) > np.log(FADE_STEP))):
        end = first + len(list(run))
        low, high = sorted((levels[first], levels[end]))
        if sign and low < FADE_DEPTH * high and np.abs(np.diff(levels[first : end + 1])).max() < 0.6 * (high - low):
            spans.append(slice(first, end) if sign > 0 else slice(first + 1, end + 1))
        first = end
    return spans


def _dissolves(details: deque[Array], reach: int) -> bool:
    """Whether the middle frame has something of two that have nothing in common, and is fainter than either."""
    if len(details) <= 2 * reach:
        return False
    frames = np.array([details[-1 - 2 * reach], details[-1 - reach], details[-1]])
    (before, early, apart), (_, middle, late), (_, _, after) = frames @ frames.T
    mean = (before + after) / 2
    return bool(middle < min(0.65 * mean, before, after) and apart < 0.35 * mean and min(early, late) > 0.15 * mean)
