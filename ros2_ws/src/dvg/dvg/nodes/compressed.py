"""Pictures and ranges, made small for a network link. One that cannot be decoded raises ValueError."""

import array
import io
from typing import Any

import numpy as np
from PIL import Image
from sensor_msgs.msg import CompressedImage
from std_msgs.msg import Header

from dvg_geometry.arrays import Array

JPEG_QUALITY = 80
STEPS_PER_M = 100


def encode_picture(header: Header, rgb: Array) -> CompressedImage:
    return _encode(header, rgb, "jpeg", quality=JPEG_QUALITY)


def decode_picture(message: CompressedImage, shape: tuple[int, ...]) -> Array:
    return _decode(message, "jpeg", "RGB", shape)


def encode_ranges(header: Header, ranges_m: Array) -> CompressedImage:
    """A 16-bit PNG of centimetres, rounded down so that nothing seems farther than it is. Zero is no return."""
    steps = np.where(np.isfinite(ranges_m), (ranges_m * STEPS_PER_M).clip(1, 65535), 0).astype(np.uint16)
    return _encode(header, steps, "png", compress_level=2)


def decode_ranges(message: CompressedImage, shape: tuple[int, ...]) -> Array:
    steps = _decode(message, "png", "I", shape)
    return np.where(steps > 0, steps / STEPS_PER_M, np.inf).astype(np.float32)


def _encode(header: Header, pixels: Array, kind: str, **options: Any) -> CompressedImage:
    Image.fromarray(pixels).save(data := io.BytesIO(), kind, **options)
    message = CompressedImage(header=header, format=kind)
    message.data = array.array("B", data.getvalue())
    return message


def _decode(message: CompressedImage, kind: str, mode: str, shape: tuple[int, ...]) -> Array:
    try:
        image = Image.open(io.BytesIO(message.data), formats=[kind])
        if image.size[::-1] != shape:
            raise ValueError("its size is not that of the vehicle file")
        return np.asarray(image.convert(mode))
    except (OSError, SyntaxError, Image.DecompressionBombError) as error:
        raise ValueError(f"it is not a whole {kind} image") from error
