"""Where, how fast and for how long dvg may fly, and the YAML file that says so."""

from dataclasses import dataclass
from pathlib import Path

from pydantic import Field

from dvg_geometry.errors import DvgError
from dvg_geometry.strict import Strict
from dvg_geometry.vehicle import Vehicle
from dvg_geometry.yaml_file import read_yaml
from dvg_geometry.zones import Zones, read_zones

PAGE = "docs/envelopes.md"


class Bounds(Strict):
    """Distances are from PX4's home position."""

    radius_m: float = Field(gt=0, le=5000)
    floor_m: float = Field(ge=-1000, le=1000)
    ceiling_m: float = Field(ge=-1000, le=1000)
    speed_mps: float = Field(ge=0.2, le=30)
    duration_s: float = Field(ge=1, le=3600)
    zones: str = Field("", min_length=1)  # it may be left out, but an empty value is more likely a slip


@dataclass(frozen=True)
class Envelope:
    bounds: Bounds
    zones: Zones | None = None

    def slowed(self, vehicle: Vehicle) -> Vehicle:
        speed_mps = min(vehicle.limits.speed_mps, self.bounds.speed_mps)
        return vehicle.model_copy(update={"limits": vehicle.limits.model_copy(update={"speed_mps": speed_mps})})


def read_envelope(path: Path, vehicle: Vehicle) -> Envelope:
    if path.suffix.lower() == ".plan":
        raise DvgError(f"{path} holds only zones; name it under `zones` in an envelope's YAML file, as {PAGE} shows")
    if not path.is_file():
        raise DvgError(f"the envelope {path} does not exist; write a YAML file as {PAGE} shows")
    bounds = read_yaml(path, Bounds, PAGE)
    if min(bounds.radius_m, (bounds.ceiling_m - bounds.floor_m) / 2) <= vehicle.margin_m:
        raise DvgError(
            f"{path} leaves no room for the vehicle; make radius_m over {vehicle.margin_m:g}, "
            f"and ceiling_m over {2 * vehicle.margin_m:g} above floor_m"
        )
    return Envelope(bounds, read_zones(path.parent / Path(bounds.zones).expanduser()) if bounds.zones else None)
