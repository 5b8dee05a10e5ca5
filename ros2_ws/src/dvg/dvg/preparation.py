"""What happens before any node starts: check every setting, and fill the caches."""

import importlib.util
import json
import os
import re
import socket
import sys
from pathlib import Path

from dvg.config import load_vehicle
from dvg.flight.shot import choose_pace
from dvg.settings import STAND_IN, Settings, parse_settings
from dvg_geometry.errors import DvgError
from dvg_model.runtime.backbone import backbone_path
from dvg_model.runtime.bundle import find_bundle, read_manifest
from dvg_sim.scenes import baked_path, check_scene

_EXTRAS = {"rclpy": "ros", "onnxruntime": "cpu", "moderngl": "sim", "pymavlink": "sim"}


def prepare(settings: Settings) -> None:
    """The quick checks come first."""
    for module, extra in _EXTRAS.items():
        if not importlib.util.find_spec(module):
            raise DvgError(
                f"{module} is missing; install dvg with its `{extra}` extra, or `demo` for all that it needs"
            )
    check_scene(settings.scene)
    vehicle = load_vehicle(settings.vehicle)
    manifest = read_manifest(find_bundle(settings.policy))
    if settings.connection != STAND_IN:
        _check_connection(settings.connection)
    _check_out(Path(settings.out).expanduser())

    pace_mps = choose_pace(settings.pace, manifest.description.scale(settings.style), vehicle)
    network = manifest.description.network
    backbone_path(network.image_size, network.grid, manifest.precision)
    baked_path(settings.scene, settings.seed)
    capped = ", the most that the policy and the sensor's range allow" if pace_mps < (settings.pace or 0) else ""
    print(
        f"Flying {settings.scene} {settings.seed} for {settings.duration:g} s at {pace_mps:.1f} m/s{capped}", flush=True
    )


def _check_connection(url: str) -> None:
    """MAVSDK would share a UDP port that is in use, and each program would get some of the packets."""
    found = re.fullmatch(r"(udpin|udpout|tcpin|tcpout)://([\w.-]+):(\d{1,5})|serial(_flowcontrol)?://.+", url)
    if not found or int(found[3] or 0) > 65535:
        raise DvgError(f"unknown connection {url!r}; give {STAND_IN} or an address such as udpin://127.0.0.1:14540")
    if found[1] == "udpin":
        with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as probe:
            try:
                probe.bind((found[2], int(found[3])))
            except OSError as error:
                raise DvgError(
                    f"cannot listen on port {found[3]} of {found[2]} ({error.strerror}); "
                    "close the program that is using it, or choose another --connection"
                ) from error


def _check_out(folder: Path) -> None:
    nearest = next(path for path in (folder.absolute(), *folder.absolute().parents) if path.exists())
    if not (nearest.is_dir() and os.access(nearest, os.W_OK)):
        raise DvgError(f"takes cannot be written in {folder}: {nearest} is not a writable folder; choose another --out")


def main() -> None:
    """For the launch file, which passes the settings as JSON."""
    try:
        prepare(parse_settings(json.loads(sys.argv[1])))
    except (DvgError, OSError) as error:
        sys.exit(f"dvg: {error}")
