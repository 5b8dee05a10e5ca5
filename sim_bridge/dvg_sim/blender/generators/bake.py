"""Bakes skylight into the Blender scene's vertices with Cycles, and flattens the scene into arrays."""

from dataclasses import replace

import bpy
import numpy as np

from dvg_geometry.arrays import Array
from dvg_sim.baked import BakedScene
from dvg_sim.blender.generators import stage
from dvg_sim.blender.generators.shapes import Shape, join
from dvg_sim.blender.generators.terrain import RADIUS_M

SAMPLES = 12
OCCLUSION_REACH_M = 14.0


def bake(textures: Array, radius_m: float, start: Array, sun: Array) -> BakedScene:
    bpy.context.view_layer.update()
    instances = list(bpy.context.scene.objects)
    meshes: list[bpy.types.Mesh] = []
    index_of = {}
    for finest in dict.fromkeys(item.data for item in instances):
        index_of[finest] = len(meshes)
        meshes += [finest, *finest["coarser"].values()]
    shapes = [stage.from_mesh(mesh) for mesh in meshes]
    whole = join(shapes)
    skylight = _skylight(meshes, shapes, instances)
    layers, layer_of = np.unique(whole.texels[:, 2].astype(int), return_inverse=True)
    return BakedScene(
        positions=whole.positions,
        normals=whole.normals,
        colours=np.column_stack([whole.colours, skylight]).astype(np.float32),
        texels=np.column_stack([whole.texels[:, :2], layer_of]).astype(np.float32),
        faces=whole.faces.astype(np.int32),
        mesh_faces=np.cumsum([0] + [len(shape.faces) for shape in shapes]),
        instance_mesh=np.array([index_of[item.data] for item in instances]),
        instance_reach=np.array([list(item.data["reach_m"]) for item in instances], np.float32),
        instance_matrix=np.array([item.matrix_world for item in instances], np.float32)[:, :3],
        instance_tint=np.array([item.color[:3] for item in instances], np.float32),
        instance_surface=np.array([item.data["surface"] for item in instances]),
        textures=textures[layers],
        radius_m=np.array(radius_m),
        area=np.array([[-RADIUS_M] * 2, [RADIUS_M] * 2]),
        start=start,
        sun=sun,
    )


def _skylight(meshes: list[bpy.types.Mesh], shapes: list[Shape], instances: list[bpy.types.Object]) -> Array:
    """Ambient occlusion at each vertex.

    Cycles rebuilds the scene for every object that it bakes, so all meshes are baked as one: the fixed ones where
    they stand, and each repeated model on its own, high above.
    """
    for item in instances:
        item.hide_render = "fixed" in item.data
    apart = [
        shape if "fixed" in mesh else replace(shape, positions=np.add(shape.positions, (200 * index, 0, 2000)))
        for index, (mesh, shape) in enumerate(zip(meshes, shapes, strict=True))
    ]
    whole = join(apart)
    target = stage.place(stage.to_mesh(whole))
    result = target.data.color_attributes.new("skylight", "FLOAT_COLOR", "POINT")
    target.data.color_attributes.active_color = result
    target.select_set(True)
    bpy.context.view_layer.objects.active = target

    scene = bpy.context.scene
    scene.render.engine, scene.cycles.samples = "CYCLES", SAMPLES
    scene.world = bpy.data.worlds.new("world")
    scene.world.light_settings.distance = OCCLUSION_REACH_M
    bpy.ops.object.bake(type="AO", target="VERTEX_COLORS")
    colours = np.empty((len(whole.positions), 4), np.float32)
    target.data.color_attributes["skylight"].data.foreach_get("color", colours.ravel())

    # Neighbouring parts of the ground repeat their shared vertices; averaging those hides the seam.
    _, twin = np.unique(np.hstack([whole.positions, whole.normals]).round(2), axis=0, return_inverse=True)
    twin = twin.ravel()
    return (np.bincount(twin, colours[:, 0]) / np.bincount(twin))[twin]
