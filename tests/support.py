import os
import subprocess
import sys
import threading
import time
from contextlib import contextmanager
from pathlib import Path

from dvg.link.connect import free_port
from dvg_sim.standin.commander import Commander
from dvg_sim.standin.server import StandIn

ROOT = Path(__file__).parents[1]
DVG = [sys.executable, "-m", "dvg"]


def dvg(*words, **environment):
    return subprocess.run(
        [*DVG, *map(str, words)], env=os.environ | environment, capture_output=True, text=True, timeout=300
    )


def assert_refused(done, *phrases):
    assert done.returncode != 0
    (line,) = done.stderr.splitlines()
    for phrase in phrases:
        assert phrase in line


def wait_for(condition, timeout_s=10):
    deadline = time.monotonic() + timeout_s
    while not (result := condition()):
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.01)
    return result


class WatchedStandIn(StandIn):
    """Keeps every MAVLink message that it is sent."""

    def __init__(self, height_m):
        port = free_port()
        super().__init__(Commander(0.2, height_m), port)
        self.url, self.heard = f"udpin://127.0.0.1:{port}", []

    def receive(self, message):
        self.heard.append(message)
        super().receive(message)

    def of_kind(self, kind):
        return [message for message in self.heard if message.get_type() == kind]

    @property
    def setpoints(self):
        return self.of_kind("SET_POSITION_TARGET_LOCAL_NED")


@contextmanager
def stand_in(height_m=8.0, reports_truth=True):
    vehicle, stop = WatchedStandIn(height_m), threading.Event()
    if not reports_truth:
        vehicle.streams[115] = lambda: None  # a real PX4 accepts the request for it too, and then sends nothing
    thread = threading.Thread(target=vehicle.run, args=(lambda: not stop.is_set(),))
    thread.start()
    try:
        yield vehicle
    finally:
        stop.set()
        thread.join()
