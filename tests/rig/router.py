"""A vehicle behind a router, as on a companion computer: the stand-in, or PX4 SITL."""

import contextlib
import os
import select
import socket
import subprocess
import tempfile
import threading
import time
import tty
from pathlib import Path

import pytest

from dvg.link.connect import free_port
from dvg_geometry.px4 import Mode
from dvg_sim.standin.commander import SET_UP_FOR_DVG, Commander
from dvg_sim.standin.server import StandIn
from dvg_sim.standin.udp import serve
from rig.ground import Ground
from rig.tap import Tap
from support import wait_for

PX4_API_PORT = 14540
# A light airframe with a transmitter and a servo gimbal.
PX4_PARAMETERS = {
    "SIH_KDV": 0.2,
    "MNT_MODE_IN": 4,
    "MNT_MODE_OUT": 0,
    "COM_RC_IN_MODE": 0,
    "RC_CHAN_CNT": 8,
    "RC_MAP_ROLL": 1,
    "RC_MAP_PITCH": 2,
    "RC_MAP_THROTTLE": 3,
    "RC_MAP_YAW": 4,
}


@contextlib.contextmanager
def running(work):
    stop = threading.Event()
    thread = threading.Thread(target=work, args=(lambda: not stop.is_set(),))
    thread.start()
    try:
        yield
    finally:
        stop.set()
        thread.join()


class Router:
    """Passes MAVLink through a tap to dvg at `url`, and lets the pilot in on the vehicle's side."""

    def __init__(self, resources, transport, vehicle_port, system_id=1):
        self.tap, self.ground, self.px4 = Tap(), Ground(system_id), None
        self._resources = resources
        self._vehicle, self._vehicle_at = self._socket(socket.SOCK_DGRAM, vehicle_port), None
        self._dvg = self._dvg_at = self._server = None
        self._transport = transport
        self.url = getattr(self, f"_open_{transport}")()

    def run(self, going):
        transmitted_s = 0
        while going():
            ends = [end for end in (self._vehicle, self._dvg, self._server) if end]
            with contextlib.suppress(ConnectionError, BlockingIOError):
                for end in select.select(ends, [], [], 0.01)[0]:
                    self._pass_on(end)
                if time.monotonic() - transmitted_s > 0.02 and self._vehicle_at:
                    transmitted_s = time.monotonic()
                    self._to_vehicle(self.ground.transmit())
                    if self._transport == "tcpin" and not self._dvg:
                        self._dvg = self._resources.enter_context(socket.create_connection(self._dvg_at))

    def _pass_on(self, end):
        if end is self._server:
            self._dvg = self._resources.enter_context(end.accept()[0])
        elif end is self._vehicle:
            data, self._vehicle_at = end.recvfrom(65536)
            self._to_dvg(b"".join(packet for _, packet in self.tap.down(time.monotonic(), data)))
        elif self._transport.startswith("udp"):
            data, self._dvg_at = end.recvfrom(65536)
            self._to_vehicle(self.tap.up(time.monotonic(), data))
        elif data := os.read(end.fileno(), 65536):
            self._to_vehicle(self.tap.up(time.monotonic(), data))
        else:
            self._dvg = None

    def _to_vehicle(self, packets):
        for packet in packets if self._vehicle_at else ():
            self._vehicle.sendto(packet, self._vehicle_at)

    def _to_dvg(self, data):
        if data and self._transport.startswith("udp") and self._dvg_at:
            self._dvg.sendto(data, self._dvg_at)
        elif data and self._dvg and not self._transport.startswith("udp"):
            os.write(self._dvg.fileno(), data)

    def _socket(self, kind, port=0):
        end = self._resources.enter_context(socket.socket(socket.AF_INET, kind))
        end.bind(("127.0.0.1", port))
        return end

    def _open_udpin(self):
        self._dvg, self._dvg_at = self._socket(socket.SOCK_DGRAM), ("127.0.0.1", free_port())
        return f"udpin://127.0.0.1:{self._dvg_at[1]}"

    def _open_udpout(self):
        self._dvg = self._socket(socket.SOCK_DGRAM)
        return f"udpout://127.0.0.1:{self._dvg.getsockname()[1]}"

    def _open_tcpin(self):
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self._dvg_at = probe.getsockname()
        return f"tcpin://127.0.0.1:{self._dvg_at[1]}"

    def _open_tcpout(self):
        self._server = self._socket(socket.SOCK_STREAM)
        self._server.listen()
        return f"tcpout://127.0.0.1:{self._server.getsockname()[1]}"

    def _open_serial(self):
        ours, theirs = (self._resources.enter_context(open(end, "r+b", 0)) for end in os.openpty())  # noqa: SIM115
        tty.setraw(theirs)
        os.set_blocking(ours.fileno(), False)
        self._dvg = ours
        return f"serial://{os.ttyname(theirs.fileno())}:921600"

    def hover(self):
        """As a pilot would, after a failsafe too."""

        def is_hovering():
            if self.tap.latest["CURRENT_MODE"].intended_custom_mode != Mode.HOLD:
                self.ground.set_mode(Mode.HOLD)
                time.sleep(0.1)
            return (
                self.tap.mode == Mode.HOLD and self.tap.speed < 0.3 and self.tap.latest["HEARTBEAT"].system_status == 4
            )

        wait_for(is_hovering, 30)


@contextlib.contextmanager
def stand_in(height_m=20.0, transport="udpin", system_id=1, looks_real=False, parameters=SET_UP_FOR_DVG):
    with contextlib.ExitStack() as resources:
        port, commander = free_port(), Commander(0.2, height_m)
        commander.parameters |= parameters
        router = Router(resources, transport, port, system_id)
        router.px4, router.tap.looks_real = StandIn(commander, system_id), looks_real
        resources.enter_context(running(router.run))
        resources.enter_context(running(lambda going: serve(router.px4, port, going)))
        wait_for(lambda: router.tap.mode)
        yield router


@contextlib.contextmanager
def px4_sitl(height_m=20.0, transport="udpin", system_id=1, looks_real=False, parameters=SET_UP_FOR_DVG):
    if not os.environ.get("DVG_PX4"):
        pytest.skip("no PX4 is given; run `make test-px4 DVG_PX4=.../build/px4_sitl_default`")
    assert [name for _, name in socket.if_nameindex()] == ["lo"], "PX4 needs a network of its own; use `make test-px4`"
    build = Path(os.environ["DVG_PX4"]).absolute()
    values = PX4_PARAMETERS | parameters | {"MIS_TAKEOFF_ALT": height_m or 2.5}
    environment = os.environ | {f"PX4_PARAM_{name}": str(value) for name, value in values.items()}
    with contextlib.ExitStack() as resources:
        router = Router(resources, transport, PX4_API_PORT + system_id - 1, system_id)
        router.tap.looks_real = looks_real
        resources.enter_context(running(router.run))
        folder = router.folder = resources.enter_context(tempfile.TemporaryDirectory())
        px4 = subprocess.Popen(
            [build / "bin" / "px4", "-d", "-i", str(system_id - 1), "-w", folder, build / "etc"],
            env=environment | {"PX4_SIM_MODEL": "sihsim_quadx", "PX4_SIMULATOR": "sihsim"},
            stdout=resources.enter_context(open(Path(folder) / "console.txt", "w")),
            stderr=subprocess.STDOUT,
        )
        resources.enter_context(px4)
        resources.callback(px4.kill)
        latest = router.tap.latest
        wait_for(lambda: px4.poll() is not None or {"CURRENT_MODE", "HOME_POSITION", "ODOMETRY"} <= latest.keys(), 60)
        assert px4.poll() is None, (Path(folder) / "console.txt").read_text()
        router.ground.command(511, 436, 20_000)
        if height_m:
            _take_off(router, height_m)
        yield router


def _take_off(router, height_m):
    def is_armed():
        router.ground.set_mode(Mode.TAKEOFF)
        router.ground.command(400, 1)
        time.sleep(1)
        return router.tap.latest["HEARTBEAT"].base_mode & 128

    wait_for(is_armed, 60)
    wait_for(lambda: router.tap.mode == Mode.HOLD and -router.tap.latest["ODOMETRY"].z > height_m / 2, 60)
    router.hover()


VEHICLES = [pytest.param(stand_in, id="stand-in"), pytest.param(px4_sitl, id="px4", marks=pytest.mark.px4)]
