"""One run under the paper's protocol, a chunk at a time. The benchmark and the Gymnasium environment both fly these."""

from typing import Any

import numpy as np

from dvg.evaluation import protocol
from dvg.evaluation.airframe import Airframe
from dvg.evaluation.loop import Sample, Turn, fly_ideal, fly_shot
from dvg.evaluation.measures import Tally
from dvg.flight.guard import RATE_HZ
from dvg_geometry.arrays import Array
from dvg_geometry.frames import camera_angles
from dvg_geometry.pose import Pose
from dvg_geometry.vehicle import Vehicle
from dvg_model.runtime.description import MOTION_RATE_HZ, MOTIONS_PER_IMAGE, STYLES, Style, StyleScale
from dvg_sim import CRASH_CLEARANCE_M
from dvg_sim.world import World

ACTION_SHAPE = MOTIONS_PER_IMAGE, 6
ACTION_UNIT = np.repeat([2.0, 0.2], 3)  # the metres and radians in 1/15 s of an action of 1


class Episode:
    """With no vehicle the camera is ideal. Motions are in metres and radians.

    A run is measured up to its crash, but is `over` only once the paper's six rays have met something too.
    """

    def __init__(
        self,
        world: World,
        start: Pose,
        style: Style,
        vehicle: Vehicle | None,
        guarded: bool,
        duration_s: float,
        renderer: str = "live",
        view_deg: float | None = None,
        speed_mps: float | None = None,
    ) -> None:
        self.world, self.style, self.lens, self._renderer = world, style, protocol.lens(style, view_deg), renderer
        step_m = (speed_mps or protocol.SPEED_MPS[style]) / MOTION_RATE_HZ
        self.scale = scale = StyleScale(metres_per_unit=1, units_per_step=step_m)
        if vehicle is None:
            self._flight = fly_ideal(start, scale, duration_s)
        else:
            yaw_rad, pitch_rad, _ = camera_angles(start.rotation)
            airframe = Airframe(vehicle, world.renderer.depth, start.position, yaw_rad, guarded, None, pitch_rad)
            self._flight = fly_shot(airframe, scale, duration_s)
        self.tally, self.six_ray_crashed = Tally(world.clearance.at), False
        self._turn: Turn | None = None
        self._commanded = np.zeros(ACTION_SHAPE)
        self._fly_on()
        self.start = self.camera

    @property
    def over(self) -> bool:
        return self._turn is None

    @property
    def camera(self) -> Pose:
        return self._turn.camera if self._turn else self._cameras()[-1]

    @property
    def executed(self) -> Array | None:
        """The last chunk as a vehicle flew it."""
        return self._turn.executed if self._turn else None

    def picture(self, camera: Pose | None = None) -> Array:
        return self.world.drawn_by(self._renderer).colour(self.lens, camera or self.camera)

    def observation(self) -> dict[str, Any]:
        executed = self._commanded if self.executed is None else self.executed
        return {
            "image": self.picture(),
            "pose": (self.start.inverse() * self.camera).vector().astype(np.float32),
            "executed": (executed / ACTION_UNIT).clip(-1, 1).astype(np.float32),
            "style": np.int64(STYLES.index(self.style)),
        }

    def advance(self, motions: Array) -> None:
        assert self._turn is not None
        self._turn.motions = self._commanded = motions
        self._fly_on()

    def path(self) -> list[Pose]:
        """The camera at 15 Hz."""
        return self._cameras()[:: RATE_HZ // MOTION_RATE_HZ]

    def row(self) -> dict[str, Any]:
        heights_m = np.array([self.world.height_m(pose.position) for pose in self.path()[::MOTIONS_PER_IMAGE]])
        known_m = heights_m[np.isfinite(heights_m)]
        height_m = float(known_m.mean()) if len(known_m) else None
        return self.tally.row() | {"six_ray_crashed": self.six_ray_crashed, "height_m": height_m}

    def _cameras(self) -> list[Pose]:
        return [sample.camera for sample in self.tally.samples if sample.camera]

    def _fly_on(self) -> None:
        self._turn = None
        for step in self._flight:
            if isinstance(step, Turn):
                self._turn = step
                return
            self.tally.add(step)
            if self.tally.crashed and self._a_ray_meets(step):
                self.six_ray_crashed = True
                return

    def _a_ray_meets(self, sample: Sample) -> bool:
        assert sample.camera is not None
        return bool(protocol.six_rays_m(self.world, sample.camera).min() < CRASH_CLEARANCE_M)


def motions_of(action: Any) -> Array:
    values = np.asarray(action, dtype=float)
    if values.shape != ACTION_SHAPE or not np.isfinite(values).all():
        raise ValueError(f"an action must be finite and of shape {ACTION_SHAPE}; its shape is {values.shape}")
    return values.clip(-1, 1) * ACTION_UNIT
