"""Four pinhole views that together go all the way round a lidar."""

import math

from dvg_geometry.camera import Pinhole
from dvg_geometry.frames import camera_rotation

# Optical frames within the lidar's forward-left-up one.
FACES = [camera_rotation(quarter * math.pi / 2) for quarter in range(4)]


def face_camera(pixel_rad: float, half_width: float, elevation_rad: float) -> Pinhole:
    """`half_width` is a tangent: 1 makes the faces just meet. They see `elevation_rad` up and down in their corners."""
    focal = 1 / pixel_rad
    width = 2 * math.ceil(focal * half_width)
    height = 2 * math.ceil(focal * math.tan(elevation_rad) * math.sqrt(2)) + 2
    return Pinhole(width, height, focal, focal, (width - 1) / 2, (height - 1) / 2)
