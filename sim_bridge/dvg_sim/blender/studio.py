"""Sets a scene up for Cycles: a baked one with dvg's light, or a user's file with its own."""

from pathlib import Path
from typing import Any

import bpy
import numpy as np
from mathutils import Vector

from dvg_geometry.arrays import Array
from dvg_sim.baked import BakedScene, Surface
from dvg_sim.blender import shutter
from dvg_sim.blender.generators.shapes import Shape
from dvg_sim.blender.imports.opening import open_file
from dvg_sim.look import Look, sky_colours

GAMMA = 2.2
SKY_ROWS = 1024
SUN_STRENGTH, SKY_STRENGTH = 2.7, 1.3


def stage_baked(path: str, look: dict[str, Any]) -> str:
    """Each of these returns the name of the device that will render."""
    bpy.ops.wm.read_factory_settings(use_empty=True)
    scene, light = BakedScene.load(Path(path)), Look(**look)
    whole = Shape(scene.positions, scene.normals, scene.colours[:, :3], scene.texels, scene.faces)
    materials, water = [_material(light, layer) for layer in scene.textures], [_material(light, None)]
    meshes = {}
    for index, matrix, tint, surface in zip(
        scene.instance_mesh, scene.instance_matrix, scene.instance_tint, scene.instance_surface, strict=True
    ):
        if index not in meshes:
            shape = whole.part(np.arange(*scene.mesh_faces[index : index + 2]))
            meshes[index] = _mesh(shape, water if surface == Surface.WATER else materials)
        item = bpy.data.objects.new(f"{len(bpy.data.objects):06}", meshes[index])
        item.matrix_world, item.color = np.vstack([matrix, (0, 0, 0, 1)]).T.tolist(), (*tint, 1)
        bpy.context.scene.collection.objects.link(item)
    _daylight(light, scene.sun)
    return shutter.prepare(np.eye(4))


def stage_file(file: str, up: str | None, metres_per_unit: float | None, look: dict[str, Any], sun: list[float]) -> str:
    to_scene, scene = open_file(file, up, metres_per_unit), bpy.context.scene
    tree = scene.world and scene.world.node_tree
    has_sky = tree and any(node.type in ("TEX_SKY", "TEX_ENVIRONMENT", "GROUP") for node in tree.nodes)
    if not has_sky and not any(item.type == "LIGHT" and item.data.type == "SUN" for item in scene.objects):
        _daylight(Look(**look), np.array(sun))
    return shutter.prepare(np.linalg.inv(to_scene))


def _mesh(shape: Shape, materials: list[Any]) -> Any:
    mesh = bpy.data.meshes.new("mesh")
    mesh.from_pydata(shape.positions.tolist(), [], shape.faces.tolist(), shade_flat=False)
    for name in ("colours", "texels"):
        mesh.attributes.new(name, "FLOAT_VECTOR", "POINT").data.foreach_set("vector", getattr(shape, name).ravel())
    mesh.normals_split_custom_set_from_vertices(shape.normals.tolist())
    for material in materials:
        mesh.materials.append(material)
    mesh.polygons.foreach_set("material_index", shape.texels[shape.faces[:, 0], 2].astype(np.int32) % len(materials))
    return mesh


def _node(tree: Any, kind: str, *inputs: Any, **settings: Any) -> Any:
    """Each input is a value, a socket, a node's first output, or None for the default."""
    node = tree.nodes.new(f"ShaderNode{kind}")
    for name, value in settings.items():
        setattr(node, name, value)
    for socket, value in zip(node.inputs, inputs, strict=False):
        if isinstance(value, bpy.types.Node | bpy.types.NodeSocket):
            tree.links.new(value.outputs[0] if isinstance(value, bpy.types.Node) else value, socket)
        elif value is not None:
            socket.default_value = value
    return node


def _image(pixels: Array) -> Any:
    image = bpy.data.images.new("image", pixels.shape[1], len(pixels), alpha=True, float_buffer=True, is_data=True)
    image.alpha_mode = "CHANNEL_PACKED"
    image.pixels.foreach_set(pixels.astype(np.float32).ravel())
    return image


def _material(look: Look, texture: Array | None) -> Any:
    """As surface.frag colours a surface; water has no texture."""
    material = bpy.data.materials.new("material")
    material.use_nodes, material.cycles.emission_sampling = True, "NONE"
    tree = material.node_tree
    tree.nodes.clear()
    tint = _node(tree, "ObjectInfo").outputs["Color"]
    colour = _node(tree, "VectorMath", _node(tree, "Attribute", attribute_name="colours"), tint, operation="MULTIPLY")
    if texture is None:
        ripples = _node(tree, "TexNoise", _node(tree, "NewGeometry"), None, 0.5, 0)
        surface = _node(tree, "BsdfPrincipled", _node(tree, "Gamma", colour, GAMMA), 0, 0.08, 1.33)
        bump = _node(tree, "Bump", 0.08, 1)
        tree.links.new(ripples.outputs[0], bump.inputs["Height"])
        tree.links.new(bump.outputs[0], surface.inputs["Normal"])
    else:
        uv = _node(tree, "Attribute", attribute_name="texels").outputs["Vector"]
        detail = _node(tree, "TexImage", uv, image=_image(texture / 255 * (2, 2, 2, 1)))
        colour = _node(tree, "MixRGB", detail.outputs["Alpha"], (1, 1, 1, 1), colour)
        colour = _node(tree, "VectorMath", colour, detail, operation="MULTIPLY")
        surface = _node(tree, "BsdfDiffuse", _node(tree, "Gamma", colour, GAMMA))
    path = _node(tree, "LightPath")
    clear = _node(tree, "Math", np.exp(-look.haze_per_m), path.outputs["Ray Length"], operation="POWER")
    # The live renderer mixes haze into encoded colours, which is about this much of it in linear ones.
    haze = _node(tree, "Math", _node(tree, "Math", clear, -0.8, 0.8, operation="MULTIPLY_ADD"), 1.4, operation="POWER")
    haze = _node(tree, "Math", haze, path.outputs["Is Camera Ray"], operation="MULTIPLY")
    air = _node(tree, "Emission", (*(0.8 * np.array(look.horizon) + 0.2 * np.array(look.zenith)) ** GAMMA, 1))
    _node(tree, "OutputMaterial", _node(tree, "MixShader", haze, surface, air))
    return material


def _daylight(look: Look, sun: Array) -> None:
    """The sky is seen as it is, but lights the scene evenly, as in the live renderer."""
    scene = bpy.context.scene
    scene.world, scene.view_settings.view_transform = bpy.data.worlds.new("sky"), "Standard"
    scene.world.use_nodes, scene.world.cycles.sampling_method = True, "NONE"
    across, up = np.meshgrid(np.linspace(np.pi, -np.pi, 2 * SKY_ROWS), np.linspace(-np.pi / 2, np.pi / 2, SKY_ROWS))
    panorama = np.insert(sky_colours(look, _direction(across, up)).clip(0) ** GAMMA, 3, 1, axis=-1)
    tree = scene.world.node_tree
    tree.nodes.clear()
    diffuse, sky = (
        _node(tree, "LightPath").outputs["Is Diffuse Ray"],
        _node(tree, "TexEnvironment", image=_image(panorama)),
    )
    _node(
        tree,
        "OutputWorld",
        _node(
            tree, "Background", _node(tree, "MixRGB", diffuse, sky, (*np.multiply(look.skylight, SKY_STRENGTH), 1)), 1
        ),
    )

    lamp = bpy.data.objects.new("sun", bpy.data.lights.new("sun", "SUN"))
    lamp.data.color, lamp.data.energy = np.divide(look.sunlight, max(look.sunlight)), SUN_STRENGTH * max(look.sunlight)
    lamp.rotation_euler = Vector(_direction(sun[0], sun[1])).to_track_quat("Z", "Y").to_euler()
    scene.collection.objects.link(lamp)


def _direction(azimuth_rad: Array, elevation_rad: Array) -> Array:
    level = np.cos(elevation_rad)
    return np.stack([level * np.cos(azimuth_rad), level * np.sin(azimuth_rad), np.sin(elevation_rad)], axis=-1)
