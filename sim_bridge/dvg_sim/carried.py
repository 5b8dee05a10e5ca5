"""What a vehicle's camera and range sensors see of a world."""

import os
import time

from dvg_geometry.arrays import Array
from dvg_geometry.frames import camera_rotation
from dvg_geometry.pose import Pose
from dvg_geometry.vehicle import Vehicle
from dvg_sim.ranging import RangeSensor
from dvg_sim.world import World

SUPERSAMPLING = (2.0, 1.75, 1.5, 1.25, 1.0)
STEADY_SUPERSAMPLING = 1.5  # where the picture must not depend on the machine
CPU_SHARE = 0.33  # of the machine, for the filming camera
LIDAR_HZ = 10


class CarriedSensors:
    """Poses are relative to the scene's start."""

    def __init__(self, world: World, vehicle: Vehicle, renderer: str, real_time: bool) -> None:
        self._world, self._vehicle, self._lens = world, vehicle, vehicle.camera.pinhole()
        self._sensors, self._frames = [RangeSensor(sensor) for sensor in vehicle.sensors], 0
        self._cycles = None if renderer == "live" else world.drawn_by(renderer)
        for sensor in self._sensors:
            sensor.read(world.renderer.depth, world.start)  # shaders and kernels compile on first use
        self.supersampling = self._affordable_supersampling() if real_time else STEADY_SUPERSAMPLING

    def truth(self, body: Pose, camera: Pose) -> tuple[Pose, float]:
        """The camera in the scene, and the body's clearance."""
        return self._world.start * camera, self._world.clearance.at((self._world.start * body).position)

    def ranges(self, body: Pose) -> dict[int, Array]:
        """Of the sensors that are due: a lidar takes four pictures to draw, and real ones turn at about 10 Hz."""
        self._frames += 1
        spins = self._frames % max(self._vehicle.camera.fps // LIDAR_HZ, 1) == 0
        return {
            index: sensor.ranges(self._world.renderer.depth, self._world.start * body)
            for index, sensor in enumerate(self._sensors)
            if spins or self._vehicle.sensors[index].kind == "depth"
        }

    def picture(self, camera: Pose) -> Array:
        if self._cycles:
            return self._cycles.colour(self._lens, self._world.start * camera)
        return self._world.renderer.colour(self._lens, self._world.start * camera, self.supersampling)

    def cheapen(self) -> None:
        self.supersampling = max([factor for factor in SUPERSAMPLING if factor < self.supersampling], default=1.0)

    def _affordable_supersampling(self) -> float:
        view = self._world.start * Pose(Pose.identity().position, camera_rotation(0))
        budget_s = CPU_SHARE * min(len(os.sched_getaffinity(0)), 4) / self._vehicle.camera.fps
        for factor in SUPERSAMPLING:
            for _ in range(2):
                began_s = time.process_time()
                self._world.renderer.colour(self._lens, view, factor)
            if time.process_time() - began_s < budget_s:
                break
        return factor
