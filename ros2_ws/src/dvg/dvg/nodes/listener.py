"""Listens to the sensors for a moment, for `dvg doctor`."""

import time
from typing import Any

import rclpy

from dvg.flight.feed import Feed
from dvg.flight.guard import Guard, warm_up
from dvg.flight.planner import MAX_IMAGE_GAP_S
from dvg.flight.preflight import MIN_CAMERA_HZ, Check, feed_check
from dvg.nodes import messages, topics
from dvg.nodes.base import FlightNode, ros_context
from dvg.nodes.sensors import Calibration, follow_sensors, publishers_check
from dvg.settings import Settings

LISTEN_S = 3.0


def listen(settings: Settings, simulated: bool) -> list[Check]:
    with ros_context():
        node, images = FlightNode("doctor", [], settings), Feed[Any](MAX_IMAGE_GAP_S)
        warm_up(node.vehicle)
        guard = Guard(node.vehicle)
        depths, camera = follow_sensors(node, guard), Calibration(node, topics.CAMERA_INFO, node.vehicle.camera)
        node.subscribe(
            topics.IMAGE, lambda image: images.offer(time.monotonic(), node.time_of(image), messages.decode_rgb(image))
        )
        until_s = time.monotonic() + LISTEN_S
        while (now_s := time.monotonic()) < until_s:
            rclpy.spin_once(node, timeout_sec=0.05)
        checks = [
            feed_check(topics.IMAGE.name, images, now_s, MIN_CAMERA_HZ),
            camera.check(vital=False),
            *guard.sensor_checks(now_s),
            *(depth.check(vital=True) for depth in depths),
            *([] if simulated else [publishers_check(node)]),
        ]
        node.destroy_node()
    return checks
