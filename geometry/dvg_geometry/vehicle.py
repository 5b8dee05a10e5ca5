"""A vehicle's description, and the YAML file that holds it."""

import math
from pathlib import Path
from typing import Annotated, Literal

import numpy as np
from pydantic import Field, model_validator

from dvg_geometry.camera import Pinhole
from dvg_geometry.frames import camera_rotation
from dvg_geometry.pose import Pose
from dvg_geometry.strict import Strict
from dvg_geometry.yaml_file import read_yaml

Offset = Annotated[float, Field(ge=-2, le=2)]


class Limits(Strict):
    speed_mps: float = Field(gt=0, le=30)
    climb_mps: float = Field(gt=0, le=10)
    descent_mps: float = Field(gt=0, le=10)
    braking_mps2: float = Field(ge=0.5, le=10)
    jerk_mps3: float = Field(ge=1, le=30)
    yaw_rate_dps: float = Field(gt=0, le=360)


class Optics(Strict):
    width: int = Field(ge=16, le=4096, multiple_of=2)
    height: int = Field(ge=16, le=4096, multiple_of=2)
    view_deg: float = Field(ge=20, le=150)

    def pinhole(self) -> Pinhole:
        return Pinhole.from_view(self.width, self.height, self.view_deg)


class Mount(Strict):
    forward_m: Offset = 0
    left_m: Offset = 0
    up_m: Offset = 0
    pitch_up_deg: float = Field(0, ge=-45, le=45)

    def pose(self) -> Pose:
        """The sensor's optical frame within the body."""
        offset = np.array([self.forward_m, self.left_m, self.up_m], dtype=float)
        return Pose(offset, camera_rotation(0, math.radians(self.pitch_up_deg)))


class Camera(Optics):
    fps: int = Field(ge=15, le=60)
    mount: Mount = Mount()  # its pitch counts only where there is no gimbal


class DepthSensor(Optics):
    topic: str = Field("depth", pattern=r"^/?[A-Za-z_]\w*(/[A-Za-z_]\w*)*$")
    range_m: float = Field(ge=2, le=200)
    sky: Literal["clear", "unknown"] | None = None  # what a depth of +Inf means; clear unless said otherwise
    mount: Mount = Mount()


class Vehicle(Strict):
    measured: bool = False
    radius_m: float = Field(gt=0, le=1.5)
    tracking_margin_m: float = Field(gt=0, le=2)
    start_bubble_m: float = Field(gt=0, le=8)
    thinnest_obstacle_m: float = Field(gt=0, le=2)
    delay_s: float = Field(ge=0, le=2)
    drag_per_s: float = Field(ge=0, le=2)
    limits: Limits
    gimbal: Literal["none", "pitch", "three-axis"]
    start_channel: int | None = Field(None, ge=5, le=18)
    camera: Camera
    sensors: tuple[DepthSensor]

    @property
    def margin_m(self) -> float:
        """How much space round the commanded path must be known to be free."""
        return self.radius_m + self.tracking_margin_m

    @model_validator(mode="after")
    def _has_chosen_its_sky(self) -> "Vehicle":
        if self.measured and any(sensor.sky is None for sensor in self.sensors):
            raise ValueError("each sensor of a measured vehicle must set `sky` to clear or unknown")
        return self

    @model_validator(mode="after")
    def _can_leave_the_start(self) -> "Vehicle":
        sensor = self.sensors[0]
        half_view_rad = math.atan(sensor.height / 2 / sensor.pinhole().fy) - math.radians(
            abs(sensor.mount.pitch_up_deg)
        )
        if half_view_rad <= 0:
            raise ValueError("the depth sensor is tilted so far that it cannot see straight ahead")
        blind_m = self.margin_m / math.sin(half_view_rad)
        if self.start_bubble_m < blind_m:
            raise ValueError(
                f"start_bubble_m must be over {blind_m:.2f}, to cover what the sensor cannot see from rest"
            )
        return self


def read_vehicle(path: Path) -> Vehicle:
    return read_yaml(path, Vehicle, "docs/vehicles.md")
