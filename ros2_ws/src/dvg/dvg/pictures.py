"""The filming camera's messages to RGB. One that cannot be decoded raises ValueError.

A picture is checked when it comes, and developed only if it is used: the planner uses one in ten.
"""

import io
from collections.abc import Callable
from functools import lru_cache
from typing import Any, NamedTuple

import cv2
import numpy as np
from PIL import Image

from dvg_geometry.arrays import Array, unpadded
from dvg_geometry.camera import Pinhole
from dvg_geometry.lens import FISHEYE, Lens

cv2.setNumThreads(0)  # more would take cores from the guard

PLANNING_WIDTH = 600  # or more: twice what a policy sees
MAX_PIXELS = 8192 * 4320
# Each with its bytes for a pixel. ROS calls UYVY `yuv422`.
_ENCODINGS = {
    "rgb8": (3, None),
    "bgr8": (3, cv2.COLOR_BGR2RGB),
    "rgba8": (4, cv2.COLOR_RGBA2RGB),
    "bgra8": (4, cv2.COLOR_BGRA2RGB),
    "mono8": (1, cv2.COLOR_GRAY2RGB),
    "mono16": (2, cv2.COLOR_GRAY2RGB),
    **dict.fromkeys(("yuv422", "uyvy"), (2, cv2.COLOR_YUV2RGB_UYVY)),
    **dict.fromkeys(("yuv422_yuy2", "yuyv"), (2, cv2.COLOR_YUV2RGB_YUY2)),
    "nv12": (1, cv2.COLOR_YUV2RGB_NV12),
    "nv21": (1, cv2.COLOR_YUV2RGB_NV21),
}


class Picture(NamedTuple):
    data: Array  # as it came
    rgb: Callable[[], Array]


def raw_picture(message: Any) -> Picture:
    if (encoding := message.encoding) not in _ENCODINGS:
        raise ValueError(f"the encoding is {encoding!r}, not one of {', '.join(_ENCODINGS)}")
    (size, conversion), planar = _ENCODINGS[encoding], encoding.startswith("nv")
    if (planar and message.height % 2) or (message.width % 2 and (planar or "y" in encoding)):
        raise ValueError(f"an image in {encoding} cannot be {message.width}x{message.height}")
    rows = message.height * 3 // 2 if planar else message.height
    pixels = unpadded(message.data, rows, message.step, message.width * size).reshape(rows, message.width, size)
    if encoding == "mono16":
        pixels = pixels[..., 0 if message.is_bigendian else 1]
    return Picture(pixels, lambda: pixels if conversion is None else cv2.cvtColor(pixels, conversion))


def compressed_picture(message: Any) -> Picture:
    """JPEG or PNG, whatever its `format` says."""

    def opened(use: Callable[[Image.Image], Any]) -> Any:
        try:
            return use(Image.open(io.BytesIO(message.data), formats=["jpeg", "png"]))
        except (OSError, SyntaxError, Image.DecompressionBombError) as error:
            raise ValueError("it is not a whole JPEG or PNG image") from error

    if opened(lambda image: image.width * image.height) > MAX_PIXELS:
        raise ValueError("it is larger than 8K")
    return Picture(
        np.frombuffer(message.data, np.uint8), lambda: opened(lambda image: np.asarray(image.convert("RGB")))
    )


def for_planning(rgb: Array, lens: Lens | None) -> Array:
    """Smaller, and with straight lines straight. The lens may have been calibrated at another resolution."""
    if (factor := min(rgb.shape[1] // PLANNING_WIDTH, len(rgb))) > 1:
        rgb = cv2.resize(rgb, (rgb.shape[1] // factor, len(rgb) // factor), interpolation=cv2.INTER_AREA)
    if lens is None or not (any(lens.coefficients) or lens.model == FISHEYE):
        return rgb
    across, down = _sources(lens, rgb.shape[1], len(rgb))
    return cv2.remap(rgb, across, down, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)


@lru_cache(1)
def _sources(lens: Lens, width: int, height: int) -> tuple[Array, Array]:
    raw, rectified = (_matrix(pinhole, width, height) for pinhole in (lens.raw, lens.rectified))
    maps = cv2.fisheye.initUndistortRectifyMap if lens.model == FISHEYE else cv2.initUndistortRectifyMap
    coefficients = np.array(lens.coefficients) if any(lens.coefficients) else np.zeros(4)
    return maps(raw, coefficients, np.eye(3), rectified, (width, height), cv2.CV_16SC2)


def _matrix(camera: Pinhole, width: int, height: int) -> Array:
    x, y = width / camera.width, height / camera.height
    return np.array(
        [[x * camera.fx, 0, x * (camera.cx + 0.5) - 0.5], [0, y * camera.fy, y * (camera.cy + 0.5) - 0.5], [0, 0, 1]]
    )
