"""A vehicle that may fly on a real link, with sensors small enough to cost nothing, and an envelope for it."""

import yaml

from dvg.config import FOLDER
from dvg_geometry.vehicle import Vehicle
from rig.ground import START_CHANNEL

DESCRIPTION = yaml.safe_load((FOLDER / "stereo-20m.yaml").read_text()) | {
    "measured": True,
    "start_channel": START_CHANNEL,
    "thinnest_obstacle_m": 1.0,
    "camera": {"width": 128, "height": 72, "view_deg": 90, "fps": 20},
    "sensors": [{"width": 64, "height": 48, "view_deg": 100, "range_m": 12, "sky": "clear"}],
}
BOUNDS = {"radius_m": 2000, "floor_m": 4, "ceiling_m": 60, "speed_mps": 6, "duration_s": 100}


def airframe(**changes):
    return Vehicle.model_validate(DESCRIPTION | changes)


def write_small(folder):
    """For a simulated flight that need not be worth watching."""
    (folder / "small.yaml").write_text(yaml.safe_dump(DESCRIPTION | {"measured": False}))
    return folder / "small.yaml"


def write_files(folder):
    """The options that name them."""
    (folder / "vehicle.yaml").write_text(yaml.safe_dump(DESCRIPTION))
    (folder / "envelope.yaml").write_text(yaml.safe_dump(BOUNDS))
    return "--vehicle", folder / "vehicle.yaml", "--envelope", folder / "envelope.yaml"
