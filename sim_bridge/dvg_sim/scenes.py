"""Scenes by name or by file: baked by Blender on first use, and read from the cache after that."""

import contextlib
import hashlib
import zipfile
from pathlib import Path

from dvg_geometry.errors import DvgError
from dvg_geometry.files import cache_dir, written_whole
from dvg_sim.baked import BakedScene
from dvg_sim.blender_process import Blender

STARTER_SCENES = ("valley", "town")
LANDSCAPES = ("arctic", "canyon", "cliff", "coast", "desert", "forest", "mountain", "plain", "river", "snowy-mountain")
CITIES = ("downtown", "old-town", "boulevards", "harbour", "suburb", "industrial", "temples")
SCENES = STARTER_SCENES + LANDSCAPES + CITIES
BAKE_LIMIT_S = 300

_PACKAGE = Path(__file__).parent


def check_scene(name: str) -> str:
    """The name, or a file's whole path."""
    if name in SCENES:
        return name
    if not Path(name).suffix:
        raise DvgError(f"unknown scene {name!r}; give a .blend, glTF or OBJ file, or one of: {', '.join(SCENES)}")
    from dvg_sim.scene_file import read_scene_file

    read_scene_file(name)
    return whole_name(name)


def whole_name(name: str) -> str:
    return name if name in SCENES else str(Path(name).expanduser().absolute())


def load_scene(name: str, seed: int) -> BakedScene:
    path = baked_path(name, seed)
    try:
        return BakedScene.load(path)
    except (zipfile.BadZipFile, ValueError, EOFError) as error:
        raise DvgError(f"the cached scene {path} is damaged; delete it, and it will be baked again") from error


def baked_path(name: str, seed: int) -> Path:
    """The cached bake, made now if there is none. A change to the generators, or to a file, makes a new one."""
    if check_scene(name) not in SCENES:
        from dvg_sim.scene_file import imported_path

        return imported_path(name)
    sources = [_PACKAGE / "baked.py", *sorted((_PACKAGE / "blender" / "generators").glob("*.py"))]
    version = hashlib.sha256(b"".join(source.read_bytes() for source in sources)).hexdigest()[:10]
    path = cache_dir("scenes") / f"{name}-{seed}-{version}.npz"
    if not path.exists():
        with contextlib.closing(Blender()) as blender, written_whole(path) as scratch:
            print(f"Building {name} {seed} in Blender, once", flush=True)
            blender.call("generators.generate.generate", BAKE_LIMIT_S, name=name, seed=seed, out=str(scratch))
    return path
