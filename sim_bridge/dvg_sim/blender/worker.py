"""Does jobs inside Blender, until its parent goes.

A Python with bpy, or Blender itself, runs `worker.py -- SOCKET FOLDER...`, where the folders hold dvg's packages. Each
line on the socket is a job in JSON, and gets a line in answer.
"""

import ctypes
import importlib
import json
import signal
import socket
import sys

PR_SET_PDEATHSIG = 1


def main(descriptor: int) -> None:
    ctypes.CDLL(None).prctl(PR_SET_PDEATHSIG, signal.SIGKILL)
    import bpy

    from dvg_geometry.errors import DvgError

    bpy.utils.expose_bundled_modules()  # OpenImageIO
    bpy.context.preferences.filepaths.use_scripts_auto_execute = False
    with socket.socket(fileno=descriptor).makefile("rw", encoding="utf-8") as parent:
        print("{}", file=parent, flush=True)
        for line in parent:
            job, arguments = json.loads(line)
            module, function = f"dvg_sim.blender.{job}".rsplit(".", 1)
            try:
                answer = {"result": getattr(importlib.import_module(module), function)(**arguments)}
            except DvgError as error:
                answer = {"refusal": str(error)}
            print(json.dumps(answer), file=parent, flush=True)


if __name__ == "__main__":
    number, *folders = sys.argv[sys.argv.index("--") + 1 :]
    sys.path += folders  # last, so that this Python's own numpy wins over the caller's
    main(int(number))
