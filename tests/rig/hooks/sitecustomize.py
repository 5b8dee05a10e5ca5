"""Lets a test's signals do to a node what it cannot do to the machine. Python loads this from PYTHONPATH.

SIGUSR1 steps the process's ROS clock by the seconds in the file DVG_TEST_STEP names. SIGUSR2 holds up one of the
policy's steps, and writes down when that began.
"""

import os
import signal
import sys
import time
from pathlib import Path

FILE = Path(os.environ["DVG_TEST_STEP"])


def step_clock(*_):
    from rclpy.clock import Clock
    from rclpy.duration import Duration

    unstepped, step = Clock.now, Duration(seconds=float(FILE.read_text()))
    Clock.now = lambda clock: unstepped(clock) + step


def slow_policy(*_):
    policy = sys.modules["dvg_model.runtime.policy"].Policy
    step = policy.step

    def late(*arguments, **keywords):
        policy.step = step
        FILE.write_text(str(time.monotonic()))
        time.sleep(3)
        return step(*arguments, **keywords)

    policy.step = late


signal.signal(signal.SIGUSR1, step_clock)
signal.signal(signal.SIGUSR2, slow_policy)
