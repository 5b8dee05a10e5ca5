"""Opens a link, and refuses it unless the autopilot proves that it is simulated."""

import contextlib
import socket
import subprocess
import sys
import time
from collections.abc import Callable
from typing import Any

import mavsdk
from mavsdk.plugins.param import Param, ParamError

from dvg.flight.feed_forward import FeedForward
from dvg.link.px4 import Px4Link
from dvg.settings import STAND_IN, Settings
from dvg_geometry.errors import DvgError
from dvg_geometry.vehicle import Vehicle

HEARTBEAT_WAIT_S = 15.0
PROOF_WAIT_S = 4.0
# The scene's start is placed where the vehicle hovers. This much height keeps PX4's own ground below the scene's.
TAKEOFF_HEIGHT_M = 8.0
# If setpoints stop, PX4 is to hold its position after half a second.
FAILSAFE_PARAMETERS = {"COM_OF_LOSS_T": 0.5, "COM_OBL_RC_ACT": 5}


def open_link(settings: Settings, vehicle: Vehicle, cancelled: Callable[[], bool]) -> Px4Link:
    with contextlib.ExitStack() as resources:
        url = settings.connection
        if url == STAND_IN:
            url = _start_stand_in(resources, vehicle, 0.0 if settings.takeoff else TAKEOFF_HEIGHT_M)
        mavsdk.log_subscribe(lambda *_: True)  # its notes on every step would bury dvg's own
        resources.callback(mavsdk.log_unsubscribe)
        configuration = mavsdk.Configuration.create_with_component_type(mavsdk.ComponentType.COMPANION_COMPUTER)
        connection = resources.enter_context(mavsdk.Mavsdk(configuration))
        if result := mavsdk.ConnectionResult(connection.add_any_connection(url)).value:
            cause = mavsdk.ConnectionResult(result).name.lower().replace("_", " ")
            raise DvgError(f"cannot open {url} ({cause}); check the address, and that no other program is using it")
        system = _wait(lambda: connection.first_autopilot(0.1), HEARTBEAT_WAIT_S, cancelled)
        if not system:
            raise DvgError(
                f"no autopilot answered on {url} in {HEARTBEAT_WAIT_S:g} s; start PX4 SITL, or check the address"
            )

        link = Px4Link(system, vehicle.drag_per_s)

        def proven() -> bool:
            link.request_streams()
            return _wait(lambda: link.is_simulated, 0.5, cancelled)

        if not _wait(proven, PROOF_WAIT_S, cancelled):
            raise DvgError(
                f"refusing {url}: the autopilot reports no simulator's ground truth, so it counts as a real vehicle, "
                "and this release flies only simulated ones; connect to PX4 SITL or leave out --connection"
            )
        parameters = Param(system)
        if settings.takeoff or settings.connection == STAND_IN:
            _set_parameters(parameters, FAILSAFE_PARAMETERS | {"MIS_TAKEOFF_ALT": TAKEOFF_HEIGHT_M})
        with contextlib.suppress(ParamError):  # only PX4's SIH simulator reports its drag
            drag_per_s = parameters.get_param_float("SIH_KDV") / parameters.get_param_float("SIH_MASS")
            link.feed_forward = FeedForward(drag_per_s)
        if settings.takeoff:
            print(f"Taking off to {TAKEOFF_HEIGHT_M:g} m", flush=True)
        elif settings.connection != STAND_IN:
            print("Waiting for you to bring the vehicle to a hover; with --takeoff, dvg does that itself", flush=True)
        link.resources = resources.pop_all()
        return link


def free_port() -> int:
    """A UDP port on loopback that nothing is using now."""
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def _start_stand_in(resources: contextlib.ExitStack, vehicle: Vehicle, height_m: float) -> str:
    """On a free port, so that a default run never meets another autopilot. It ends when this process does."""
    port = free_port()
    command = [sys.executable, "-m", "dvg_sim.standin", str(port), str(vehicle.drag_per_s), str(height_m)]
    resources.enter_context(subprocess.Popen(command, stdin=subprocess.PIPE, start_new_session=True))
    return f"udpin://127.0.0.1:{port}"


def _set_parameters(parameters: Param, values: dict[str, float]) -> None:
    for name, value in values.items():
        try:
            (parameters.set_param_int if isinstance(value, int) else parameters.set_param_float)(name, value)
        except ParamError as error:
            raise DvgError(f"PX4 did not accept {name}={value} ({error.result.name}); use PX4 1.17") from error


def _wait(condition: Callable[[], Any], timeout_s: float, cancelled: Callable[[], bool]) -> Any:
    deadline_s = time.monotonic() + timeout_s
    while not (result := condition()) and time.monotonic() < deadline_s:
        if cancelled():
            sys.exit(0)
        time.sleep(0.02)
    return result
