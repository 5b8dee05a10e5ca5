"""What a shot file says: where the shot goes, or what it keeps in the picture."""

import math
from typing import Annotated

import numpy as np
from pydantic import Field, model_validator

from dvg_geometry.arrays import Array
from dvg_geometry.frames import camera_angles, camera_rotation, yaw_rotation
from dvg_geometry.pose import Pose
from dvg_geometry.strict import Strict
from dvg_geometry.vehicle import AIM_PITCH_RAD
from dvg_model.runtime.description import Style

MAX_KEYFRAMES = 100
MIN_SUBJECT_M = 5.0

Metres = Annotated[float, Field(ge=-5000, le=5000)]
Point = tuple[Metres, Metres, Metres]


def placed(offset_m: Point, camera: Pose) -> Array:
    """Ahead of the camera on the level, to its left, and up."""
    return camera.position + yaw_rotation(camera_angles(camera.rotation)[0]).apply(offset_m)


class Keyframe(Strict):
    offset_m: Point | None = None
    odom_m: Point | None = None
    yaw_deg: float | None = Field(None, ge=-720, le=720)
    pitch_deg: float | None = Field(None, ge=math.degrees(AIM_PITCH_RAD[0]), le=round(math.degrees(AIM_PITCH_RAD[1])))

    @staticmethod
    def at(camera: Pose) -> "Keyframe":
        yaw_rad, pitch_rad, _ = camera_angles(camera.rotation)
        yaw_deg, pitch_deg = np.degrees([yaw_rad, np.clip(pitch_rad, *AIM_PITCH_RAD)]).round(1).tolist()
        return Keyframe(odom_m=camera.position.round(2).tolist(), yaw_deg=yaw_deg, pitch_deg=pitch_deg)

    def pose(self, start: Pose, before: Pose) -> Pose:
        """An angle that is not given stays as it was."""
        yaw_rad, pitch_rad, _ = camera_angles(before.rotation)
        if self.yaw_deg is not None:
            yaw_rad = math.radians(self.yaw_deg) + (camera_angles(start.rotation)[0] if self.offset_m else 0)
        pitch_rad = pitch_rad if self.pitch_deg is None else math.radians(self.pitch_deg)
        position = placed(self.offset_m, start) if self.offset_m else np.array(self.odom_m)
        return Pose(position, camera_rotation(yaw_rad, pitch_rad))

    @model_validator(mode="after")
    def _has_one_place(self) -> "Keyframe":
        if (self.offset_m is None) == (self.odom_m is None):
            raise ValueError("needs either offset_m or odom_m")
        return self


class Subject(Strict):
    offset_m: Point | None = None
    odom_m: Point | None = None
    gps: tuple[Annotated[float, Field(ge=-90, le=90)], Annotated[float, Field(ge=-180, le=180)], Metres] | None = None
    pixel: tuple[Annotated[float, Field(ge=0, le=8192)], Annotated[float, Field(ge=0, le=8192)]] | None = None
    depth_m: float | None = Field(None, gt=0, le=1000)
    moving: bool = False
    distance_m: float | None = Field(None, ge=MIN_SUBJECT_M, le=500)
    orbit: float = Field(0, ge=-1, le=1)

    @model_validator(mode="after")
    def _has_one_place(self) -> "Subject":
        if sum(map(bool, (self.offset_m, self.odom_m, self.gps, self.pixel, self.moving))) != 1:
            raise ValueError("needs just one of offset_m, odom_m, gps, pixel and `moving: true`")
        if (self.pixel is None) != (self.depth_m is None):
            raise ValueError("pixel and depth_m go together")
        return self


class Script(Strict):
    style: Style | None = None
    pace_mps: float | None = Field(None, ge=0.2, le=100)
    duration_s: float | None = Field(None, ge=1, le=600)
    scale: float = Field(1, ge=0.25, le=3)
    keyframes: tuple[Keyframe, ...] = Field((), max_length=MAX_KEYFRAMES)
    subject: Subject | None = None

    @model_validator(mode="after")
    def _has_one_aim(self) -> "Script":
        if self.keyframes and self.subject:
            raise ValueError("keyframes and a subject would both aim the camera; give one or the other")
        return self
