import contextlib
import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import av
import numpy as np

ROOT = Path(__file__).parents[1]
KEPT = ROOT / "tests" / "kept"
SCENE_SEED = 7000  # of the scenes that tests bake; figures are reported on others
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


def wait_for(condition, timeout_s=10, clues=()):
    deadline = time.monotonic() + timeout_s
    while not (result := condition()):
        assert time.monotonic() < deadline, f"timed out: {clues[-1:]}"
        time.sleep(0.01)
    return result


def descendants(pid):
    children = [int(child) for child in Path(f"/proc/{pid}/task/{pid}/children").read_text().split()]
    return children + [below for child in children for below in descendants(child)]


def alive(pid):
    with contextlib.suppress(OSError):
        return Path(f"/proc/{pid}/stat").read_text().rsplit(")")[-1].split()[0] != "Z"
    return False


class Take:
    """Opens every file of a take, to its end."""

    def __init__(self, folder):
        self.folder, self.summary = folder, json.loads((folder / "take.json").read_text())
        self.track = np.loadtxt(folder / "trajectory.csv", delimiter=",", skiprows=1, ndmin=2)
        self.odometry = np.loadtxt(folder / "odometry.csv", delimiter=",", skiprows=1, ndmin=2)
        self.commands = np.genfromtxt(folder / "commands.csv", delimiter=",", names=True, dtype=None, encoding="utf-8")
        with av.open(folder / "video.mp4") as video:
            self.frames = {frame.time: frame.to_ndarray(format="gray") for frame in video.decode(video=0)}


class Flight:
    """`dvg fly` as a process."""

    def __init__(self, out, *words, **environment):
        self.out = out
        self.process = subprocess.Popen(
            [*DVG, "fly", "--out", out, *map(str, words)],
            env=os.environ | environment,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            start_new_session=True,
        )
        self.pids = {}

    def until(self, text):
        while text not in (line := self.process.stdout.readline()):
            assert line, self.process.stderr.read()
        self.find_nodes()

    def find_nodes(self):
        for pid in descendants(self.process.pid):
            self.pids[Path(f"/proc/{pid}/cmdline").read_text().split("\0")[2].split(".")[-1]] = pid

    @property
    def folders(self):
        return sorted(self.out.iterdir()) if self.out.exists() else []

    def finish(self):
        self.stdout, self.stderr = self.process.communicate(timeout=60)
        assert "Traceback" not in self.stderr, self.stderr
        wait_for(lambda: not any(alive(pid) for pid in self.pids.values()), 2)
        return self.process.returncode

    def kill(self):
        for pid in filter(alive, [self.process.pid, *self.pids.values()]):
            os.kill(pid, signal.SIGKILL)
