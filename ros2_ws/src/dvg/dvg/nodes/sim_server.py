"""The node of `dvg sim`: draws what a remote vehicle sees. Stamps go back as they came, so no clocks need agree."""

from typing import Any

from std_msgs.msg import Float32, Header

from dvg.nodes import compressed, messages, topics
from dvg.nodes.base import FlightNode, run_node, say
from dvg_geometry.vehicle import Vehicle
from dvg_sim.carried import CarriedSensors
from dvg_sim.scenes import check_scene
from dvg_sim.world import World

MAX_SLOW_FRAMES = 3  # in a row, before the picture gets cheaper


class SimServerNode(FlightNode):
    def __init__(self, signals: list[int]) -> None:
        super().__init__("sim_server", signals)
        scene, seed = check_scene(self.settings.scene), self.settings.seed
        self._world = World(scene, seed)
        self._carried: CarriedSensors | None = None
        self._ranges: list[Any] = []
        self._period_s, self._slow_frames = 0.0, 0
        self._poses, self._clearances, self._pictures = map(
            self.publisher, (topics.REMOTE_POSE, topics.REMOTE_CLEARANCE, topics.REMOTE_PICTURE)
        )
        self.publisher(topics.REMOTE_SCENE).publish(messages.encode_scene(scene, seed))
        self.subscribe(topics.REMOTE_VEHICLE, self._on_vehicle)
        self.subscribe(topics.REMOTE_VIEW, self._on_view)
        say(f"Serving {scene} {seed} to `dvg fly --sensors remote`; Ctrl-C ends it")

    def _on_vehicle(self, message: Any) -> None:
        vehicle = Vehicle.model_validate_json(message.data)
        self._carried = CarriedSensors(self._world, vehicle, "live", real_time=True)
        self._ranges += [
            self.publisher(topics.remote_ranges(i)) for i in range(len(self._ranges), len(vehicle.sensors))
        ]
        self._period_s = 1 / vehicle.camera.fps
        say(f"A vehicle has joined, with a {vehicle.camera.width}x{vehicle.camera.height} camera")

    def _on_view(self, message: Any) -> None:
        if self._carried:
            began_s, (body, camera) = self.now_s(), messages.decode_poses(message)
            header, (placed, clearance_m) = Header(stamp=message.header.stamp), self._carried.truth(body, camera)
            for sensor, ranges_m in self._carried.ranges(body).items():
                self._ranges[sensor].publish(compressed.encode_ranges(header, ranges_m))
            self._poses.publish(messages.encode_pose(header, placed))
            self._clearances.publish(Float32(data=clearance_m))
            self._pictures.publish(compressed.encode_picture(header, self._carried.picture(camera)))
            self._slow_frames = (self._slow_frames + 1) * (self.now_s() - began_s > self._period_s)
            if self._slow_frames == MAX_SLOW_FRAMES:
                self._slow_frames = 0
                self._carried.cheapen()


def main() -> None:
    run_node(SimServerNode)


if __name__ == "__main__":
    main()
