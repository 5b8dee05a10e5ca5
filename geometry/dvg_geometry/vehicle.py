"""A vehicle's description, and the YAML file that holds it."""

import math
import os
from pathlib import Path
from typing import Annotated, Literal

import numpy as np
from pydantic import Field, model_validator

from dvg_geometry.errors import DvgError
from dvg_geometry.lens import read_lens
from dvg_geometry.sensors import Camera, CloudSensor, DepthSensor, ScanSensor, Sensor
from dvg_geometry.strict import Strict
from dvg_geometry.yaml_file import read_yaml

AIM_PITCH_RAD = (math.radians(-85), math.radians(30))

_VIEW_STEP_DEG = 0.25


class Limits(Strict):
    speed_mps: float = Field(gt=0, le=30)
    climb_mps: float = Field(gt=0, le=10)
    descent_mps: float = Field(gt=0, le=10)
    braking_mps2: float = Field(ge=0.5, le=10)
    jerk_mps3: float = Field(ge=1, le=30)
    yaw_rate_dps: float = Field(gt=0, le=360)


Channel = Annotated[int | None, Field(ge=5, le=18)]  # the first four are the sticks


class Channels(Strict):
    pace: Channel = None
    pause: Channel = None
    style: Channel = None
    seed: Channel = None
    nudge_left: Channel = None
    nudge_up: Channel = None
    nudge_turn: Channel = None
    mark: Channel = None


class Vehicle(Strict):
    measured: bool = False
    radius_m: float = Field(gt=0, le=1.5)
    tracking_margin_m: float = Field(gt=0, le=2)
    drift_mps: float = Field(0.2, ge=0, le=1)
    start_bubble_m: float = Field(gt=0, le=8)
    thinnest_obstacle_m: float = Field(gt=0, le=2)
    delay_s: float = Field(ge=0, le=2)
    drag_per_s: float = Field(ge=0, le=2)
    limits: Limits
    gimbal: Literal["none", "pitch", "three-axis"]
    start_channel: Channel = None
    channels: Channels = Channels()
    camera: Camera
    sensors: tuple[Sensor, ...] = Field(max_length=8)

    @property
    def margin_m(self) -> float:
        """How much space round the commanded path must be known to be free."""
        return self.radius_m + self.tracking_margin_m

    @property
    def volume_sensors(self) -> list[DepthSensor | CloudSensor]:
        """Those that can show space to be free."""
        return [sensor for sensor in self.sensors if not isinstance(sensor, ScanSensor)]

    def view_ahead_rad(self) -> tuple[float, float]:
        """How far below and above the nose the sensors see, without a gap."""
        mounts = [(sensor, sensor.mount.pose(optical=False).rotation.as_matrix()) for sensor in self.volume_sensors]

        def reach_rad(sign: int) -> float:
            for angle in np.radians(np.arange(0, 90, _VIEW_STEP_DEG)):
                direction = np.array([math.cos(angle), 0, sign * math.sin(angle)])
                if not any(sensor.sees(direction @ axes) for sensor, axes in mounts):
                    return float(angle)
            return math.pi / 2

        return reach_rad(-1), reach_rad(1)

    @model_validator(mode="after")
    def _has_channels_apart(self) -> "Vehicle":
        used = [channel for channel in (self.start_channel, *dict(self.channels).values()) if channel]
        if len(set(used)) < len(used):
            raise ValueError("start_channel and each of channels needs a channel of its own")
        return self

    @model_validator(mode="after")
    def _has_usable_sensors(self) -> "Vehicle":
        if len({sensor.topic for sensor in self.sensors}) < len(self.sensors):
            raise ValueError("each sensor needs a topic of its own")
        if self.measured and any(sensor.sky is None for sensor in self.volume_sensors):
            raise ValueError(
                "each depth or cloud sensor of a measured vehicle must set `sky` to clear, extend or unknown"
            )
        if not (half_view_rad := min(self.view_ahead_rad())):
            raise ValueError("a depth or cloud sensor must see straight ahead")
        if self.start_bubble_m < (blind_m := self.margin_m / math.sin(half_view_rad)):
            raise ValueError(
                f"start_bubble_m must be over {blind_m:.2f}, to cover what the sensors cannot see from rest"
            )
        return self


def read_vehicle(path: Path) -> Vehicle:
    """A calibration file is named from the vehicle file's folder."""
    vehicle = read_yaml(path, Vehicle, "docs/vehicles.md")
    if vehicle.camera.calibration is None:
        return vehicle
    calibration = (path.parent / os.path.expanduser(vehicle.camera.calibration)).absolute()
    if not calibration.is_file():
        raise DvgError(f"{path}: camera.calibration: {calibration} is not a file; name it from {path.name}'s folder")
    read_lens(calibration)
    return vehicle.model_copy(update={"camera": vehicle.camera.model_copy(update={"calibration": str(calibration)})})
