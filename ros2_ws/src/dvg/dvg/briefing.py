"""What the planner is to fly, from a flight's settings."""

from pathlib import Path

from dvg.config import load_script
from dvg.flight.direction import Direction
from dvg.flight.director import Brief
from dvg.flight.script import Script
from dvg.settings import Settings
from dvg.takes.reader import Take
from dvg_geometry.errors import DvgError
from dvg_geometry.vehicle import Vehicle
from dvg_model.runtime.bundle import find_bundle, read_manifest


def brief_for(settings: Settings, vehicle: Vehicle, script: Script | None = None) -> tuple[Brief, Direction]:
    """`script` stands in for the shot file."""
    script = script or (load_script(settings.shot) if settings.shot else Script())
    if settings.replay:
        recording = Take(Path(settings.replay).expanduser()).recording()
        brief = Brief(vehicle, {}, recording=recording.reversed() if settings.reverse else recording)
    else:
        description = read_manifest(find_bundle(settings.policy)).description
        brief = Brief(vehicle, description.styles, bool(description.network.guide), script)
    direction = Direction(pace=settings.pace, style=settings.style, seed=settings.seed, subject=script.subject)
    if objection := brief.objection(direction):
        raise DvgError(objection)
    return brief, direction
