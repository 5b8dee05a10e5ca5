"""Blender as a child process, watched so that its death or a hang is a prompt error."""

import contextlib
import importlib.util
import json
import os
import select
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
import weakref
from pathlib import Path
from typing import Any

import dvg_geometry
from dvg_geometry.errors import DvgError

START_S = 60.0
IDLE_S = 10.0  # a Blender that uses no processor time for this long is hung
_FIX = "run `make system`, or set DVG_BLENDER to a Blender that works"


class Blender:
    def __init__(self) -> None:
        command, package = _command(), Path(__file__).parent
        self._program, self._log = command[0], tempfile.TemporaryFile()  # noqa: SIM115
        self._socket, theirs = socket.socketpair()
        roots = [str(package.parent), str(Path(dvg_geometry.__file__).parents[1])]
        # The worker may be another Python: the paths that ROS set up for this one would break it.
        ours = ("PYTHONPATH", "LD_LIBRARY_PATH", "_ROS_WHEELS_BOOTSTRAP_COMPLETE")
        with theirs:
            self._process = subprocess.Popen(
                [*command, str(package / "blender" / "worker.py"), "--", str(theirs.fileno()), *roots],
                env={key: value for key, value in os.environ.items() if key not in ours},
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=self._log,
                pass_fds=[theirs.fileno()],
                start_new_session=True,
            )
        self.pid, self._answers = self._process.pid, self._socket.makefile("rb")
        self.close = weakref.finalize(self, _end, self._process, self._answers, self._socket, self._log)
        self._answer(START_S)

    def call(self, job: str, limit_s: float, **arguments: Any) -> Any:
        """`job` names a function under `dvg_sim.blender`."""
        if not self.close.alive:
            raise DvgError(f"Blender ({self._program}) has already ended")
        with contextlib.suppress(OSError):  # its death shows in the answer
            self._socket.sendall(json.dumps([job, arguments]).encode() + b"\n")
        answer = self._answer(limit_s)
        if "refusal" in answer:
            raise DvgError(answer["refusal"])
        return answer["result"]

    def _answer(self, limit_s: float) -> dict[str, Any]:
        began_s = worked_s = time.monotonic()
        used_s = 0.0
        try:
            while not select.select([self._socket], [], [], 0.5)[0] and self._process.poll() is None:
                now_s = time.monotonic()
                if (using_s := self._processor_s()) != used_s:
                    used_s, worked_s = using_s, now_s
                if now_s - worked_s > IDLE_S:
                    raise DvgError(f"Blender ({self._program}) has hung, idle for {IDLE_S:g} s; {_FIX}")
                if now_s - began_s > limit_s:
                    raise DvgError(f"Blender ({self._program}) did not answer in {limit_s:.0f} s; {_FIX}")
            with contextlib.suppress(OSError):
                if self._process.poll() is None and (line := self._answers.readline()):
                    return dict(json.loads(line))
            raise DvgError(f"Blender ({self._program}) failed: {self._last_words()}; {_FIX}")
        except BaseException:
            self.close()
            raise

    def _processor_s(self) -> float:
        import psutil

        with contextlib.suppress(psutil.Error):
            root = psutil.Process(self.pid)
            return float(sum(sum(each.cpu_times()[:2]) for each in (root, *root.children(recursive=True))))
        return 0.0

    def _last_words(self) -> str:
        with contextlib.suppress(subprocess.TimeoutExpired):
            if (status := self._process.wait(2)) < 0:
                return str(signal.strsignal(-status)).lower()
        self._log.seek(0)
        lines = self._log.read().decode(errors="replace").strip().splitlines()
        return lines[-1] if lines else f"exit status {self._process.returncode}"


def _end(process: subprocess.Popen[bytes], *files: Any) -> None:
    with contextlib.suppress(ProcessLookupError):
        os.killpg(process.pid, signal.SIGKILL)
    process.wait()
    for file in files:
        file.close()


def _command() -> list[str]:
    """The words that run a script under Blender."""
    if chosen := os.environ.get("DVG_BLENDER"):
        program = shutil.which(chosen)
    elif importlib.util.find_spec("bpy"):
        program = sys.executable
    else:
        program = shutil.which(Path(sys.prefix, "blender", "bin", "python")) or shutil.which("blender")
    if program is None:
        where = f" at DVG_BLENDER={chosen}" if chosen else ""
        raise DvgError(
            f"Blender was not found{where}; install Blender 4.5 or 5.0, or `pip install bpy` in a Python 3.11, "
            "and set DVG_BLENDER to that program"
        )
    if Path(program).name.startswith("python"):
        return [program]
    return [program, "--background", "--factory-startup", "--disable-autoexec", "--python-exit-code", "1", "--python"]
