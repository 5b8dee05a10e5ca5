"""Listens to the sensors for a moment, for `dvg doctor`."""

import time
from typing import Any

import rclpy

from dvg.flight.feed import Feed
from dvg.flight.guard import Guard, warm_up
from dvg.flight.planner import MAX_IMAGE_GAP_S
from dvg.flight.preflight import MIN_CAMERA_HZ, Check, feed_check
from dvg.nodes import topics
from dvg.nodes.base import FlightNode, ros_context
from dvg.nodes.camera import FilmingCamera
from dvg.nodes.sensors import Calibration, follow_sensors, publishers_check
from dvg.settings import Settings

LISTEN_S = 3.0


def listen(settings: Settings, simulated: bool) -> list[Check]:
    with ros_context():
        node, images = FlightNode("doctor", [], settings), Feed[Any](MAX_IMAGE_GAP_S)
        warm_up(node.vehicle)
        guard = Guard(node.vehicle)
        depths, camera = follow_sensors(node, guard), FilmingCamera(node)
        node.subscribe(
            camera.topic, lambda image: images.offer(time.monotonic(), node.time_of(image), camera.picture(image))
        )
        info = Calibration(node, topics.CAMERA_INFO, node.vehicle.camera)
        until_s = time.monotonic() + LISTEN_S
        while (now_s := time.monotonic()) < until_s:
            rclpy.spin_once(node, timeout_sec=0.05)
        info.camera = camera.lens.rectified if camera.lens else None
        checks = [
            feed_check(camera.topic.name, images, now_s, MIN_CAMERA_HZ),
            info.check(vital=False),
            *guard.sensor_checks(now_s),
            *(depth.check(vital=True) for depth in depths),
            *([] if simulated else [publishers_check(node)]),
        ]
        node.destroy_node()
    return checks
