"""One scene with everything that is worked out from it."""

from functools import cached_property
from typing import Protocol

import numpy as np

from dvg_geometry.arrays import Array
from dvg_geometry.camera import Pinhole
from dvg_geometry.frames import yaw_rotation
from dvg_geometry.pose import Pose
from dvg_sim.clearance import Clearance
from dvg_sim.look import Look
from dvg_sim.renderer import Renderer
from dvg_sim.scenes import CITIES, LANDSCAPES, load_scene
from dvg_sim.survey import Survey


class Draws(Protocol):
    """A renderer. Poses are optical frames in the scene's coordinates."""

    def colour(self, camera: Pinhole, pose: Pose) -> Array:
        """(height, width, 3) RGB bytes."""

    def depth(self, camera: Pinhole, pose: Pose, range_m: float) -> Array:
        """Metres along the optical axis; +Inf where nothing is in range."""


class World:
    def __init__(self, name: str, seed: int) -> None:
        self.name, self.seed, self.scene = name, seed, load_scene(name, seed)
        self.clearance = Clearance(self.scene)
        self.start = Pose(self.scene.start[:3], yaw_rotation(self.scene.start[3]))
        varied = name in LANDSCAPES + CITIES
        self.look = (
            Look.daylight(np.random.default_rng([seed, *name.encode()]), self.scene.sun[1]) if varied else Look()
        )
        self._cycles: dict[str, Draws] = {}

    @cached_property
    def renderer(self) -> Renderer:
        return Renderer(self.scene, self.look)

    @cached_property
    def survey(self) -> Survey:
        return Survey(self.renderer, self.scene)

    @cached_property
    def top_m(self) -> float:
        """Of the highest thing whose middle lies where flights may start."""
        boxes = self.scene.instance_boxes()
        middles = boxes.mean(axis=1)[:, :2]
        inside = ((self.scene.area[0] <= middles) & (middles <= self.scene.area[1])).all(axis=1)
        return float(boxes[inside, 1, 2].max(initial=self.scene.start[2]))

    def close(self) -> None:
        """Ends any Blender that is rendering it."""
        self._cycles.clear()

    def drawn_by(self, renderer: str) -> Draws:
        """`live`, `cycles` or `cycles-quick`."""
        if renderer != "live" and renderer not in self._cycles:
            from dvg_sim.cycles import PRESETS, Cycles

            self._cycles[renderer] = Cycles(self.name, self.seed, self.look, self.scene.sun, PRESETS[renderer])
        return self._cycles.get(renderer) or self.renderer

    def height_m(self, position: Array) -> float:
        """Above the ground or the water; NaN where there is none below."""
        below_m = self.clearance.along(position, np.array([0, 0, -1.0]), ground_only=True)
        return below_m if np.isfinite(below_m) else np.nan
