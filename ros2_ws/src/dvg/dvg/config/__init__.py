"""The vehicles that ship with dvg."""

from pathlib import Path

from dvg_geometry.errors import DvgError
from dvg_geometry.vehicle import Vehicle, read_vehicle

FOLDER = Path(__file__).parent


def load_vehicle(name: str) -> Vehicle:
    """A shipped vehicle by name, or a YAML file by path."""
    shipped = {path.stem: path for path in sorted(FOLDER.glob("*.yaml"))}
    path = shipped.get(name, Path(name).expanduser())
    if not path.is_file():
        raise DvgError(f"unknown vehicle {name!r}; give a YAML file or one of: {', '.join(shipped)}")
    return read_vehicle(path)
