"""One scene with everything that is worked out from it."""

from functools import cached_property

from dvg_geometry.frames import yaw_rotation
from dvg_geometry.pose import Pose
from dvg_sim.clearance import Clearance
from dvg_sim.renderer import Renderer
from dvg_sim.scenes import load_scene
from dvg_sim.survey import Survey


class World:
    def __init__(self, name: str, seed: int) -> None:
        self.scene = load_scene(name, seed)
        self.renderer = Renderer(self.scene)
        self.clearance = Clearance(self.scene)
        self.start = Pose(self.scene.start[:3], yaw_rotation(self.scene.start[3]))

    @cached_property
    def survey(self) -> Survey:
        return Survey(self.renderer, float(self.scene.radius_m))
