"""Inclusion and exclusion zones, from the geofence of a QGroundControl plan."""

import json
from pathlib import Path
from typing import Annotated, Literal

from pydantic import BaseModel, Field, FiniteFloat, StrictBool, ValidationError

from dvg_geometry.errors import DvgError
from dvg_geometry.strict import describe_invalid

MAX_FILE_BYTES = 20_000_000
MAX_CORNERS = 500  # the guard measures to every edge, for each point of each path that it tries

Place = tuple[Annotated[float, Field(ge=-90, le=90)], Annotated[float, Field(ge=-180, le=180)]]


class Circle(BaseModel):
    center: Place
    radius: FiniteFloat = Field(gt=0)


class CircleZone(BaseModel):
    inclusion: StrictBool
    circle: Circle


class PolygonZone(BaseModel):
    inclusion: StrictBool
    polygon: list[Place] = Field(min_length=3)


class Zones(BaseModel):
    """As in PX4, the vehicle must be inside every inclusion zone and outside every exclusion zone."""

    version: Literal[2] = 2
    circles: list[CircleZone]
    polygons: list[PolygonZone]


class _Plan(BaseModel):
    fileType: Literal["Plan"]
    geoFence: Zones


def read_zones(path: Path) -> Zones:
    fix = "draw a fence in QGroundControl's Plan view, and save the plan"
    if not path.is_file():
        raise DvgError(f"the plan {path} does not exist; {fix}")
    if path.stat().st_size > MAX_FILE_BYTES:
        raise DvgError(f"{path} is over {MAX_FILE_BYTES} bytes; save a plan with the fence alone")
    try:
        zones = _Plan.model_validate(json.loads(path.read_bytes())).geoFence
    except ValidationError as error:
        raise DvgError(f"{path}: {describe_invalid(error)}; {fix}") from error
    except (ValueError, RecursionError) as error:
        raise DvgError(f"{path} is not JSON ({error}); {fix}") from error
    corners = len(zones.circles) + sum(len(zone.polygon) for zone in zones.polygons)
    if not corners:
        raise DvgError(f"{path} has no zones; {fix}")
    if corners > MAX_CORNERS:
        raise DvgError(f"{path} has {corners} circles and corners; simplify its fence to {MAX_CORNERS} or fewer")
    return zones
