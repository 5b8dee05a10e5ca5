"""The cameras and range sensors of a vehicle file."""

import math
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Discriminator, Field, Tag, model_validator
from scipy.spatial.transform import Rotation

from dvg_geometry.camera import Pinhole
from dvg_geometry.frames import camera_rotation
from dvg_geometry.pose import Pose
from dvg_geometry.strict import Strict

Offset = Annotated[float, Field(ge=-2, le=2)]
Topic = Annotated[str, Field(pattern=r"^/?[A-Za-z_]\w*(/[A-Za-z_]\w*)*$")]
# Where a sensor has no return. `clear`: +Inf, or a gap in a cloud, is clear to its range. `extend`: so is +Inf, and the
# invalid top of each column is as far away as the first thing below it. `unknown`: only a return frees space.
Sky = Literal["clear", "extend", "unknown"]


class Mount(Strict):
    forward_m: Offset = 0
    left_m: Offset = 0
    up_m: Offset = 0
    yaw_left_deg: float = Field(0, ge=-180, le=180)
    pitch_up_deg: float = Field(0, ge=-90, le=90)
    roll_right_deg: float = Field(0, ge=-180, le=180)

    def pose(self, optical: bool = True) -> Pose:
        """The sensor's frame within the body: optical, or else forward-left-up."""
        yaw, pitch, roll = map(math.radians, (self.yaw_left_deg, self.pitch_up_deg, self.roll_right_deg))
        rotation = camera_rotation(yaw, pitch, roll) if optical else Rotation.from_euler("ZYX", [yaw, -pitch, roll])
        return Pose(np.array([self.forward_m, self.left_m, self.up_m], dtype=float), rotation)


class Optics(Strict):
    width: int = Field(ge=16, le=4096, multiple_of=2)
    height: int = Field(ge=16, le=4096, multiple_of=2)
    view_deg: float = Field(ge=20, le=150)

    def pinhole(self) -> Pinhole:
        return Pinhole.from_view(self.width, self.height, self.view_deg)


class Camera(Optics):
    fps: int = Field(ge=15, le=60)
    mount: Mount = Mount()  # its angles count only where there is no gimbal
    compressed: bool = False
    calibration: str | None = Field(None, min_length=1)  # a ROS calibration file, in place of `camera_info`


class _Ranging(Strict):
    topic: Topic
    range_m: float = Field(ge=2, le=200)
    mount: Mount = Mount()

    @property
    def data_topic(self) -> str:
        return self.topic


class DepthSensor(_Ranging, Optics):
    kind: Literal["depth"] = "depth"
    topic: Topic = "depth"
    sky: Sky | None = None

    @property
    def data_topic(self) -> str:
        return f"{self.topic}/image_raw"

    def sees(self, direction: Any) -> bool:
        """Whether a direction in the sensor's forward-left-up frame is in view."""
        (forward, left, up), lens = direction, self.pinhole()
        return bool(abs(left) * lens.fx <= forward * self.width / 2 and abs(up) * lens.fy <= forward * self.height / 2)


class CloudSensor(_Ranging):
    kind: Literal["cloud"]
    topic: Topic = "points"
    sky: Sky | None = None
    view_deg: float = Field(ge=20, le=360)
    lowest_deg: float = Field(ge=-90, le=90)
    highest_deg: float = Field(ge=-90, le=90)
    spacing_deg: float = Field(ge=0.05, le=5)  # the widest gap between neighbouring beams, in one message

    def sees(self, direction: Any) -> Any:
        forward, left, up = direction
        elevation_deg = np.degrees(np.arctan2(up, np.hypot(forward, left)))
        across = np.degrees(np.abs(np.arctan2(left, forward))) <= self.view_deg / 2
        return across & (self.lowest_deg <= elevation_deg) & (elevation_deg <= self.highest_deg)

    @model_validator(mode="after")
    def _has_a_view(self) -> "CloudSensor":
        if self.lowest_deg >= self.highest_deg:
            raise ValueError("highest_deg must be above lowest_deg")
        return self


class ScanSensor(_Ranging):
    """It shows obstacles, but a plane has no volume, so it frees no space."""

    kind: Literal["scan"]
    topic: Topic = "scan"


def _kind(sensor: Any) -> Any:
    return sensor.get("kind", "depth") if isinstance(sensor, dict) else getattr(sensor, "kind", None)


AnySensor = DepthSensor | CloudSensor | ScanSensor
Sensor = Annotated[
    Annotated[DepthSensor, Tag("depth")] | Annotated[CloudSensor, Tag("cloud")] | Annotated[ScanSensor, Tag("scan")],
    Discriminator(
        _kind, custom_error_type="kind", custom_error_message="needs keys, with a kind of depth, cloud or scan"
    ),
]
