"""The filming camera, as the planner, the recorder and `dvg doctor` hear it."""

from pathlib import Path
from typing import Any

from dvg.nodes import messages, topics
from dvg.nodes.base import FlightNode
from dvg.pictures import Picture, compressed_picture, raw_picture
from dvg_geometry.lens import Lens, read_lens


class FilmingCamera:
    """A simulated camera is raw and has no distortion, whatever the vehicle file says of the real one."""

    def __init__(self, node: FlightNode) -> None:
        camera, real = node.vehicle.camera, node.settings.sensors == "real"
        self.topic = topics.COMPRESSED_IMAGE if real and camera.compressed else topics.IMAGE
        self.lens: Lens | None = read_lens(Path(camera.calibration)) if real and camera.calibration else None
        if self.lens is None:
            node.subscribe(topics.CAMERA_INFO, self._on_info)

    def picture(self, message: Any) -> Picture:
        return (raw_picture if self.topic is topics.IMAGE else compressed_picture)(message)

    def _on_info(self, message: Any) -> None:
        """An uncalibrated driver sends zeros."""
        self.lens = messages.decode_lens(message) if message.k[0] else None
