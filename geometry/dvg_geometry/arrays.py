"""The array type that annotations use, and buffers as arrays."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]


def unpadded(data: Any, rows: int, step: int, row_bytes: int) -> Array:
    """A view of an image's bytes, without what pads each row to `step`."""
    if not 0 < row_bytes <= step or not 0 < rows * step == len(data):
        raise ValueError("an image's size does not match its data")
    return np.frombuffer(data, np.uint8).reshape(rows, step)[:, :row_bytes]
