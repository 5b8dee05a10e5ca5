"""The planner as a node: how soon it is ready, its memory over time, and the delay from an image to a setpoint.

`alone` feeds a planner and a guard from a 1080p camera at 30 Hz. `graph` listens to a flight in real time, whose
renderer shares the cores. The delay runs from an image's stamp to the stamp of the first setpoint after its chunk.
"""

import argparse
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from dvg.nodes.base import ros_context
from rig.feeder import Listener, fed

DELIVERY_S = 0.002  # for a command to reach the guard


def show(heard):
    (planned_s, captured_s), setpoints_s = np.array(heard.plans[:-1]).T, np.array(heard.setpoints_s)
    delays_ms = 1000 * (setpoints_s[np.searchsorted(setpoints_s, planned_s + DELIVERY_S)] - captured_s)
    print("Image to setpoint: median {:.0f} ms, p99 {:.0f} ms".format(*np.percentile(delays_ms, [50, 99])), end="")
    print(f", of {len(delays_ms)}; the guard ran at {(len(setpoints_s) - 1) / np.ptp(setpoints_s):.1f} Hz")


def alone(policy, seconds, width):
    with fed(("planner", "guard"), (width, width * 9 // 16), sensors="real", policy=policy) as feeder:
        began_s, sizes_mb = time.monotonic(), []
        feeder.until(lambda: "planner" in feeder.reports)
        print(f"Ready after {time.monotonic() - began_s:.1f} s", flush=True)
        feeder.until(lambda: feeder.setpoints_s, 180)
        feeder.film(True)
        for end_s in time.monotonic() + np.linspace(0, seconds, 7)[1:]:
            feeder.until(lambda end_s=end_s: time.monotonic() > end_s, seconds)
            sizes_mb.append(round(feeder.processes["planner"].memory_info().rss / 1e6))
        print(f"MB after each sixth of {seconds} s:", *sizes_mb)
        show(feeder)


def graph(policy, seconds, _width):
    with ros_context(), tempfile.TemporaryDirectory() as out:
        words = "fly", "--real-time", "--policy", policy, "--duration", str(seconds), "--out", out
        heard, flight = Listener(), subprocess.Popen([sys.executable, "-m", "dvg", *words])
        heard.until(lambda: flight.poll() is not None, seconds + 120)
        show(heard)


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("how", choices=["alone", "graph"])
parser.add_argument("--policy", default="starter")
parser.add_argument("--seconds", type=int, default=60)
parser.add_argument("--width", type=int, default=1920, help="of the camera, for `alone`")
given = parser.parse_args()
{"alone": alone, "graph": graph}[given.how](given.policy, given.seconds, given.width)
