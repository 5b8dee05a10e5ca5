"""The camera's picture, with the plan and the guard's state drawn on it."""

import cv2
import numpy as np

from dvg.flight.reason import Reason
from dvg.flight.state import Phase
from dvg_geometry.arrays import Array
from dvg_geometry.camera import Pinhole
from dvg_geometry.pose import Pose

WIDTH = 640
BELOW_M, HALF_WIDTH_M, NEAREST_M = 0.5, 0.3, 0.3  # the plan is a track under the camera, or it would be one dot
CLEAR, HELD, FAULT = (80, 220, 120), (255, 190, 40), (255, 70, 70)


def draw_overlay(rgb: Array, lens: Pinhole, camera: Pose, plan: list[Pose], phase: Phase, reason: Reason) -> Array:
    picture = cv2.resize(rgb, (WIDTH, max(round(WIDTH * len(rgb) / rgb.shape[1]), 1)), interpolation=cv2.INTER_AREA)
    reason = reason if phase.in_shot else Reason.NONE
    colour = CLEAR if reason is Reason.NONE else FAULT if reason.is_fault else HELD
    for side in (-HALF_WIDTH_M, HALF_WIDTH_M) if plan and phase.in_shot else ():
        rail = np.array([pose.position + pose.rotation.apply([side, BELOW_M, 0]) for pose in plan])
        rail = camera.rotation.apply(rail - camera.position, inverse=True)
        rail = rail[rail[:, 2] > NEAREST_M]
        pixels = (rail[:, :2] / rail[:, 2:] * (lens.fx, lens.fy) + (lens.cx, lens.cy)) * WIDTH / lens.width
        cv2.polylines(picture, [pixels.clip(-1e4, 1e4).astype(np.int32)], False, colour, 3, cv2.LINE_AA)
    text = f"{phase.value}   guard: {'clear' if reason is Reason.NONE else reason.value.replace('_', ' ')}"
    picture[:30] = picture[:30] // 4
    return cv2.putText(picture, text, (10, 21), cv2.FONT_HERSHEY_SIMPLEX, 0.6, colour, 1, cv2.LINE_AA)
