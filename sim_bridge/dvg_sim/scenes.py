"""Scenes by name: baked by a Blender worker process on first use, and read from the cache after that."""

import hashlib
import importlib.util
import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import dvg_geometry
from dvg_geometry.errors import DvgError
from dvg_geometry.files import cache_dir, written_whole
from dvg_sim.baked import BakedScene

SCENES = ("valley", "town")
BAKE_TIMEOUT_S = 600

_PACKAGE = Path(__file__).parent


def check_scene(name: str) -> None:
    if name not in SCENES:
        raise DvgError(f"unknown scene {name!r}; choose one of: {', '.join(SCENES)}")


def load_scene(name: str, seed: int) -> BakedScene:
    path = baked_path(name, seed)
    try:
        return BakedScene.load(path)
    except (zipfile.BadZipFile, ValueError, EOFError) as error:
        raise DvgError(f"the cached scene {path} is damaged; delete it, and it will be baked again") from error


def baked_path(name: str, seed: int) -> Path:
    """The cached bake, made now if there is none. A change to the generators makes a new one."""
    check_scene(name)
    sources = [_PACKAGE / "baked.py", *sorted((_PACKAGE / "blender").glob("*.py"))]
    version = hashlib.sha256(b"".join(source.read_bytes() for source in sources)).hexdigest()[:10]
    path = cache_dir("scenes") / f"{name}-{seed}-{version}.npz"
    if not path.exists():
        command = _blender_command()
        print(f"Building {name} {seed} in Blender, once", flush=True)
        with written_whole(path) as scratch:
            roots = [str(_PACKAGE.parent), str(Path(dvg_geometry.__file__).parents[1])]
            _run([*command, str(_PACKAGE / "blender" / "worker.py"), "--", name, str(seed), str(scratch), *roots])
            if not scratch.exists():
                raise DvgError(f"{command[0]} wrote no scene; set DVG_BLENDER to Blender or to a Python with bpy")
    return path


def _blender_command() -> list[str]:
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
    return [program, "--background", "--factory-startup", "--python-exit-code", "1", "--python"]


def _run(command: list[str]) -> None:
    # The worker may be another Python: the paths that ROS set up for this one would break it.
    ours = ("PYTHONPATH", "LD_LIBRARY_PATH", "_ROS_WHEELS_BOOTSTRAP_COMPLETE")
    environment = {key: value for key, value in os.environ.items() if key not in ours}
    try:
        done = subprocess.run(
            command, env=environment, capture_output=True, text=True, errors="replace", timeout=BAKE_TIMEOUT_S
        )
    except subprocess.TimeoutExpired as error:
        raise DvgError(f"Blender did not finish in {BAKE_TIMEOUT_S} s; check that {command[0]} runs") from error
    if done.returncode:
        cause = (done.stderr.strip().splitlines() or [f"exit status {done.returncode}"])[-1]
        raise DvgError(
            f"Blender ({command[0]}) failed: {cause}; run `make system`, or set DVG_BLENDER to a Blender that works"
        )
