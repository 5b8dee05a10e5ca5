"""Camera models."""

from __future__ import annotations

import math
from dataclasses import dataclass


@dataclass(frozen=True)
class Pinhole:
    """Intrinsics in pixels. As in ROS and OpenCV, the centre of the top left pixel is (0, 0)."""

    width: int
    height: int
    fx: float
    fy: float
    cx: float
    cy: float

    @property
    def view_deg(self) -> float:
        return math.degrees(2 * math.atan(self.width / 2 / self.fx))

    @staticmethod
    def from_view(width: int, height: int, horizontal_view_deg: float) -> Pinhole:
        focal = width / 2 / math.tan(math.radians(horizontal_view_deg) / 2)
        return Pinhole(width, height, focal, focal, (width - 1) / 2, (height - 1) / 2)
