"""A map of a shadow take: where the pilot flew, and what dvg would have done from there."""

from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from dvg.flight.reason import Reason
from dvg_geometry.arrays import Array

SIZE, BORDER, OVERSAMPLING = 900, 70, 2
AHEAD_S = 1.0
MAX_ARROWS = 40
_PILOT, _FREE, _CHANGED = "#444444", "#1f77b4", "#e8710a"


def draw_shadow_map(path: Path, proposals: list[tuple[float, Array, Array, Reason]]) -> None:
    """Each proposal is a time, the vehicle's position, and the guard's velocity and reason. North is up."""
    times_s, positions, velocities = (np.array([proposal[part] for proposal in proposals]) for part in range(3))
    starts, tips = positions[:, :2], positions[:, :2] + AHEAD_S * velocities[:, :2]
    low, high = np.vstack([starts, tips]).min(axis=0), np.vstack([starts, tips]).max(axis=0)
    span_m, size = max(*(high - low), 10.0), OVERSAMPLING * SIZE
    scale = (size - 4 * OVERSAMPLING * BORDER) / span_m

    def pixel(point: Array) -> tuple[float, float]:
        x, y = size / 2 + (point - (low + high) / 2) * (scale, -scale)
        return float(x), float(y)

    image = Image.new("RGB", (size, size), "white")
    pen, font = ImageDraw.Draw(image), ImageFont.load_default(16 * OVERSAMPLING)
    pen.line([pixel(start) for start in starts], _PILOT, 2 * OVERSAMPLING)
    shown = np.searchsorted(times_s, np.arange(times_s[0], times_s[-1], max(1.0, times_s[-1] / MAX_ARROWS)))
    for index in shown:
        colour = _FREE if proposals[index][3] is Reason.NONE else _CHANGED
        start, tip = np.array(pixel(starts[index])), np.array(pixel(tips[index]))
        along = 9 * OVERSAMPLING * (tip - start) / max(np.linalg.norm(tip - start), 1e-9)
        across = along[::-1] * (0.45, -0.45)
        pen.line([*start, *tip], colour, 2 * OVERSAMPLING)
        pen.polygon([*tip, *(tip - along + across), *(tip - along - across)], colour)
        pen.ellipse([*(start - 3 * OVERSAMPLING), *(start + 3 * OVERSAMPLING)], colour)
    for index, anchor in ((0, "rs"), (-1, "la")):
        pen.text(pixel(starts[index]), f"  {times_s[index]:.0f} s  ", _PILOT, font, anchor)
    legend = {
        _PILOT: f"The pilot's path, north up. The map is {size / scale:.0f} m across.",
        _FREE: f"Where dvg would have been {AHEAD_S:g} s later",
        _CHANGED: "The same, where the guard changed the policy's command",
    }
    for row, (colour, words) in enumerate(legend.items()):
        pen.text((20 * OVERSAMPLING, (16 + 24 * row) * OVERSAMPLING), words, colour, font)
    image.reduce(OVERSAMPLING).save(path)
