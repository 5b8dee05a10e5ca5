"""Runs the preflight checks on their own, without flying."""

import time
from collections.abc import Generator, Iterator

from dvg.admission import admission_check
from dvg.config import load_setup
from dvg.flight.preflight import Check, control_checks, telemetry_checks
from dvg.flight.sight import describe_sky
from dvg.flight.steering import top_speed_mps
from dvg.link.address import check_address
from dvg.link.connect import open_link
from dvg.settings import NO_POLICY, Settings
from dvg_geometry.envelope import Envelope
from dvg_geometry.errors import DvgError
from dvg_geometry.vehicle import Vehicle

LISTEN_S = 1.2


def examine(settings: Settings) -> Iterator[Check]:
    """A part that cannot be examined is one failed check, and the others still run."""
    vehicle, envelope = load_setup(settings)
    yield Check("vehicle", f"{settings.vehicle} may fly at up to {top_speed_mps(vehicle):.1f} m/s")
    yield Check("sky", "; ".join(describe_sky(vehicle, sensor) for sensor in vehicle.volume_sensors))
    try:
        simulated = yield from _link_checks(settings, vehicle, envelope)
    except DvgError as error:
        simulated = False
        yield _failed("link", error)
    if settings.sensors == "real":
        from dvg.nodes.listener import listen

        yield from listen(settings, simulated)
    else:
        yield Check(
            "sensors", f"simulated: {'the bridge' if settings.sensors == 'sim' else 'dvg sim'} draws them in flight"
        )
    try:
        yield from _model_checks(settings)
    except DvgError as error:
        yield _failed("model", error)


def _link_checks(settings: Settings, vehicle: Vehicle, envelope: Envelope | None) -> Generator[Check, None, bool]:
    check_address(settings.connection)
    with open_link(settings, vehicle) as link:
        until_s = time.monotonic() + LISTEN_S
        while (now_s := time.monotonic()) < until_s:
            status = link.poll(now_s)
            time.sleep(0.02)
    yield admission_check(settings, vehicle, link.simulated)
    if not settings.shadow:
        yield from control_checks(status, top_speed_mps(vehicle))
    yield from telemetry_checks(status, vehicle.gimbal)
    yield Check("camera", "none answers MAVLink" if link.camera.component is None else "records with each shot")
    if envelope and status.home:
        yield Check("envelope", f"round home, at {status.home.latitude_deg:.6f}, {status.home.longitude_deg:.6f}")
    elif envelope:
        yield Check("envelope", "PX4 has no home position", "wait for GPS", vital=not settings.shadow)
    return link.simulated


def _model_checks(settings: Settings) -> Iterator[Check]:
    if settings.policy == NO_POLICY:
        return
    from dvg_model import Policy

    policy = Policy.load(settings.policy, provider=settings.provider)
    yield Check("provider", policy.provider)
    yield Check("model", f"{settings.policy} gives its reference output")


def _failed(name: str, error: DvgError) -> Check:
    finding, _, fix = str(error).partition("; ")
    return Check(name, finding, fix)
