"""Puts shapes into the Blender scene: one mesh for each version of a model, one object for each instance."""

import bpy
import numpy as np
from numpy.typing import ArrayLike

from dvg_sim.baked import Surface
from dvg_sim.blender.generators.shapes import Shape

VERTEX_ATTRIBUTES = ("normals", "colours", "texels")
EVERYWHERE = (1e6,)


def to_mesh(shape: Shape) -> bpy.types.Mesh:
    mesh = bpy.data.meshes.new("mesh")
    mesh.from_pydata(shape.positions.tolist(), [], shape.faces.tolist())
    for name in VERTEX_ATTRIBUTES:
        values = getattr(shape, name).astype(np.float32).ravel()
        mesh.attributes.new(name, "FLOAT_VECTOR", "POINT").data.foreach_set("vector", values)
    return mesh


def from_mesh(mesh: bpy.types.Mesh) -> Shape:
    vectors = np.empty((1 + len(VERTEX_ATTRIBUTES), len(mesh.vertices), 3), np.float32)
    for values, name in zip(vectors, ("position", *VERTEX_ATTRIBUTES), strict=True):
        mesh.attributes[name].data.foreach_get("vector", values.ravel())
    faces = np.empty(len(mesh.loops), np.int32)
    mesh.loops.foreach_get("vertex_index", faces)
    return Shape(vectors[0], vectors[1], vectors[2], vectors[3], faces.reshape(-1, 3))


def model(versions: list[Shape], reach_m: tuple[float, ...], surface: Surface = Surface.OBSTACLE) -> bpy.types.Mesh:
    """The finest mesh, which remembers its coarser versions and how far away each is drawn."""
    finest, *coarser = (to_mesh(version) for version in versions)
    finest["coarser"] = {str(level): mesh for level, mesh in enumerate(coarser)}
    finest["reach_m"] = (*reach_m, *reach_m[-1:] * 2)[:3]
    finest["surface"] = int(surface)
    return finest


def place(
    mesh: bpy.types.Mesh,
    position: ArrayLike = (0, 0, 0),
    yaw_rad: float = 0.0,
    scale: float = 1.0,
    tint: ArrayLike = (1, 1, 1),
) -> bpy.types.Object:
    item = bpy.data.objects.new(f"{len(bpy.data.objects):06}", mesh)
    item.location, item.rotation_euler, item.scale = position, (0, 0, yaw_rad), (scale,) * 3
    item.color = (*np.asarray(tint), 1)
    bpy.context.scene.collection.objects.link(item)
    return item


def landmark(versions: list[Shape], reach_m: float = 250.0, surface: Surface = Surface.OBSTACLE) -> bpy.types.Mesh:
    """A model whose last version is drawn however far away it is."""
    return model(versions, (reach_m,) * (len(versions) - 1) + EVERYWHERE, surface)


def place_fixed(shape: Shape, surface: Surface = Surface.OBSTACLE) -> None:
    """A one-off shape in the scene's own coordinates. Its light is baked where it stands."""
    mesh = model([shape], EVERYWHERE, surface)
    mesh["fixed"] = True
    place(mesh)


def scatter(rng: np.random.Generator, meshes: list[bpy.types.Mesh], places: ArrayLike, size: float = 1.0) -> None:
    """One of `meshes` at each place, each with its own turn, size and shade."""
    for position in np.asarray(places):
        tint = rng.uniform(0.88, 1.1) * rng.uniform(0.94, 1.06, 3)
        place(meshes[rng.integers(len(meshes))], position, rng.uniform(0, 6.3), size * rng.uniform(0.75, 1.25), tint)
