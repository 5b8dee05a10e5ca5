"""A take's `report.html`: its video, path, speed, clearance and interventions, on one time line."""

import base64
from pathlib import Path

import numpy as np

from dvg.report.page import page
from dvg.takes.reader import Take
from dvg_geometry.arrays import Array
from dvg_geometry.files import written_whole

MAX_VIDEO_BYTES = 100_000_000  # a larger one is linked
STEP_S = 0.1


def write_report(take: Take) -> Path:
    rows, summary = take.table("trajectory.csv", 8), take.summary
    times_s = np.arange(0, rows[-1, 0] + STEP_S, STEP_S) if len(rows) > 1 else np.zeros(0)

    def sampled(table: Array, column: int, shift_s: float = 0) -> Array:
        return np.interp(times_s + shift_s, table[:, 0], table[:, column]) if len(table) > 1 else np.zeros(0)

    path, before, after = (
        np.column_stack([sampled(rows, axis, shift_s) for axis in (1, 2, 3)]) for shift_s in (0, -STEP_S, STEP_S)
    )
    lines = {"Speed, m/s": np.linalg.norm(after - before, axis=1) / (2 * STEP_S)}
    lines["Height over the start, m"] = path[:, 2] - path[:1, 2]
    if (take.folder / "clearance.csv").exists():
        lines["Clearance, m"] = sampled(take.table("clearance.csv", 2), 1)
    video = take.video.name if take.video.exists() else None
    if video and take.video.stat().st_size <= MAX_VIDEO_BYTES:
        video = f"data:video/mp4;base64,{base64.b64encode(take.video.read_bytes()).decode()}"
    data = {
        "step": STEP_S,
        "path": path[:, :2].round(2).tolist(),
        "lines": [(name, line.round(2).tolist()) for name, line in lines.items() if len(line)],
        "interventions": [each.model_dump() for each in summary.interventions],
    }
    with written_whole(out := take.folder / "report.html") as scratch:
        scratch.write_bytes(page("take", name=take.folder.resolve().name, summary=summary, video=video, data=data))
    return out
