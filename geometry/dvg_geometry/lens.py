"""A calibrated lens, from ROS's `CameraInfo` or from its calibration file."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from pydantic import ConfigDict, Field, model_validator

from dvg_geometry.camera import Pinhole
from dvg_geometry.strict import Strict
from dvg_geometry.yaml_file import read_yaml

FISHEYE = "equidistant"
_COEFFICIENTS = {"plumb_bob": (4, 5, 8), "rational_polynomial": (8, 12, 14), FISHEYE: (4,)}


@dataclass(frozen=True)
class Lens:
    raw: Pinhole
    rectified: Pinhole
    model: str
    coefficients: tuple[float, ...]

    @staticmethod
    def of(width: int, height: int, k: Sequence[float], p: Sequence[float], model: str, d: Sequence[float]) -> "Lens":
        """The fields of `CameraInfo`."""
        if any(d) and (len(d) not in _COEFFICIENTS.get(model, ()) or not np.isfinite(d).all()):
            raise ValueError(
                f"the distortion is {model!r} with {len(d)} numbers, "
                "not plumb_bob with 5, rational_polynomial with 8 or equidistant with 4"
            )
        raw = pinhole_of(width, height, k, ())
        return Lens(raw, pinhole_of(width, height, k, p), model, tuple(map(float, d)))


def pinhole_of(width: int, height: int, k: Sequence[float], p: Sequence[float]) -> Pinhole:
    """That of the rectified image, where `p` gives it."""
    matrix = np.reshape(p, (3, 4))[:, :3] if len(p) and p[0] else np.reshape(k, (3, 3))
    fx, _, cx, _, fy, cy = map(float, matrix[:2].ravel())
    if not (np.isfinite(matrix).all() and fx > 0 and fy > 0 and width > 0 and height > 0):
        raise ValueError("a camera is not calibrated")
    return Pinhole(width, height, fx, fy, cx, cy)


class _Matrix(Strict):
    model_config = ConfigDict(extra="ignore")
    data: tuple[float, ...] = Field(max_length=14)


class _File(Strict):
    model_config = ConfigDict(extra="ignore")
    image_width: int
    image_height: int
    camera_matrix: _Matrix
    projection_matrix: _Matrix = _Matrix(data=())
    distortion_model: str = "plumb_bob"
    distortion_coefficients: _Matrix

    @model_validator(mode="after")
    def _is_a_lens(self) -> "_File":
        if len(self.camera_matrix.data) != 9 or len(self.projection_matrix.data) not in (0, 12):
            raise ValueError("camera_matrix needs 9 numbers, and projection_matrix 12")
        self.lens()
        return self

    def lens(self) -> Lens:
        matrices = self.camera_matrix.data, self.projection_matrix.data
        distortion = self.distortion_model, self.distortion_coefficients.data
        return Lens.of(self.image_width, self.image_height, *matrices, *distortion)


def read_lens(path: Path) -> Lens:
    """The YAML that ROS's `camera_calibration` saves."""
    return read_yaml(path, _File, "docs/cameras.md").lens()
