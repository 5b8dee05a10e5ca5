"""A child process that does jobs, watched so that its death or a hang is a prompt error.

Each line on their socket is a job in JSON, and gets a line in answer.
"""

import contextlib
import ctypes
import importlib
import json
import os
import select
import signal
import socket
import subprocess
import tempfile
import time
import weakref
from typing import Any

from dvg_geometry.errors import DvgError

START_S = 60.0
PR_SET_PDEATHSIG = 1


class Worker:
    def __init__(self, name: str, command: list[str], environment: dict[str, str], idle_s: float, fix: str) -> None:
        """`command` is given the socket's number last, for `serve`. Using no processor for `idle_s` is a hang."""
        self._name, self._idle_s, self._fix = name, idle_s, fix
        self._log = tempfile.TemporaryFile()  # noqa: SIM115
        self._socket, theirs = socket.socketpair()
        with theirs:
            self._process = subprocess.Popen(
                [*command, str(theirs.fileno())],
                env=environment,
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
        """`job` names a function in the package that is served. Any error but that function's own ends the worker."""
        if not self.close.alive:
            raise DvgError(f"{self._name} has already ended")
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
                if now_s - worked_s > self._idle_s:
                    raise DvgError(f"{self._name} has hung, idle for {self._idle_s:g} s; {self._fix}")
                if now_s - began_s > limit_s:
                    raise DvgError(f"{self._name} did not answer in {limit_s:.0f} s; {self._fix}")
            with contextlib.suppress(OSError):
                if self._process.poll() is None and (line := self._answers.readline()):
                    return dict(json.loads(line))
            raise DvgError(f"{self._name} failed: {self._last_words()}; {self._fix}")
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


def serve(package: str, descriptor: int) -> None:
    """In the child: does jobs until the thread that started it goes."""
    ctypes.CDLL(None).prctl(PR_SET_PDEATHSIG, signal.SIGKILL)
    with socket.socket(fileno=descriptor).makefile("rw", encoding="utf-8") as parent:
        print("{}", file=parent, flush=True)
        for line in parent:
            job, arguments = json.loads(line)
            module, function = f"{package}.{job}".rsplit(".", 1)
            try:
                answer = {"result": getattr(importlib.import_module(module), function)(**arguments)}
            except DvgError as error:
                answer = {"refusal": str(error)}
            print(json.dumps(answer), file=parent, flush=True)


def _end(process: subprocess.Popen[bytes], *files: Any) -> None:
    with contextlib.suppress(ProcessLookupError):
        os.killpg(process.pid, signal.SIGKILL)
    process.wait()
    for file in files:
        file.close()
