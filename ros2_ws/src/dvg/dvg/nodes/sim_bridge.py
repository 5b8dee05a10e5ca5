"""The bridge node: stands in for the camera and the range sensors, by rendering the scene from the true pose."""

import math

from dvg.flight.report import Report
from dvg.nodes.base import run_node
from dvg.nodes.bridge import Bridge
from dvg_geometry.pose import Pose
from dvg_sim.carried import CarriedSensors
from dvg_sim.world import World

# In real time: behind by this much, the picture gets cheaper; by twice this, it is skipped. Depth never is.
LATE_S = 0.08


class SimBridgeNode(Bridge):
    def __init__(self, signals: list[int]) -> None:
        super().__init__("sim_bridge", signals)
        world = World(self.settings.scene, self.settings.seed)
        self._carried = CarriedSensors(world, self.vehicle, self.settings.renderer, real_time=not self.lockstep)
        self._cheapened_s = -math.inf

    def draw(self, time_s: float, body: Pose, camera: Pose) -> None:
        carried, late_s = self._carried, 0.0 if self.lockstep else self.now_s() - time_s
        placed, clearance_m = carried.truth(body, camera)
        self.publish_pose(time_s, placed)
        self.publish_clearance(clearance_m)
        for sensor, ranges_m in carried.ranges(body).items():
            self.publish_ranges(time_s, sensor, ranges_m)
        if late_s > LATE_S and self.state.phase.in_shot and time_s > self._cheapened_s + 0.2:
            self._cheapened_s = time_s
            carried.cheapen()
        if late_s < 2 * LATE_S:
            self.publish_picture(time_s, carried.picture(camera))
        self.report(Report(True, f"rendering, supersampled {carried.supersampling:g}x"))


def main() -> None:
    run_node(SimBridgeNode)


if __name__ == "__main__":
    main()
