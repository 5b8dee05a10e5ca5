"""A user's scene: a .blend, glTF or OBJ file, or a YAML file that names one and says how to read it."""

import contextlib
import hashlib
import json
import math
from dataclasses import replace
from pathlib import Path
from typing import Literal

import numpy as np
from pydantic import Field, field_validator

from dvg_geometry.arrays import Array
from dvg_geometry.errors import DvgError
from dvg_geometry.files import cache_dir, written_whole
from dvg_geometry.strict import Strict
from dvg_geometry.yaml_file import read_yaml
from dvg_sim.baked import BakedScene
from dvg_sim.blender_process import Blender
from dvg_sim.clearance import Clearance

SUFFIXES = ".blend", ".glb", ".gltf", ".obj"
MAX_FILE_BYTES = 4_000_000_000
IMPORT_LIMIT_S = 1800
START_CLEARANCE_M = 4.2  # more than any shipped vehicle's bubble
START_HEIGHTS_M = 6.0, 12.0, 25.0
START_PLACES, LOOK_AHEAD_M = 60, 80.0
PAGE = "docs/scenes.md"


class Start(Strict):
    x_m: float
    y_m: float
    z_m: float
    yaw_deg: float = 0


class SceneFile(Strict):
    file: str = Field(min_length=1)
    up: Literal["y", "z"] | None = None
    metres_per_unit: float | None = Field(None, ge=1e-4, le=1e4)
    start: Start | None = None

    @field_validator("*")
    @classmethod
    def _is_filled_in(cls, value: object) -> object:
        if value is None:
            raise ValueError("needs a value, or to be left out")
        return value


def read_scene_file(name: str) -> SceneFile:
    """With its file's whole path."""
    path = Path(name).expanduser().absolute()
    described = SceneFile(file=str(path))
    if path.suffix.lower() in (".yaml", ".yml") and path.is_file():
        described = read_yaml(path, SceneFile, PAGE)
        path = path.parent / Path(described.file.replace("\\", "/")).expanduser()
    if not path.is_file():
        raise DvgError(f"there is no scene file {path}; check its path")
    if path.suffix.lower() not in SUFFIXES:
        raise DvgError(f"{path} is not a scene that dvg reads; give a file that ends in {', '.join(SUFFIXES)}")
    if path.stat().st_size > MAX_FILE_BYTES:
        raise DvgError(f"{path} is over {MAX_FILE_BYTES / 1e9:g} GB; cut out the part that is to be flown")
    return described.model_copy(update={"file": str(path)})


def imported_path(name: str) -> Path:
    """The cached import, made again if the file, or any that it uses, has changed."""
    described, package = read_scene_file(name), Path(__file__).parent
    sources = [Path(__file__), package / "baked.py", *sorted((package / "blender" / "imports").glob("*.py"))]
    key = hashlib.sha256(described.model_dump_json().encode() + b"".join(map(Path.read_bytes, sources))).hexdigest()
    path = cache_dir("scenes") / f"file-{key[:20]}.npz"
    uses = path.with_suffix(".json")
    with contextlib.suppress(OSError, ValueError):
        if path.exists() and (known := json.loads(uses.read_bytes())) == _stamps(known):
            return path
    with contextlib.closing(Blender()) as blender, written_whole(path) as scratch:
        print(f"Importing {described.file} in Blender, once", flush=True)
        how = described.model_dump(exclude={"start"})
        found = blender.call("imports.convert.convert", IMPORT_LIMIT_S, **how, out=str(scratch))
        scene = BakedScene.load(scratch)
        start, notes = _choose_start(scene, described, found["camera"])
        replace(scene, start=start, sun=np.array([start[3] + 2.1, 0.7])).save(scratch)
        print(*(f"  {note}" for note in (*found["notes"], *notes)), sep="\n", flush=True)
    with written_whole(uses) as scratch:
        scratch.write_text(json.dumps(_stamps(found["files"])), encoding="utf-8")
    return path


def _stamps(files: list[str]) -> dict[str, list[int] | None]:
    stats = {file: Path(file).stat() if Path(file).is_file() else None for file in files}
    return {file: stat and [stat.st_size, stat.st_mtime_ns] for file, stat in stats.items()}


def _choose_start(scene: BakedScene, described: SceneFile, camera: list[float] | None) -> tuple[Array, list[str]]:
    clearance = Clearance(scene)
    if given := described.start:
        start = np.array([given.x_m, given.y_m, given.z_m, math.radians(given.yaw_deg)])
        if (room_m := clearance.at(start[:3])) < START_CLEARANCE_M:
            raise DvgError(
                f"the scene's start is {room_m:.1f} m from a surface; move it to {START_CLEARANCE_M} m or more"
            )
        return start, []
    if camera and _is_open(clearance, np.array(camera[:3])):
        return np.array(camera), ["Flights start at its camera."]
    start = _find_start(scene, clearance, np.array(camera[:2]) if camera else scene.centre)
    return start, ["Flights start at x {:.1f}, y {:.1f}, z {:.1f} m.".format(*start)]


def _is_open(clearance: Clearance, position: Array) -> bool:
    """With room all round, ground not far below, and no roof: the inside of a building has room too."""
    below_m, above_m = (clearance.along(position, np.array([0, 0, way])) for way in (-1, 1))
    return below_m < 120 and above_m == np.inf and clearance.at(position) >= START_CLEARANCE_M


def _find_start(scene: BakedScene, clearance: Clearance, near: Array) -> Array:
    """Low, near the middle and with a long view, which looks inward if it can."""
    sky_m, size = scene.instance_boxes()[:, 1, 2].max() + 1, scene.area[1] - scene.area[0]
    spiral = np.arange(START_PLACES)[:, None]
    ways = np.hstack([np.cos(2.4 * spiral), np.sin(2.4 * spiral)])
    places = near.clip(*scene.area) + 0.45 * size * spiral / START_PLACES * ways
    floors = [(xy, sky_m - clearance.along(np.append(xy, sky_m), np.array([0, 0, -1]))) for xy in places]
    for height_m in START_HEIGHTS_M:
        starts = [np.append(xy, z + height_m) for xy, z in floors if np.isfinite(z)]
        if starts := [start for start in starts if _is_open(clearance, start)]:
            start = min(starts, key=lambda each: each[2] + 0.1 * math.dist(each[:2], near))
            break
    else:
        start = np.append(scene.centre, sky_m + START_CLEARANCE_M)

    def view_m(yaw_rad: float) -> float:
        way = np.array([math.cos(yaw_rad), math.sin(yaw_rad), 0])
        inward = way[:2] @ (scene.centre - start[:2]) / max(math.dist(scene.centre, start[:2]), 1)
        return float(min(clearance.along(start, way), LOOK_AHEAD_M) + 10 * inward)

    return np.append(start, max(np.radians(np.arange(0, 360, 15)), key=view_m))
