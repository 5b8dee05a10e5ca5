"""Times each fault on real processes, from its cause to what shows on the MAVLink wire.

Usage: faults.py [--loaded] [--px4] [REPEATS]. `--loaded` adds a busy process for each core. `--px4` flies the PX4 SITL
build in DVG_PX4, and must run in a network namespace with only loopback.
"""

import argparse
import contextlib
import os
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from pathlib import Path

import numpy as np

os.environ["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "LOCALHOST"
sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from dvg.flight.preflight import blind_distance_m
from rig.faults import FAULTS
from rig.live import live
from rig.router import px4_sitl, stand_in

TIMED = [name for name, fault in FAULTS.items() if fault.brakes_within_s or fault.lets_go]


def measure(rig, name):
    """Seconds to the braking or to the last setpoint, and a remark."""
    fault, tap = FAULTS[name], rig.tap
    rig.start()
    time.sleep(2.5)
    speed_mps, odometry = tap.speed, tap.latest["ODOMETRY"]
    fault_s = rig.suffer(fault)
    if fault.reasons and rig.state.end_reason.value not in fault.reasons:
        return fault.took_s(tap, fault_s), f"ended as {rig.state.end_reason.value}"
    if not name.startswith("autopilot"):
        return fault.took_s(tap, fault_s), ""
    rig.router.hover()
    flown_m = np.hypot(tap.latest["ODOMETRY"].x - odometry.x, tap.latest["ODOMETRY"].y - odometry.y)
    stated_m = blind_distance_m(speed_mps, 0.5)
    return fault.took_s(tap, fault_s), f"{flown_m:.1f} m blind from {speed_mps:.1f} m/s, {stated_m:.1f} m stated"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("repeats", type=int, nargs="?", default=3)
    parser.add_argument("--loaded", action="store_true")
    parser.add_argument("--px4", action="store_true")
    options = parser.parse_args()
    results = defaultdict(list)
    with contextlib.ExitStack() as resources:
        router = resources.enter_context((px4_sitl if options.px4 else stand_in)(looks_real=True))
        for _ in os.sched_getaffinity(0) if options.loaded else ():
            resources.callback(
                subprocess.Popen([sys.executable, "-c", "while True: pass"], start_new_session=True).kill
            )
        # A fault that kills a node ends its launch.
        survivable = [name for name in TIMED if not FAULTS[name].fatal]
        for index, fatal in enumerate([name for name in TIMED if FAULTS[name].fatal] * options.repeats):
            with tempfile.TemporaryDirectory() as folder, live(router, Path(folder)) as rig:
                for name in [*(survivable if index < options.repeats else ()), fatal]:
                    results[name].append(measure(rig, name))
                rig.flight.finish()
    for name in TIMED:
        worst_s, deadline_s = max(took_s for took_s, _ in results[name]), FAULTS[name].deadline_s
        remarks = "; ".join(remark for _, remark in results[name] if remark)
        print(f"{name:26} {worst_s:5.2f} s, {worst_s / deadline_s:4.0%} of its {deadline_s} s  {remarks}")


if __name__ == "__main__":
    main()
