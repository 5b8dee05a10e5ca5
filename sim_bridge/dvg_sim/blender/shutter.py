"""Takes pictures of the staged scene with Cycles."""

from pathlib import Path

import bpy
import numpy as np
import OpenImageIO

from dvg_geometry.arrays import Array
from dvg_sim import FAR_M, NEAR_M

GPU_KINDS = "OPTIX", "CUDA", "HIP", "ONEAPI"


def prepare(blender_from_scene: Array) -> str:
    scene = bpy.context.scene
    scene["from_scene"] = blender_from_scene.ravel().tolist()
    scene.camera = bpy.data.objects.new("camera", bpy.data.cameras.new("camera"))
    scene.collection.objects.link(scene.camera)
    render, cycles = scene.render, scene.cycles
    render.engine, render.use_persistent_data, render.resolution_percentage = "CYCLES", True, 100
    render.pixel_aspect_x = render.pixel_aspect_y = 1
    render.film_transparent, render.use_file_extension, render.dither_intensity = False, False, 0
    cycles.time_limit, cycles.seed, cycles.use_animated_seed, cycles.use_light_tree = 0, 0, False, False
    bpy.context.view_layer.use_pass_z, bpy.context.view_layer.samples = True, 0
    preferences = bpy.context.preferences.addons["cycles"].preferences
    for kind in GPU_KINDS:
        if gpus := [device for device in preferences.get_devices_for_type(kind) if device.type == kind]:
            preferences.compute_device_type, cycles.device = kind, "GPU"
            for gpu in gpus:
                gpu.use = True
            return str(gpus[0].name)
    cycles.device = "CPU"
    return "the CPU"


def shoot(lens: list[float], pose: list[list[float]], samples: int, quick: bool, depth: bool, out: str) -> None:
    """Writes a .npy of RGB bytes, or of metres. `lens` is a Pinhole's fields, and `pose` the optical frame's matrix."""
    scene, (width, height, fx, fy, cx, cy) = bpy.context.scene, lens
    matrix = np.reshape(scene["from_scene"], (4, 4)) @ pose @ np.diag([1, -1, -1, 1])
    units_per_m = float(np.linalg.norm(matrix[:3, 0]))
    scene.camera.matrix_world = (matrix / (*[units_per_m] * 3, 1)).T.tolist()
    camera, render, cycles = scene.camera.data, scene.render, scene.cycles
    camera.sensor_fit, camera.sensor_width, camera.lens = "HORIZONTAL", 36, 36 * fx / width
    camera.shift_x, camera.shift_y = ((width - 1) / 2 - cx) / width, (cy - (height - 1) / 2) * fx / fy / width
    camera.clip_start, camera.clip_end = NEAR_M * units_per_m, FAR_M * units_per_m
    render.pixel_aspect_x, render.pixel_aspect_y = max(fy / fx, 1), max(fx / fy, 1)
    render.resolution_x, render.resolution_y = int(width), int(height)
    cycles.samples, cycles.use_denoising, cycles.use_adaptive_sampling = samples, not depth, not quick
    cycles.max_bounces, cycles.denoising_prefilter = (1, "NONE") if quick else (12, "ACCURATE")
    cycles.denoising_quality, cycles.filter_width = "FAST" if quick else "HIGH", 0.01 if depth else 1.5

    settings = render.image_settings
    if hasattr(settings, "media_type"):  # from Blender 5
        settings.media_type = "MULTI_LAYER_IMAGE" if depth else "IMAGE"
        settings.use_exr_interleave = True  # all passes in one part
    settings.file_format = "OPEN_EXR_MULTILAYER" if depth else "BMP"
    if depth:
        settings.color_depth, settings.exr_codec = "32", "NONE"
    else:
        settings.color_mode = "RGB"
    render.filepath = str(Path(out).with_suffix(".exr" if depth else ".bmp"))
    bpy.ops.render.render(write_still=True)
    np.save(out, _depth(render.filepath) / units_per_m if depth else _colour(render.filepath))


def _colour(path: str) -> Array:
    image = OpenImageIO.ImageInput.open(path)
    return image.read_image(0, 0, 0, 3, "uint8")


def _depth(path: str) -> Array:
    image = OpenImageIO.ImageInput.open(path)
    channel = next(index for index, name in enumerate(image.spec().channelnames) if name.endswith(".Depth.Z"))
    return image.read_image(0, 0, channel, channel + 1, "float")[..., 0]
