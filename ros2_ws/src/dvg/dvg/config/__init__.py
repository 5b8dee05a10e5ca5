"""The vehicles and shots that ship with dvg, and a flight's vehicle, envelope and shot."""

from pathlib import Path

from dvg.flight.script import Script
from dvg.settings import Settings
from dvg_geometry.envelope import Envelope, read_envelope
from dvg_geometry.errors import DvgError
from dvg_geometry.vehicle import Vehicle, read_vehicle
from dvg_geometry.yaml_file import read_yaml

FOLDER = Path(__file__).parent
SHIPPED = ("stereo-6m", "stereo-20m", "lidar-40m")
SIMULATORS = ("x500-depth",)  # other projects' models
EXAMPLES = ("realsense-d455", "oak-d-pro", "ouster-os0")  # real sensors, on no real airframe
SHOTS = ("push-in", "pull-back", "orbit", "crane", "reveal")
_NAMES = SHIPPED + SIMULATORS + EXAMPLES


def load_vehicle(name: str) -> Vehicle:
    """A shipped vehicle by name, or a YAML file by path."""
    path = FOLDER / f"{name}.yaml" if name in _NAMES else Path(name).expanduser()
    if not path.is_file():
        raise DvgError(f"unknown vehicle {name!r}; give a YAML file or one of: {', '.join(_NAMES)}")
    return read_vehicle(path)


def whole_vehicle_name(name: str) -> str:
    return name if name in _NAMES else str(Path(name).expanduser().absolute())


def load_script(name: str) -> Script:
    """A shipped shot by name, or a YAML file by path."""
    path = FOLDER / "shots" / f"{name}.yaml" if name in SHOTS else Path(name).expanduser()
    if not path.is_file():
        raise DvgError(f"unknown shot {name!r}; give a YAML file or one of: {', '.join(SHOTS)}")
    return read_yaml(path, Script, "docs/directing.md")


def load_setup(settings: Settings) -> tuple[Vehicle, Envelope | None]:
    """The vehicle is slowed to its envelope's speed."""
    vehicle = load_vehicle(settings.vehicle)
    if not settings.envelope:
        return vehicle, None
    envelope = read_envelope(Path(settings.envelope).expanduser(), vehicle)
    return envelope.slowed(vehicle), envelope
