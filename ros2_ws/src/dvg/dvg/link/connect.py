"""Opens a link: finds the vehicle, and learns whether it is simulated."""

import contextlib
import socket
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import mavsdk

from dvg.flight.feed_forward import FeedForward
from dvg.link.port import MavsdkPort
from dvg.link.px4 import Px4Link
from dvg.link.stepped_port import SteppedPort
from dvg.link.wire import COMPANION
from dvg.settings import STAND_IN, Settings
from dvg_geometry.errors import DvgError
from dvg_geometry.vehicle import Vehicle

HEARTBEAT_WAIT_S = 15.0
ROLL_CALL_S = 1.3  # every autopilot sends a heartbeat each second
PROOF_WAIT_S = 2.5
PARAMETER_WAIT_S = 15.0
# The scene's start is placed where the vehicle hovers. This much height keeps PX4's own ground below the scene's.
TAKEOFF_HEIGHT_M = 8.0
SIMULATOR_PARAMETERS = {"COM_OF_LOSS_T": 0.5, "COM_OBL_RC_ACT": 5, "MIS_TAKEOFF_ALT": TAKEOFF_HEIGHT_M}
OVERRIDE_PARAMETERS = {"COM_RC_OVERRIDE": 3, "MAN_OVERRIDE_SPD": 1.0}  # PX4 has one or the other


@contextlib.contextmanager
def open_link(
    settings: Settings, vehicle: Vehicle, cancelled: Callable[[], bool] = lambda: False, lockstep: bool = False
) -> Iterator[Px4Link]:
    """Only a proven simulator has its parameters written, and only for `takeoff`."""
    now_s: Callable[[], float] = time.monotonic
    pause: Callable[[], None] = partial(time.sleep, 0.02)

    def wait(condition: Callable[[], Any], timeout_s: float) -> Any:
        deadline_s = now_s() + timeout_s
        while not (result := condition()) and now_s() < deadline_s:
            if cancelled():
                sys.exit(0)
            pause()
        return result

    def read_parameters() -> None:
        asked_s = now_s()

        def is_read() -> bool:
            if not (fresh := link.poll(now_s()).parameters_s >= asked_s):
                port.read_parameters()
            return fresh

        wait(is_read, PARAMETER_WAIT_S)

    with contextlib.ExitStack() as resources:
        mavsdk.log_subscribe(lambda *_: True)  # its notes on every step would bury dvg's own
        resources.callback(mavsdk.log_unsubscribe)
        if settings.connection == STAND_IN:
            url, system_id = _start_stand_in(resources, vehicle, TAKEOFF_HEIGHT_M * (not settings.takeoff), lockstep), 1
        else:
            url, system_id = settings.connection, settings.system_id or 0
        port = (SteppedPort if lockstep else MavsdkPort)(_find(resources, url, system_id, wait))
        resources.callback(port.close)
        now_s, pause = port.now_s, port.pause
        link = Px4Link(port, vehicle, settings.shadow)
        link.request_streams(now_s())
        link.simulated = wait(lambda: link.poll(now_s()) and link.telemetry.proves_simulation(now_s()), PROOF_WAIT_S)
        if not link.telemetry.is_px4:
            raise DvgError(f"the autopilot on {url} is not PX4, and dvg flies no other")
        read_parameters()
        if link.simulated and settings.takeoff:
            override = {name: value for name, value in OVERRIDE_PARAMETERS.items() if name in port.parameters[1]}
            for name, value in (SIMULATOR_PARAMETERS | override).items():
                port.write(name, value)
            read_parameters()
        if link.simulated and (drag := port.read("SIH_KDV", float)) and (mass_kg := port.read("SIH_MASS", float)):
            link.feed_forward = FeedForward(drag / mass_kg)  # only PX4's SIH simulator reports its drag
        yield link


def free_port() -> int:
    """A UDP port on loopback that nothing is using now."""
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def _find(resources: contextlib.ExitStack, url: str, system_id: int, wait: Callable[..., Any]) -> Any:
    """The autopilot with this id; with none given, the only one there is.

    dvg takes its vehicle's system id, for a ground station shows only the texts that come from its vehicle.
    """
    configuration = mavsdk.Configuration.create_with_component_type(mavsdk.ComponentType.COMPANION_COMPUTER)
    configuration.system_id, configuration.component_id = system_id or 1, COMPANION
    connection = resources.enter_context(mavsdk.Mavsdk(configuration))
    if result := mavsdk.ConnectionResult(connection.add_any_connection(url)).value:
        cause = mavsdk.ConnectionResult(result).name.lower().replace("_", " ")
        raise DvgError(f"cannot open {url} ({cause}); check the address, and that no other program is using it")

    def autopilots() -> dict[int, Any]:
        return {system.get_system_id(): system for system in connection.get_systems() if system.has_autopilot()}

    if not wait(lambda: system_id in autopilots() if system_id else autopilots(), HEARTBEAT_WAIT_S):
        others = f", only {_listed(autopilots())}" if autopilots() else ""
        raise DvgError(
            f"no autopilot{f' with system id {system_id}' if system_id else ''} answered on {url} "
            f"in {HEARTBEAT_WAIT_S:g} s{others}; start PX4, or check the address"
        )
    if system_id:
        return autopilots()[system_id]
    if wait(lambda: len(autopilots()) > 1, ROLL_CALL_S):
        raise DvgError(f"several vehicles answer on {url} ({_listed(autopilots())}); choose one with --system-id")
    ((system_id, system),) = autopilots().items()
    if system_id == 1:
        return system
    connection.destroy()
    return _find(resources, url, system_id, wait)


def _listed(autopilots: dict[int, Any]) -> str:
    return f"system id{'s' * (len(autopilots) > 1)} {', '.join(map(str, sorted(autopilots)))}"


def _start_stand_in(resources: contextlib.ExitStack, vehicle: Vehicle, height_m: float, lockstep: bool) -> str:
    """On a free port, so that a default run never meets another autopilot. It ends when this process does."""
    port = free_port()
    command = [sys.executable, "-m", "dvg_sim.standin", str(port), str(vehicle.drag_per_s), str(height_m)]
    command += ["lockstep"] * lockstep
    resources.enter_context(subprocess.Popen(command, stdin=subprocess.PIPE, start_new_session=True))
    return f"udpin://127.0.0.1:{port}"
