"""Run with bpy: writes one yard, as users' tools would save it, into the folder given.

In metres with Z up: 80 m of chequered ground, a 6 m red cube at (20, 0), and three instanced 10 m poles at y = 15.
"""

import sys
from pathlib import Path

import bpy
import numpy as np

folder = Path(sys.argv[1])
bpy.ops.wm.read_factory_settings(use_empty=True)
scene = bpy.context.scene


def material(item, make=None, colour=(1, 1, 1, 1)):
    paint = bpy.data.materials.new(item.name)
    surface = paint.node_tree.nodes["Principled BSDF"]
    surface.inputs["Base Color"].default_value = colour
    if make:
        paint.node_tree.links.new(make(paint.node_tree.nodes), surface.inputs["Base Color"])
    item.data.materials.append(paint)
    return paint.node_tree


def picture(nodes):
    """Blue where x and y are both negative or both positive, and yellow elsewhere."""
    image, node = bpy.data.images.new("ground", 32, 32), nodes.new("ShaderNodeTexImage")
    halves = np.arange(32) // 16
    image.pixels = np.where((halves == halves[:, None])[..., None], (0, 0, 1, 1), (1, 1, 0, 1)).ravel().tolist()
    image.save(filepath=str(folder / "ground.png"))
    node.image = bpy.data.images.load(str(folder / "ground.png"))
    return node.outputs[0]


def green_noise(nodes):
    noise, ramp = nodes.new("ShaderNodeTexNoise"), nodes.new("ShaderNodeValToRGB")
    ramp.color_ramp.elements[0].color, ramp.color_ramp.elements[1].color = (0, 0.5, 0, 1), (0, 0.9, 0, 1)
    nodes.id_data.links.new(noise.outputs[0], ramp.inputs[0])
    return ramp.outputs[0]


def add(kind, **settings):
    getattr(bpy.ops.mesh, f"primitive_{kind}_add")(**settings)
    return bpy.context.object


material(add("grid", size=80, x_subdivisions=90, y_subdivisions=90), picture)
material(add("cube", size=6, location=(20, 0, 3)), colour=(0.8, 0, 0, 1))
pole = add("cylinder", radius=0.05, depth=10, location=(0, 0, 5))
poles = bpy.data.collections.new("poles")
pole.users_collection[0].objects.unlink(pole)
poles.objects.link(pole)
for x in (-10, 0, 10):
    bpy.ops.object.collection_instance_add(collection="poles", location=(x, 15, 0))

bpy.ops.export_scene.gltf(filepath=str(folder / "yard.glb"))
bpy.ops.export_scene.gltf(filepath=str(folder / "yard.gltf"), export_format="GLTF_SEPARATE")
bpy.ops.wm.obj_export(filepath=str(folder / "y up.obj"), path_mode="RELATIVE")
bpy.ops.wm.obj_export(filepath=str(folder / "z-up.obj"), forward_axis="Y", up_axis="Z", path_mode="RELATIVE")
bpy.ops.wm.obj_export(filepath=str(folder / "tiny.obj"), global_scale=0.01, path_mode="RELATIVE")

# The .blend is in centimetres. It also has what Infinigen's have: a procedural material, an atmosphere, geometry nodes,
# something hidden only from the viewport, and something hidden from renders.
material(add("uv_sphere", radius=3, location=(20, -12, 3)), green_noise)
bpy.context.object.hide_viewport = True
add("cube", size=4, location=(10, 0, 6)).hide_render = True
air = material(add("cube", size=300))
air.links.clear()
air.links.new(air.nodes.new("ShaderNodeVolumeAbsorption").outputs[0], air.nodes["Material Output"].inputs["Volume"])
air.nodes["Volume Absorption"].inputs["Density"].default_value = 0
tree = bpy.data.node_groups.new("posts", "GeometryNodeTree")
tree.interface.new_socket("Geometry", in_out="OUTPUT", socket_type="NodeSocketGeometry")
line, cube, copies, output = (
    tree.nodes.new(kind)
    for kind in ("GeometryNodeMeshLine", "GeometryNodeMeshCube", "GeometryNodeInstanceOnPoints", "NodeGroupOutput")
)
for source, target in ((line, copies.inputs[0]), (cube, copies.inputs["Instance"]), (copies, output.inputs[0])):
    tree.links.new(source.outputs[0], target)
add("plane", location=(-20, -20, 0.5)).modifiers.new("posts", "NODES").node_group = tree
bpy.ops.object.camera_add(location=(0, 0, 6), rotation=(np.pi / 2, 0, -np.pi / 2))
scene.camera = bpy.context.object
root = bpy.data.objects.new("root", None)
for item in scene.objects:
    item.parent = root
scene.collection.objects.link(root)
root.scale, scene.unit_settings.scale_length = (100,) * 3, 0.01

# Each of these would leave a file if it ran.
mark = f"open({str(folder / 'ran')!r}, 'w')"
script = bpy.data.texts.new("start.py")
script.write(mark)
script.use_module = True
root.driver_add("location", 0).driver.expression = f"{mark} and 0"
scene.render.use_freestyle, freestyle = True, bpy.context.view_layer.freestyle_settings
freestyle.mode, freestyle.modules.new().script = "SCRIPT", script
bpy.ops.wm.save_as_mainfile(filepath=str(folder / "yard.blend"))
(folder / "ran").unlink(missing_ok=True)
