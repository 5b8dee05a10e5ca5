"""Turns a user's scene into a baked one. Its finest meshes keep every triangle; those seen from afar are coarser."""

import math
import os
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import bpy
import numpy as np

from dvg_geometry.arrays import Array
from dvg_geometry.errors import DvgError
from dvg_sim.baked import BakedScene, Surface
from dvg_sim.blender.generators.shapes import Shape, join, unit
from dvg_sim.blender.imports import paints
from dvg_sim.blender.imports.capture import Model, capture
from dvg_sim.blender.imports.opening import open_file

PART_TRIANGLES = 4096  # a larger mesh is split, so that most of it can be passed over
LOOSE_TRIANGLES = 500
MAX_PARTS = 2_000_000
MIN_SIZE_M, MAX_REACH_M, MAX_AREA_M = 8.0, 30_000.0, 2000.0
CELLS = 20, 5  # across a part, in its two coarser versions
PIXELS_PER_RADIAN = 320 / 5  # a coarser version is drawn once its cells are five pixels wide
GROUND_M = 25.0  # anything wider than this, and not as tall, is ground
_UNITS = "name it in a YAML file that sets metres_per_unit, as docs/scenes.md describes"


def convert(file: str, up: str | None, metres_per_unit: float | None, out: str) -> dict[str, Any]:
    """Returns notes for the user, the files that were read, and the x, y, z and yaw of the scene's camera."""
    to_scene, camera = open_file(file, up, metres_per_unit), None
    if item := bpy.context.scene.camera or next((o for o in bpy.context.scene.objects if o.type == "CAMERA"), None):
        placed = to_scene @ np.array(item.matrix_world)
        camera = [*placed[:3, 3], math.atan2(-placed[1, 2], -placed[0, 2])]
    used = [*bpy.data.images, *bpy.data.libraries]
    files = [file, *(bpy.path.abspath(each.filepath, library=each.library) for each in used if each.filepath)]
    files += [str(path) for path in Path(file).parent.iterdir() if path.suffix.lower() in (".mtl", ".bin")]

    models, images = [model for model in capture() if model.mesh.polygons], {}  # type: ignore[var-annotated]
    if not models:
        raise DvgError(
            f"{file} shows no surfaces; check that it holds meshes, and that they are not hidden from renders"
        )
    shapes: list[Shape] = []
    rows = []
    for whole, matrices, ground in _placed(models, to_scene, images):
        scales = np.linalg.norm(matrices[:, :3, :3], axis=1).max(axis=1)
        for part in _split(whole):
            versions, reach = _versions(part)
            rows.append((np.full(len(matrices), len(shapes)), np.outer(scales, reach), matrices[:, :3], ground))
            shapes += versions
    if sum(len(row[0]) for row in rows) > MAX_PARTS:
        raise DvgError(f"{file} has too many copies of large meshes; use fewer instances, or decimate them")
    meshes, reach_m, matrices, ground = map(np.concatenate, zip(*rows, strict=True))
    whole, kept = join(shapes), [image for image, layer in images.items() if layer]
    parts = {
        "positions": whole.positions.astype(np.float32),
        "normals": whole.normals.astype(np.float32),
        "colours": np.insert(whole.colours, 3, 1, axis=1).astype(np.float32),
        "texels": whole.texels.astype(np.float32),
        "faces": whole.faces.astype(np.int32),
        "mesh_faces": np.cumsum([0] + [len(shape.faces) for shape in shapes]),
        "instance_mesh": meshes,
        "instance_reach": reach_m.astype(np.float32),
        "instance_matrix": matrices.astype(np.float32),
        "instance_tint": np.ones((len(meshes), 3), np.float32),
        "instance_surface": np.where(ground | (not ground.any()), int(Surface.GROUND), int(Surface.OBSTACLE)),
        "textures": paints.texture_layers(kept),
        "two_sided": np.array(True),
    }
    unplaced = dict.fromkeys(("radius_m", "area", "start", "sun"), np.zeros(4))
    boxes = BakedScene(**parts, **unplaced).instance_boxes()
    low, high = boxes[:, 0].min(axis=0), boxes[:, 1].max(axis=0)
    size = "{:g} x {:g} x {:g} m".format(*(high - low).round(2))
    if (high - low).max() < MIN_SIZE_M:
        raise DvgError(f"{file} is only {size}; if its units are not metres, {_UNITS}")
    if np.abs([low, high]).max() > MAX_REACH_M:
        raise DvgError(
            f"{file} is {size} and reaches over {MAX_REACH_M / 1000:g} km from its origin; centre it, or {_UNITS}"
        )
    middle = np.clip(camera[:2], low[:2], high[:2]) if camera else (low + high)[:2] / 2
    area = np.array([np.maximum(low[:2], middle - MAX_AREA_M / 2), np.minimum(high[:2], middle + MAX_AREA_M / 2)])
    placed_parts = unplaced | {"area": area, "radius_m": np.array(np.ptp(area, axis=0).max() / 2 + 20)}
    BakedScene(**parts, **placed_parts).save(Path(out))

    notes = [f"It is {size}, with {np.diff(parts['mesh_faces'])[meshes].sum():,} triangles and {len(kept)} textures."]
    if up is None and Path(file).suffix.lower() == ".obj":
        notes.append(
            f"Its {bpy.context.scene['up'].upper()} axis is taken as up; docs/scenes.md says how to change that."
        )
    if lost := [os.path.basename(image.filepath) or image.name for image, layer in images.items() if not layer]:
        notes.append(
            f"{len(lost)} textures are missing or past the first {paints.MAX_IMAGES}, and are drawn grey: {lost[0]}"
        )
    return {"notes": notes, "files": files, "camera": camera}


def _placed(models: list[Model], to_scene: Array, images: dict[Any, int]) -> Iterator[tuple[Shape, Array, Array]]:
    """Each shape, its matrices, and which of its copies are ground. Small ones are joined, to be drawn at once."""
    loose: dict[bool, list[Shape]] = {False: [], True: []}
    for model in models:
        matrices, shape = to_scene @ np.array(model.matrices), _shape(model, images)
        if not (np.isfinite(shape.positions).all() and np.isfinite(matrices).all()):
            raise DvgError(f"the coordinates of the mesh {model.mesh.name!r} are not numbers; repair it")
        spans = np.abs(matrices[:, :3, :3]) @ np.ptp(shape.positions, axis=0)
        ground = spans[:, :2].min(axis=1) > np.maximum(GROUND_M, spans[:, 2])
        if len(shape.faces) * len(matrices) > LOOSE_TRIANGLES:
            yield shape, matrices, ground
            continue
        for matrix, is_ground in zip(matrices[:, :3], ground, strict=True):
            linear = matrix[:, :3]
            normals = unit(shape.normals @ np.cross(linear[[1, 2, 0]], linear[[2, 0, 1]]).T)
            loose[is_ground].append(
                replace(shape, positions=shape.positions @ linear.T + matrix[:, 3], normals=normals)
            )
    yield from ((join(shapes), np.eye(4)[None], np.array([kind])) for kind, shapes in loose.items() if shapes)


def _read(items: Any, name: str, columns: int, kind: type = np.float32) -> Array:
    values: Array = np.empty((len(items), columns), kind)
    items.foreach_get(name, values.ravel())
    return values


def _shape(model: Model, images: dict[Any, int]) -> Shape:
    """`images` gains the layer of each one that the mesh uses, or 0 if it has none."""
    mesh = model.mesh
    loops = _read(mesh.loop_triangles, "loops", 3, np.int32).ravel()
    slots = _read(mesh.loop_triangles, "material_index", 1, np.int32).repeat(3).clip(0, max(len(mesh.materials) - 1, 0))
    vertices = _read(mesh.loops, "vertex_index", 1, np.int32)[loops, 0]
    colours, texels, baked = np.empty((len(loops), 3), np.float32), np.zeros((len(loops), 3), np.float32), None
    for slot in np.unique(slots):
        paint, chosen = paints.paint_of(mesh.materials[slot] if mesh.materials else None, mesh), slots == slot
        if paint.colour is None:
            baked = paints.baked_colours(mesh, model.matrices[0]) if baked is None else baked
        colours[chosen] = paints.encoded(
            np.array(paint.colour) if baked is None or paint.colour else baked[vertices[chosen]]
        )
        if paint.image:
            room = (count := max(images.values(), default=0)) < paints.MAX_IMAGES
            layer = images.setdefault(paint.image, count + 1 if room and paint.image.size[0] else 0)
            uv = _read((mesh.uv_layers.get(paint.uv_map) or mesh.uv_layers[0]).uv, "vector", 2)[loops[chosen]]
            texels[chosen] = np.insert(uv @ paint.uv_matrix[:, :2].T + paint.uv_matrix[:, 2], 2, layer, axis=1)
            colours[chosen] *= 0.5 if layer else 0.7  # a texel of one half leaves a colour as it is
    normals = _read(mesh.corner_normals, "vector", 3)[loops]
    # Corners that are alike become one vertex.
    likeness = np.column_stack([slots, (normals * 4).round(), (texels[:, :2] * 4096).round()]).astype(np.int64)
    keys = vertices.astype(np.int64) << 32 | (likeness @ (7, 131, 8191, 524287, 15485863, 2147483629)) & 0xFFFFFFFF
    _, first, faces = np.unique(keys, return_index=True, return_inverse=True)
    positions = _read(mesh.vertices, "co", 3)[vertices[first]]
    return Shape(positions, normals[first], colours[first], texels[first], faces.reshape(-1, 3))


def _split(shape: Shape) -> list[Shape]:
    centres, waiting, parts = shape.positions[shape.faces].mean(axis=1), [np.arange(len(shape.faces))], []
    while waiting:
        if len(faces := waiting.pop()) <= PART_TRIANGLES:
            parts.append(shape.part(faces))
        else:
            along = centres[faces, np.ptp(centres[faces], axis=0).argmax()]
            waiting += np.array_split(faces[np.argpartition(along, len(faces) // 2)], 2)
    return parts


def _versions(part: Shape) -> tuple[list[Shape], list[float]]:
    """The part, any coarser versions that are worth having, and how far away each is drawn."""
    versions, reach, size = [part], [], float(np.ptp(part.positions, axis=0).max())
    for cells in CELLS if len(part.faces) > 200 and size > 0 else ():
        coarse = _clustered(part, size / cells)
        if 0 < len(coarse.faces) < 0.6 * len(versions[-1].faces):
            versions.append(coarse)
            reach.append(size / 2 + size / cells * PIXELS_PER_RADIAN)
    farthest = max([6 * size * PIXELS_PER_RADIAN, *reach])  # under a pixel wide
    return versions, [*reach, *[farthest] * (3 - len(reach))]


def _clustered(part: Shape, cell: float) -> Shape:
    """The vertices in each cell move to one place: that of the outermost, so that no gap opens beside the next part."""
    grid = ((part.positions - part.positions.min(axis=0)) / cell).astype(np.int64) @ (1, 64, 4096)
    outermost = np.argsort(-np.abs(part.positions - part.positions.mean(axis=0)).sum(axis=1))
    _, first, cluster = np.unique(grid[outermost], return_index=True, return_inverse=True)
    leader = np.empty(len(grid), np.int64)
    leader[outermost] = outermost[first][cluster]
    a, b, c = leader[part.faces].T
    whole = np.flatnonzero((a != b) & (b != c) & (c != a))
    whole = whole[np.unique(np.sort(leader[part.faces[whole]]) @ (1, 2**20, 2**40), return_index=True)[1]]
    return Shape(part.positions[leader], unit(part.normals), part.colours, part.texels, part.faces).part(whole)
