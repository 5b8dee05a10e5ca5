"""Blender as a worker, whose jobs are the functions under `dvg_sim.blender`."""

import importlib.util
import os
import shutil
import sys
from pathlib import Path

import dvg_geometry
from dvg_geometry.errors import DvgError
from dvg_geometry.worker import Worker

IDLE_S = 10.0


class Blender(Worker):
    def __init__(self) -> None:
        command, package = _command(), Path(__file__).parent
        roots = [str(package.parent), str(Path(dvg_geometry.__file__).parents[1])]
        # The worker may be another Python: the paths that ROS set up for this one would break it.
        ours = ("PYTHONPATH", "LD_LIBRARY_PATH", "_ROS_WHEELS_BOOTSTRAP_COMPLETE")
        super().__init__(
            f"Blender ({command[0]})",
            [*command, str(package / "blender" / "worker.py"), "--", *roots],
            {key: value for key, value in os.environ.items() if key not in ours},
            IDLE_S,
            "run `make system`, or set DVG_BLENDER to a Blender that works",
        )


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
