"""Small videos with known poses: textured ground and upright boards, drawn by homographies."""

from fractions import Fraction
from functools import cache

import av
import cv2
import numpy as np
from scipy.spatial.transform import Rotation

from dvg_geometry.frames import camera_rotation
from dvg_geometry.pose import Pose

SIZE = 480, 270
LENS = np.array([[330, 0, 239.5], [0, 330, 134.5], [0, 0, 1]])


def flying(t):
    return Pose(np.array([6 * t, 1.5 * np.sin(t), 10 + 0.5 * t]), camera_rotation(0.1 * t, -0.35))


def panning(t):
    return Pose(np.array([0, 0, 10.0]), camera_rotation(0.2 * t, -0.35))


def hovering(t):
    return panning(0.005 * np.sin(3 * t))


@cache
def _planes(seed):
    """Each has a texture, and the matrix from its pixels to the world. The farthest come first."""
    rng = np.random.default_rng(seed)
    tint = rng.uniform(0.5, 1.2, 3)

    def texture(side):
        octaves = [cv2.resize(rng.normal(size=(side // n, side // n, 3)), (side, side)) for n in (3, 6, 12, 32)]
        return (tint * (120 + 38 * sum(octaves))).clip(1, 255).astype(np.uint8)

    planes = [(texture(768), np.array([[0.18, 0, 2], [0, 0.18, -69], [0, 0, 0]]))]
    for x in range(90, 30, -8):
        planes.append((texture(96), np.array([[0, 0, x], [0.12, 0, rng.uniform(-35, 25)], [0, -0.12, 11.5]])))
    return planes


def picture(pose, seed=0):
    rgb, back = np.full((*SIZE[::-1], 3), (150, 180, 220), np.uint8), pose.rotation.inv().as_matrix()
    for texture, plane in _planes(seed):
        warp = LENS @ back @ (plane - np.outer(pose.position, [0, 0, 1]))
        cv2.warpPerspective(texture, warp, SIZE, rgb, borderMode=cv2.BORDER_TRANSPARENT)
    return rgb


def shot(path, count, seed=0, fps=15):
    return [picture(path(number / fps), seed) for number in range(count)]


def title(count):
    card = np.zeros((*SIZE[::-1], 3), np.uint8)
    return [cv2.putText(card, "My summer", (110, 150), cv2.FONT_HERSHEY_DUPLEX, 1.4, (255, 255, 255), 2)] * count


def write_video(path, frames, times_s=None, codec="libx264", layout="yuv420p", turn_deg=0, transfer=None):
    times_s = np.arange(len(frames)) / 15 if times_s is None else times_s
    options = {"crf": "16", "preset": "ultrafast", "g": "15"}
    with av.open(f"file:{path}", "w", options={"movflags": "faststart"} if path.suffix == ".mp4" else {}) as container:
        stream = container.add_stream(codec, rate=round(1 / np.diff(times_s).mean()), options=options)
        encoder = stream.codec_context
        encoder.height, encoder.width, encoder.pix_fmt = *frames[0].shape[:2], layout
        encoder.time_base = Fraction(1, 30_000)
        if transfer:
            encoder.color_trc = transfer
        if turn_deg:
            stream.set_display_rotation(turn_deg)
        for time_s, rgb in zip(times_s, frames, strict=True):
            frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(rgb), format="rgb24")
            frame.pts, frame.time_base = round(30_000 * time_s), Fraction(1, 30_000)
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return path


def error_of(found, true):
    """The median distance after a similarity alignment, as a share of the path's length."""
    found, true = found - found.mean(axis=0), true - true.mean(axis=0)
    turned = Rotation.align_vectors(true, found)[0].apply(found)
    misses = np.linalg.norm(turned * (turned * true).sum() / (turned**2).sum() - true, axis=1)
    return np.median(misses) / np.linalg.norm(np.diff(true, axis=0), axis=1).sum()


def telemetry(path, duration_s, digits=6, rate_hz=5):
    """DJI's recent dialect, at 60 degrees north, where a degree of longitude is half as long as one of latitude."""
    cues = []
    for number in range(int(duration_s * rate_hz) + 1):
        east, north, up = path(t := number / rate_hz).position
        cues.append(
            f"{number + 1}\n00:00:{t:06.3f} --> 00:00:{t + 1 / rate_hz:06.3f}\n".replace(".", ",")
            + f"<font>[iso: 100] [latitude: {60 + north / 111_195:.{digits}f}] "
            f"[longitude: {9 + 2 * east / 111_195:.{digits}f}] [rel_alt: {up:.1f} abs_alt: 0.0]</font>\n"
        )
    return "\n".join(cues)
