"""The live renderer: draws a baked scene with OpenGL on EGL, on the CPU where there is no GPU."""

import math
from dataclasses import asdict
from functools import cache
from pathlib import Path
from typing import Any

import moderngl
import numpy as np

from dvg_geometry.arrays import Array
from dvg_geometry.camera import Pinhole
from dvg_geometry.errors import DvgError
from dvg_geometry.frames import camera_rotation
from dvg_geometry.pose import Pose
from dvg_sim import FAR_M, NEAR_M
from dvg_sim.baked import BakedScene, Surface
from dvg_sim.blender.generators.textures import SIZE
from dvg_sim.look import Look, clouds
from dvg_sim.materials import Materials

SHADOW_PIXELS = 3072
SHADOW_BIAS_RADIUS_M = 400  # in a larger scene the shadows' pixels are larger, and surfaces would shade themselves
MAX_DEVICES = 8
OVERVIEW_TRIANGLES = 30e6  # past this, shadows and heights are drawn from the coarser versions
_SHADERS = Path(__file__).parent / "shaders"


@cache
def gl_context() -> moderngl.Context:
    """On the first GPU that works, or else on the software rasteriser."""
    software, cause = None, ""
    for index in range(MAX_DEVICES):
        try:
            gl = moderngl.create_context(standalone=True, backend="egl", require=330, device_index=index)
        except Exception as error:  # moderngl raises nothing narrower
            cause = cause or str(error)
            continue
        if "llvmpipe" not in gl.info["GL_RENDERER"]:
            return gl
        software = gl
    if software is None:
        raise DvgError(f"OpenGL did not start ({cause}); install libegl1, libgl1 and libgl1-mesa-dri")
    return software.__enter__()


@cache
def _program(vertex_file: str, fragment_file: str, variant: str = "SOLID") -> moderngl.Program:
    head = f"#version 330\n#define {variant}\n" + (_SHADERS / "haze.glsl").read_text()
    vertex, sky, fragment = ((_SHADERS / file).read_text() for file in (vertex_file, "sky.glsl", fragment_file))
    return gl_context().program(vertex_shader=head + vertex, fragment_shader=head + sky + fragment)


@cache
def _target(width: int, height: int) -> moderngl.Framebuffer:
    gl, size = gl_context(), (width, height)
    picture = gl.texture(size, 4)
    picture.repeat_x = picture.repeat_y = False
    return gl.framebuffer(picture, gl.depth_renderbuffer(size))


@cache
def _depth_target(width: int, height: int) -> moderngl.Framebuffer:
    return gl_context().framebuffer(depth_attachment=gl_context().depth_texture((width, height)))


class Renderer:
    """Poses are optical frames in the scene's coordinates. Use a renderer only on the thread that made it."""

    def __init__(self, scene: BakedScene, look: Look | None = None) -> None:
        self._gl = gl = gl_context()
        gl.gc_mode = "auto"
        self._scene = scene
        self.look = look or Look()
        boxes = scene.instance_boxes()
        self._centres, self._halves = boxes.mean(axis=1), (boxes[:, 1] - boxes[:, 0]) / 2
        self._middle = np.append(scene.centre, scene.start[2])
        self._instances = np.hstack([scene.instance_matrix.reshape(-1, 12), scene.instance_tint])
        self._vertices = gl.buffer(np.hstack([scene.positions, scene.normals, scene.colours, scene.texels]))
        self._faces = gl.buffer(scene.faces)
        self._batch = gl.buffer(reserve=self._instances.nbytes, dynamic=True)
        self._solid = "IMPORTED" if scene.two_sided else "SOLID"
        self._arrays = {variant: self._vertex_array(variant) for variant in (self._solid, "WATER", "DEPTH")}
        self._sky = gl.vertex_array(_program("screen.vert", "sky.frag"), [])
        self._shrink = gl.vertex_array(_program("screen.vert", "shrink.frag"), [])

        self._textures = gl.texture_array(scene.textures.shape[2::-1], 4, scene.textures)
        self._clouds = gl.texture((SIZE, SIZE), 1, (255 * clouds()).astype(np.uint8))
        for texture in (self._textures, self._clouds):
            texture.build_mipmaps()
            texture.filter = (moderngl.LINEAR_MIPMAP_NEAREST, moderngl.LINEAR)
        self._shadows = gl.framebuffer(depth_attachment=gl.depth_texture((SHADOW_PIXELS, SHADOW_PIXELS)))
        shadows = self._shadows.depth_attachment
        shadows.compare_func, shadows.repeat_x, shadows.repeat_y = "<=", False, False
        self.move_sun(*scene.sun)

    def repaint(self, materials: Materials) -> None:
        self._instances[:, 12:] = materials.instance_tint
        self._textures.write(np.ascontiguousarray(materials.textures))
        self._textures.build_mipmaps()
        self._textures.filter = self._clouds.filter

    def move_sun(self, azimuth_rad: float, elevation_rad: float) -> None:
        """The next picture draws the whole scene's shadows, which takes about a second."""
        view = Pose(self._middle, camera_rotation(azimuth_rad + math.pi, -elevation_rad))
        radius_m = float(self._scene.radius_m) + 20
        self._sun = -view.rotation.as_matrix()[:, 2]
        extent = np.array([radius_m, radius_m * math.sin(elevation_rad) + 0.25 * radius_m, 1000 + radius_m, 1])
        self._shadow_from_world = view.inverse().matrix() / extent[:, None]
        self._shadows_drawn = False

    def colour(self, camera: Pinhole, pose: Pose, supersample: float = 1.0) -> Array:
        """(height, width, 3) RGB bytes, drawn up to twice as large and shrunk to smooth the edges."""
        if not self._shadows_drawn:
            casting = self._within(float(self._scene.radius_m) - 10) & ~self._is(Surface.WATER)
            self._draw_depth(self._shadows, self._shadow_from_world, casting, self._overview_meshes(), rim=1)
            self._shadows_drawn = True
        clip_from_world = _projection(camera, FAR_M) @ pose.inverse().matrix()
        shown, distance_m = self._in_view(clip_from_world, pose.position)
        # A model's detail follows its size in the picture.
        level = (distance_m[:, None] * min(1.5, 320 / camera.fx) > self._scene.instance_reach[shown]).sum(axis=1)
        order = np.argsort(distance_m)
        order = order[level[order] < 3]
        shown, meshes = shown[order], (self._scene.instance_mesh[shown] + level)[order]

        ray_from_clip = pose.rotation.as_matrix() @ np.linalg.inv(_projection(camera, FAR_M)[[0, 1, 3], :3])
        uniforms = asdict(self.look) | {"eye": pose.position, "sun": self._sun, "ray_from_clip": ray_from_clip}
        uniforms |= {"clip_from_world": clip_from_world, "shadow_from_world": self._shadow_from_world}
        uniforms["shadow_bias"] = max(float(self._scene.radius_m) / SHADOW_BIAS_RADIUS_M, 1.0)
        for unit, name in enumerate(("textures", "clouds", "shadows")):
            (self._textures, self._clouds, self._shadows.depth_attachment)[unit].use(unit)
            uniforms[name] = unit
        target = _target(round(camera.width * supersample), round(camera.height * supersample))
        result = _target(camera.width, camera.height)
        target.use()
        target.clear()
        self._gl.enable_only(moderngl.DEPTH_TEST | moderngl.CULL_FACE * (not self._scene.two_sided))
        self._gl.front_face = "cw"  # the picture is drawn upside down, so that its rows read back top first
        water = self._is(Surface.WATER)[shown]
        self._draw(self._solid, uniforms, shown[~water], meshes[~water])
        self._draw("WATER", uniforms, shown[water], meshes[water])
        self._gl.enable_only(moderngl.DEPTH_TEST)
        _set_uniforms(self._sky.program, uniforms)
        self._sky.render(vertices=3)
        if target is not result:
            result.use()
            target.color_attachments[0].use(0)
            self._gl.enable_only(moderngl.NOTHING)
            self._shrink.render(vertices=3)
        rgba = np.frombuffer(result.read(components=4), np.uint8).reshape(camera.height, camera.width, 4)
        return np.stack([rgba[..., 0], rgba[..., 1], rgba[..., 2]], axis=-1)

    def depth(self, camera: Pinhole, pose: Pose, range_m: float) -> Array:
        """Metres along the optical axis to the true surfaces; +Inf where nothing is in range (REP 117, 118)."""
        clip_from_world = _projection(camera, range_m) @ pose.inverse().matrix()
        target = _depth_target(camera.width, camera.height)
        shown = self._in_view(clip_from_world, pose.position)[0]
        self._draw_depth(target, clip_from_world, shown, self._scene.instance_mesh)
        window = _read_depth(target)
        depth_m = NEAR_M * range_m / (range_m * (1 - window) + window * NEAR_M)
        return np.where(window < 1, depth_m, np.inf).astype(np.float32)

    def heights(self, half_width_m: float, pixels: int, surfaces: tuple[Surface, ...]) -> Array:
        """The highest of these surfaces, on a square grid round the scene's centre, indexed [y, x]."""
        clip_from_world = np.diag([1 / half_width_m, 1 / half_width_m, -1 / 1000, 1])
        clip_from_world[:3, 3] = -clip_from_world[:3, :3] @ self._middle
        target = _depth_target(pixels, pixels)
        chosen = self._within(half_width_m) & np.isin(self._scene.instance_surface, surfaces)
        self._draw_depth(target, clip_from_world, chosen, self._overview_meshes())
        return float(self._middle[2]) + 1000 * (1 - 2 * _read_depth(target))

    def _within(self, half_width_m: float) -> Array:
        return (np.abs(self._centres - self._middle) - self._halves)[:, :2].max(axis=1) < half_width_m

    def _overview_meshes(self) -> Array:
        scene = self._scene
        coarsest = (np.diff(scene.instance_reach, axis=1) > 0).sum(axis=1)
        for level in range(3):
            meshes = scene.instance_mesh + np.minimum(level, coarsest)
            if np.diff(scene.mesh_faces)[meshes].sum() < OVERVIEW_TRIANGLES:
                break
        return meshes

    def _is(self, surface: Surface) -> Array:
        return self._scene.instance_surface == int(surface)

    def _in_view(self, clip_from_world: Array, eye: Array) -> tuple[Array, Array]:
        """The instances whose boxes reach into the view, and how far away each one's middle is."""
        x, y, z, w = clip_from_world
        planes = np.array([w + x, w - x, w + y, w - y, w - z])
        reach = planes[:, :3] @ self._centres.T + np.abs(planes[:, :3]) @ self._halves.T + planes[:, 3:]
        shown = np.flatnonzero(reach.min(axis=0) > 0)
        return shown, np.linalg.norm(self._centres[shown] - eye, axis=1)

    def _draw_depth(
        self, target: moderngl.Framebuffer, clip_from_world: Array, chosen: Array, meshes: Array, rim: int = 0
    ) -> None:
        """`rim` pixels stay empty all round, so that what lies outside a shadow map is lit."""
        shown = np.arange(len(self._instances))[chosen]
        target.use()
        target.scissor = None
        target.clear()
        target.scissor = (rim, rim, target.width - 2 * rim, target.height - 2 * rim)
        self._gl.enable_only(moderngl.DEPTH_TEST)
        self._draw("DEPTH", {"clip_from_world": clip_from_world}, shown, meshes[shown])

    def _draw(self, variant: str, uniforms: dict[str, Any], shown: Array, meshes: Array) -> None:
        """One call for each mesh, in the order in which the meshes first appear: nearest first hides the most."""
        array, starts = self._arrays[variant], 3 * self._scene.mesh_faces
        _set_uniforms(array.program, uniforms)
        for mesh in dict.fromkeys(meshes.tolist()):
            batch = self._instances[shown[meshes == mesh]]
            self._batch.write(batch)
            array.render(first=int(starts[mesh]), vertices=int(starts[mesh + 1] - starts[mesh]), instances=len(batch))

    def _vertex_array(self, variant: str) -> moderngl.VertexArray:
        content = [
            (self._vertices, "3f 3f 4f 3f", "position", "normal", "colour", "texel"),
            (self._batch, "4f 4f 4f 3f/i", "row_x", "row_y", "row_z", "tint"),
        ]
        program = _program("surface.vert", "surface.frag", variant)
        return self._gl.vertex_array(program, content, self._faces, skip_errors=True)


def _projection(camera: Pinhole, far_m: float) -> Array:
    """Optical coordinates to OpenGL's clip space."""
    width, height = camera.width, camera.height
    return np.array(
        [
            [2 * camera.fx / width, 0, (2 * camera.cx + 1) / width - 1, 0],
            [0, 2 * camera.fy / height, (2 * camera.cy + 1) / height - 1, 0],
            [0, 0, (far_m + NEAR_M) / (far_m - NEAR_M), -2 * far_m * NEAR_M / (far_m - NEAR_M)],
            [0, 0, 1, 0],
        ]
    )


def _read_depth(target: moderngl.Framebuffer) -> Array:
    return np.frombuffer(target.depth_attachment.read(), np.float32).reshape(target.height, target.width)


def _set_uniforms(program: moderngl.Program, values: dict[str, Any]) -> None:
    for name in values.keys() & set(program):
        value = values[name]
        program[name].value = tuple(np.ravel(value, order="F")) if np.ndim(value) else value
