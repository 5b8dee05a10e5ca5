"""Opens a user's file in Blender, with nothing in it allowed to run or to write."""

from pathlib import Path

import bpy
import numpy as np

from dvg_geometry.arrays import Array
from dvg_geometry.errors import DvgError

_Y_TO_Z = np.array([[1, 0, 0, 0], [0, 0, -1, 0], [0, 1, 0, 0], [0, 0, 0, 1]], dtype=float)


def open_file(file: str, up: str | None, metres_per_unit: float | None) -> Array:
    """Returns the matrix from Blender's coordinates to the scene's, which are metres with Z up.

    glTF and OBJ files are moved instead, so that the sky is above them when Cycles draws them.
    """
    suffix = Path(file).suffix.lower()
    bpy.ops.wm.read_factory_settings(use_empty=True)
    bpy.context.preferences.filepaths.use_scripts_auto_execute = False
    try:
        if suffix == ".blend":
            bpy.ops.wm.open_mainfile(filepath=file, use_scripts=False, load_ui=False)
        elif suffix == ".obj":
            bpy.ops.wm.obj_import(filepath=file, forward_axis="Y", up_axis="Z")
        else:
            bpy.ops.import_scene.gltf(filepath=file)
    except Exception as error:  # the importers raise whatever they meet
        cause = str(error).strip().splitlines()[-1][:200]
        raise DvgError(f"{file} cannot be read ({cause}); save or export it again") from error
    scene = bpy.context.scene
    _disarm(scene)
    for item in bpy.data.user_map():
        if item.is_missing:
            raise DvgError(f"{file} links {item.name!r} from {item.library.filepath}, which is missing; restore it")

    if suffix == ".blend":
        scale = metres_per_unit or (1.0 if scene.unit_settings.system == "NONE" else scene.unit_settings.scale_length)
        return np.diag([scale] * 3 + [1]) @ (_Y_TO_Z if up == "y" else np.eye(4))
    # Blender's importer has already turned a glTF file, whose Y is up.
    turn = _Y_TO_Z.T if up == "z" else np.eye(4)
    if suffix == ".obj":
        scene["up"] = up or _likely_up(scene)
        turn = _Y_TO_Z if scene["up"] == "y" else np.eye(4)
    for item in scene.objects:
        if item.parent is None:
            item.matrix_world = (
                np.diag([metres_per_unit or 1] * 3 + [1]) @ turn @ np.array(item.matrix_world)
            ).T.tolist()
    bpy.context.view_layer.update()
    return np.eye(4)


def _disarm(scene: bpy.types.Scene) -> None:
    """Freestyle and OSL run scripts of their own, and the compositor writes files."""
    render = scene.render
    render.use_freestyle = render.use_compositing = render.use_sequencer = False
    render.use_border = render.use_multiview = render.use_stamp = render.use_motion_blur = False
    scene.cycles.shading_system = False
    scene.timeline_markers.clear()  # they would choose the camera
    render.use_single_layer = True


def _likely_up(scene: bpy.types.Scene) -> str:
    """OBJ does not say, so the first clue that tells Y from Z decides.

    Open ground faces up, while the sides of closed things cancel; scenes are flat; and things stand on zero.
    """
    facing = np.zeros(3)
    for mesh in [item.data for item in scene.objects if item.type == "MESH" and item.data.polygons]:
        normals, areas = np.empty((len(mesh.polygons), 3), np.float32), np.empty(len(mesh.polygons), np.float32)
        mesh.polygons.foreach_get("normal", normals.ravel())
        mesh.polygons.foreach_get("area", areas)
        facing += areas @ normals
    corners = np.array([corner for item in scene.objects for corner in item.bound_box] or [(0, 0, 0)])
    (x, y, z), low, (_, facing_y, facing_z) = np.ptp(corners, axis=0), np.abs(corners.min(axis=0)), np.abs(facing)
    clues = (
        (facing_y > max(0.3 * x * z, 2 * facing_z), facing_z > max(0.3 * x * y, 2 * facing_y)),
        (2 * y < min(x, z), 2 * z < min(x, y)),
        (low[1] <= 0.02 * y, low[2] <= 0.02 * z),
    )
    return next(("z" if for_z else "y" for for_y, for_z in clues if for_y != for_z), "y")
