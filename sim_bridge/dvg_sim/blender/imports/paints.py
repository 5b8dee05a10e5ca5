"""What a user's materials look like, as vertex colours and image textures."""

from dataclasses import dataclass
from typing import Any

import bpy
import numpy as np

from dvg_geometry.arrays import Array

MAX_IMAGES, MAX_SIDE, MAX_TEXELS = 2000, 2048, 130e6  # OpenGL promises 2048 layers
GREY = 0.5, 0.5, 0.5
_COLOUR_INPUTS = "Base Color", "Color"


@dataclass(frozen=True)
class Paint:
    """A linear colour, times an image where there is one. With neither, only Cycles can work it out."""

    colour: tuple[float, ...] | None = None
    image: Any = None
    uv_map: str = ""
    uv_matrix: Any = None


def paint_of(material: bpy.types.Material | None, mesh: bpy.types.Mesh) -> Paint:
    if material is None:
        return Paint(None if mesh.color_attributes else GREY)
    output = material.node_tree and material.node_tree.get_output_node("CYCLES")
    if not output or not getattr(material, "use_nodes", True):
        return Paint(tuple(material.diffuse_color[:3]))
    socket, factor = _colour_socket(output.inputs["Surface"]), np.ones(3)
    if socket is None:
        return Paint()
    if not socket.is_linked:
        return Paint(tuple(socket.default_value[:3]))
    node = socket.links[0].from_node
    if getattr(node, "blend_type", None) == "MULTIPLY":  # glTF's colour factor
        first, second = [each for each in node.inputs if each.type == "RGBA" and each.enabled][:2]
        if first.is_linked and not second.is_linked:
            node, factor = first.links[0].from_node, np.array(second.default_value[:3])
    if node.type != "TEX_IMAGE" or node.image is None or node.projection != "FLAT" or not mesh.uv_layers:
        return Paint()
    uv, matrix = _source(node.inputs["Vector"]), np.eye(3)[:2]
    if uv and uv.type == "MAPPING" and uv.vector_type == "POINT":
        (x, y, _), (_, _, turn), (width, height, _) = (
            uv.inputs[n].default_value for n in ("Location", "Rotation", "Scale")
        )
        cos, sin = np.cos(turn), np.sin(turn)
        uv, matrix = (
            _source(uv.inputs["Vector"]),
            np.array([[cos * width, -sin * height, x], [sin * width, cos * height, y]]),
        )
    if uv and uv.type != "UVMAP" and not (uv.type == "TEX_COORD" and uv.outputs["UV"].is_linked):
        return Paint()
    return Paint(tuple(factor), node.image, getattr(uv, "uv_map", ""), matrix)


def _source(socket: Any) -> Any:
    return socket.links[0].from_node if socket.is_linked else None


def _colour_socket(shader: Any) -> Any:
    """Looks through the mixes that make a material unlit or transparent, as map tiles have."""
    if (node := _source(shader)) is None or node.type == "BSDF_TRANSPARENT":
        return None
    if node.type == "MIX_SHADER":
        solid = [each for each in node.inputs[1:] if (part := _source(each)) and part.type != "BSDF_TRANSPARENT"]
        return _colour_socket(solid[0]) if len(solid) == 1 else None
    if (
        node.type == "BSDF_PRINCIPLED"
        and node.inputs["Emission Color"].is_linked
        and not node.inputs["Base Color"].is_linked
    ):
        return node.inputs["Emission Color"]
    return next((node.inputs[name] for name in _COLOUR_INPUTS if name in node.inputs and node.type != "GROUP"), None)


def baked_colours(mesh: bpy.types.Mesh, matrix: Array) -> Array:
    """Linear, for each vertex. The mesh is baked in a scene of its own, since Cycles loads all that is in one."""
    colours = np.empty((len(mesh.vertices), 4), np.float32)
    if not any(mesh.materials):
        painted = mesh.color_attributes[0]
        values, owners = np.empty((len(painted.data), 4), np.float32), np.empty(len(mesh.loops), np.int32)
        painted.data.foreach_get("color", values.ravel())
        mesh.loops.foreach_get("vertex_index", owners)
        colours[owners if painted.domain == "CORNER" else slice(None)] = values
        return colours[:, :3]
    scene, item = bpy.data.scenes.new("bake"), bpy.data.objects.new("bake", mesh)
    item.matrix_world = matrix.T.tolist()
    scene.collection.objects.link(item)
    scene.render.engine, scene.cycles.samples, layer = "CYCLES", 1, scene.view_layers[0]
    mesh.color_attributes.active_color = mesh.color_attributes.new("dvg", "FLOAT_COLOR", "POINT")
    item.select_set(True, view_layer=layer)
    layer.objects.active = item
    context = {"active_object": item, "object": item, "selected_objects": [item], "selected_editable_objects": [item]}
    with bpy.context.temp_override(scene=scene, view_layer=layer, **context):
        for kind in ("DIFFUSE", "GLOSSY", "TRANSMISSION", "EMIT"):  # the first that has any colour
            bpy.ops.object.bake(type=kind, pass_filter=set() if kind == "EMIT" else {"COLOR"}, target="VERTEX_COLORS")
            mesh.color_attributes["dvg"].data.foreach_get("color", colours.ravel())
            if colours[:, :3].max() > 0.01:
                break
    bpy.data.scenes.remove(scene)
    return colours[:, :3]


def texture_layers(images: list[Any]) -> Array:
    """A plain layer, then each image. All are one size, which falls as their number grows."""
    largest = max([max(image.size) for image in images], default=16)
    side = 2 ** int(np.log2(min(2 * largest - 1, MAX_SIDE, np.sqrt(MAX_TEXELS / (len(images) + 1)))))
    layers = np.full((len(images) + 1, side, side, 4), 255, np.uint8)
    layers[..., :3] = 128
    for layer, image in zip(layers[1:], images, strict=True):
        image.scale(side, side)
        pixels = np.empty((side, side, image.channels), np.float32)
        image.pixels.foreach_get(pixels.ravel())
        layer[..., :3] = 255 * (encoded(pixels[..., :3]) if image.is_float else pixels[..., :3])
        image.buffers_free()
    return layers


def encoded(linear: Array) -> Array:
    return np.clip(linear, 0, 1) ** (1 / 2.2)
