"""What happens before any node starts: check every setting, and fill the caches."""

import importlib.util
import json
import os
import sys
from dataclasses import asdict
from pathlib import Path

import numpy as np

from dvg.briefing import brief_for
from dvg.config import load_setup
from dvg.flight.steering import top_speed_mps
from dvg.graph import in_lockstep
from dvg.link.address import check_address
from dvg.settings import LONGEST_S, NO_POLICY, STAND_IN, Settings, parse_settings
from dvg_geometry.errors import DvgError
from dvg_geometry.files import nearest_existing
from dvg_model.runtime.bundle import backbone_of, find_bundle, read_manifest
from dvg_sim.quadrotor import Quadrotor
from dvg_sim.scenes import baked_path, check_scene


def prepare(settings: Settings) -> None:
    """The quick checks come first."""
    drawn = settings.sensors == "sim"
    extras = {"rclpy": "ros", "cv2": "cpu"} | ({} if settings.policy == NO_POLICY else {"onnxruntime": "cpu"})
    extras |= {"moderngl": "sim"} if drawn else {}
    extras |= {"pymavlink": "sim"} if settings.connection == STAND_IN else {}
    require_extras(extras)
    check_scene(settings.scene)
    if settings.renderer != "live" and not in_lockstep(asdict(settings)):
        raise DvgError(
            "Cycles is too slow for real time; fly the stand-in in lockstep, or use `dvg take render` afterwards"
        )
    if settings.peer and settings.sensors != "remote":
        raise DvgError("a peer is only for remote sensors; add --sensors remote")
    vehicle, envelope = load_setup(settings)
    briefing = None if settings.policy == NO_POLICY else brief_for(settings, vehicle)
    check_address(settings.connection)
    _check_out(Path(settings.out).expanduser())

    pace = f"at up to {top_speed_mps(vehicle):.1f} m/s, as dvg/desired_velocity asks"
    if briefing:
        pace_mps = briefing[0].pace_mps(briefing[1])
        capped = ", the most that the policy, the vehicle and its limits allow" * (pace_mps < (settings.pace or 0))
        pace = f"at {pace_mps:.1f} m/s{capped}"
    if briefing and not settings.replay:
        backbone_of(bundle := find_bundle(settings.policy), read_manifest(bundle))
        pace += f", planning on {_ready_provider(settings)}"
    if settings.connection == STAND_IN:
        Quadrotor(np.zeros(3), 0.0, 0.0)  # compiled now, or its first heartbeat would be overdue
    if drawn:
        baked_path(settings.scene, settings.seed)
    place = f"{settings.scene} {settings.seed}" if drawn else f"on {settings.sensors} sensors"
    duration_s = min(settings.duration, envelope.bounds.duration_s) if envelope else settings.duration
    verb = "Shadowing" if settings.shadow else "Replaying" if settings.replay else "Flying"
    is_open = duration_s == LONGEST_S and (settings.replay or settings.shot)
    print(f"{verb} {place} {'to its end' if is_open else f'for {duration_s:g} s'} {pace}", flush=True)


def _ready_provider(settings: Settings) -> str:
    """TensorRT's engines are built now, before anything connects to the vehicle."""
    from dvg_model import Policy
    from dvg_model.runtime.gpu import engine_for

    if (engine := engine_for(settings.provider, 1)).provider == "tensorrt":
        Policy.load(settings.policy, provider=engine)
    return engine.provider


def require_extras(extras: dict[str, str]) -> None:
    for module, extra in extras.items():
        if not importlib.util.find_spec(module):
            raise DvgError(
                f"{module} is missing; install dvg with its `{extra}` extra, or `demo` for all that it needs"
            )


def _check_out(folder: Path) -> None:
    nearest = nearest_existing(folder)
    if not (nearest.is_dir() and os.access(nearest, os.W_OK)):
        raise DvgError(f"takes cannot be written in {folder}: {nearest} is not a writable folder; choose another --out")


def main() -> None:
    """For the launch file, which passes the settings as JSON."""
    try:
        prepare(parse_settings(json.loads(sys.argv[1])))
    except (DvgError, OSError) as error:
        sys.exit(f"dvg: {error}")
