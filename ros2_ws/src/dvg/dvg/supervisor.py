"""Runs the flight graph as child processes, where ROS launch is not installed."""

import ctypes
import os
import signal
import subprocess
import sys
import time
from dataclasses import asdict

from dvg.graph import EXPLAINED_EXIT, NODES, nodes_for
from dvg.settings import Settings

_PRCTL, _PR_SET_PDEATHSIG = ctypes.CDLL(None).prctl, 1


def run_graph(settings: Settings) -> int:
    """Returns the exit status, once no child is left."""
    signals: list[int] = []
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, lambda received, _frame: signals.append(received))
    children: dict[str, subprocess.Popen[bytes]] = {}
    try:
        for name in nodes_for(asdict(settings)):
            children[name] = _start(name, asdict(settings))
        status = _watch(children, signals)
    finally:
        _stop(children)
    return status or children["autopilot"].returncode


def end_with_parent() -> None:
    _PRCTL(_PR_SET_PDEATHSIG, signal.SIGTERM)


def _start(name: str, settings: dict[str, object]) -> subprocess.Popen[bytes]:
    """In a session of its own, out of reach of Ctrl-C, but told to go if this process is killed."""
    return subprocess.Popen(
        [sys.executable, "-m", f"dvg.nodes.{name}", "--ros-args", *NODES[name].ros_arguments(settings)],
        env=os.environ | NODES[name].environment(settings),
        stdin=subprocess.DEVNULL,
        start_new_session=True,
        preexec_fn=end_with_parent,
    )


def _watch(children: dict[str, subprocess.Popen[bytes]], signals: list[int]) -> int:
    running = dict(children)
    while not signals:
        for name in [name for name, child in running.items() if child.poll() is not None]:
            status = running.pop(name).returncode
            if status not in (0, EXPLAINED_EXIT):
                cause = signal.strsignal(-status) if status < 0 else f"exit status {status}"
                effect = "stopping the flight" if NODES[name].ends_run else "the flight goes on unrecorded"
                print(f"dvg: {name} died ({cause}); {effect}", file=sys.stderr, flush=True)
            if NODES[name].ends_run:
                return status if status in (0, EXPLAINED_EXIT) else 1
        time.sleep(0.02)
    return 128 + signals[0]


def _stop(children: dict[str, subprocess.Popen[bytes]]) -> None:
    """All are asked at once. The autopilot stays until the vehicle has stopped and the others have gone."""
    for child in children.values():
        child.terminate()
    for name, child in children.items():
        try:
            child.wait(NODES[name].patience_s)
        except subprocess.TimeoutExpired:
            child.kill()
            child.wait()
