"""Everything that a render of the open scene would show, as meshes and their places."""

from dataclasses import dataclass, field
from typing import Any

import bpy
import numpy as np

from dvg_geometry.arrays import Array
from dvg_geometry.errors import DvgError

MAX_TRIANGLES, MAX_INSTANCES = 10_000_000, 500_000
_SMALLER = "hide or remove what is not to be flown, or decimate it in Blender"


@dataclass
class Model:
    mesh: bpy.types.Mesh
    matrices: list[Array] = field(default_factory=list)


def capture() -> list[Model]:
    """Only a render engine is shown modifiers, particles and visibility as they are set for rendering."""
    models: dict[object, Model] = {}
    failures: list[Exception] = []

    class Capture(bpy.types.RenderEngine):
        bl_idname = bl_label = "DVG_CAPTURE"

        def render(self, depsgraph: Any) -> None:
            try:
                _gather(depsgraph, models)
            except Exception as error:  # Blender would only print it
                failures.append(error)

    scene = bpy.context.scene
    bpy.utils.register_class(Capture)
    scene.render.engine, scene.render.resolution_x, scene.render.resolution_y = Capture.bl_idname, 4, 4
    scene.camera = bpy.data.objects.new("camera", bpy.data.cameras.new("camera"))
    scene.collection.objects.link(scene.camera)
    bpy.ops.render.render()
    if failures:
        raise failures[0]
    return list(models.values())


def _gather(depsgraph: Any, models: dict[object, Model]) -> None:
    triangles = 0
    for count, instance in enumerate(depsgraph.object_instances):
        item = instance.object
        if count > MAX_INSTANCES:
            raise DvgError(f"the scene has over {MAX_INSTANCES:,} objects and instances; {_SMALLER}")
        if not instance.show_self or item.type not in ("MESH", "CURVES", "POINTCLOUD") or _is_air(item):
            continue
        materials = [slot.material and slot.material.original for slot in item.material_slots]
        key = item.data.as_pointer(), *materials
        if key not in models:
            mesh = item.data.copy() if item.type == "MESH" else _solid(item.data, item.type)
            if (triangles := triangles + len(mesh.loops) - 2 * len(mesh.polygons)) > MAX_TRIANGLES:
                raise DvgError(f"the scene has over {MAX_TRIANGLES:,} triangles, counting instances once; {_SMALLER}")
            for index, material in enumerate(materials[: len(mesh.materials)]):
                mesh.materials[index] = material
            models[key] = Model(mesh)
        models[key].matrices.append(np.array(instance.matrix_world))


def _is_air(item: bpy.types.Object) -> bool:
    """A volume with no surface, such as Infinigen's atmosphere."""
    trees = [slot.material and slot.material.node_tree for slot in item.material_slots]
    outputs = [tree and tree.get_output_node("CYCLES") for tree in trees]
    return bool(outputs) and all(
        output and output.inputs["Volume"].is_linked and not output.inputs["Surface"].is_linked for output in outputs
    )


def _solid(data: Any, kind: str) -> bpy.types.Mesh:
    """A tetrahedron round each point of a cloud, or along each segment of hair."""
    points, radii = np.empty((len(data.points), 3), np.float32), np.full(len(data.points), 0.01, np.float32)
    data.attributes["position"].data.foreach_get("vector", points.ravel())
    if "radius" in data.attributes:
        data.attributes["radius"].data.foreach_get("value", radii)
    corners = points[:, None] + 1.73 * radii[:, None, None] * np.array(
        [(1, 1, 1), (1, -1, -1), (-1, 1, -1), (-1, -1, 1)]
    )
    if kind == "CURVES":
        joined = np.setdiff1d(np.arange(len(points)), [offset.value - 1 for offset in data.curve_offset_data])
        corners[joined, 0] = points[joined + 1]
    faces = 4 * np.arange(len(points))[:, None, None] + [(0, 1, 2), (0, 3, 1), (0, 2, 3), (1, 3, 2)]
    mesh = bpy.data.meshes.new("solid")
    if 4 * len(points) > MAX_TRIANGLES:
        raise DvgError(f"the scene has over {MAX_TRIANGLES // 4:,} points of hair or cloud; {_SMALLER}")
    mesh.from_pydata(corners.reshape(-1, 3), [], faces.reshape(-1, 3).tolist())
    return mesh
