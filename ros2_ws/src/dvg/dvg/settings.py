"""The settings of a flight: options of `dvg fly`, arguments of the launch file and parameters of the nodes.

ROS launch imports this under the system's Python, which has none of dvg's dependencies.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from typing import Any, Literal

from dvg_geometry.errors import DvgError

STAND_IN = "stand-in"


def _setting(default: object, description: str, **bounds: float) -> Any:
    return field(default=default, metadata={"description": description, **bounds})


@dataclass(frozen=True)
class Settings:
    connection: str = _setting(STAND_IN, "MAVSDK address of a simulated PX4, such as udpin://127.0.0.1:14540.")
    sensors: Literal["sim"] = _setting("sim", "Where images come from: sim.")
    takeoff: bool = _setting(False, "Set PX4's parameters, take off and start the shot.")
    vehicle: str = _setting("stereo-20m", "stereo-20m, stereo-6m, or a YAML file.")
    scene: str = _setting("valley", "valley or town.")
    policy: str = _setting("starter", "starter, or a bundle's folder.")
    style: Literal["fpv", "steady"] = _setting("fpv", "fpv or steady.")
    pace: float | None = _setting(None, "Speed in m/s; by default up to 4.5, as the vehicle allows.", ge=0.2, le=100)
    seed: int = _setting(0, "Of the scene and of the policy's noise.", ge=0, lt=2**31)
    duration: float = _setting(10.0, "Of the shot, in seconds.", ge=1, le=600)
    out: str = _setting("takes", "The folder in which each take gets a folder of its own.")


FIELDS = {setting.name: setting for setting in fields(Settings)}


def parse_settings(values: Mapping[str, object]) -> Settings:
    """An absent or empty value takes its default."""
    from pydantic import TypeAdapter, ValidationError

    from dvg_geometry.strict import describe_invalid

    given = {name: value for name, value in values.items() if value not in (None, "")}
    try:
        return TypeAdapter(Settings).validate_python(given)
    except ValidationError as error:
        raise DvgError(f"{describe_invalid(error)}; see `dvg fly --help`") from error
