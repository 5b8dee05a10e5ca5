"""The HTML report: policies' figures side by side, their paths over each scene, and clips."""

from collections import defaultdict
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from PIL import Image

from dvg.evaluation import protocol
from dvg.evaluation.pool import in_parallel
from dvg.report.page import page
from dvg.report.results import Result, Run
from dvg.report.table import figure_rows
from dvg.report.votes import CONTENTS, Contents, clip_name
from dvg.takes.simulated import frames_along
from dvg_data.video import VideoWriter
from dvg_geometry.camera import Pinhole
from dvg_geometry.files import require_unused, written_whole
from dvg_geometry.frames import camera_rotation
from dvg_geometry.pose import Pose
from dvg_geometry.progress import Track
from dvg_model.runtime.description import MOTION_RATE_HZ
from dvg_sim.world import World

COLOURS = "#ffb000", "#00c2ff", "#ff4fa3", "#ffffff", "#9d7bff", "#3dffb0"
MAP = Pinhole.from_view(720, 720, 60)
MAP_BORDER = 1.08


@dataclass(frozen=True)
class Sheet:
    """One scene's part of the page."""

    number: int
    title: str
    width_m: float
    lines: list[tuple[int, Run, list[list[float]]]]  # each policy's number, its run, and the pixels of its path
    clips: dict[int, list[Run | None]]  # for some runs, each policy's


def write_report(results: dict[str, Result], out: Path, clips: int, track: Track) -> None:
    require_unused(out)
    scenes: defaultdict[tuple[str, int], list[tuple[int, Run]]] = defaultdict(list)
    for policy, result in enumerate(results.values()):
        for run in result.rows:
            scenes[run.scene, run.scene_seed].append((policy, run))
    with written_whole(out) as folder:
        for part in ("maps", "clips"):
            (folder / part).mkdir(parents=True)
        jobs = [(folder, number, runs, len(results), clips) for number, runs in enumerate(scenes.values())]
        sheets = sorted(track(in_parallel(_draw, jobs), "Drawing", len(jobs)), key=lambda sheet: sheet.number)
        table = figure_rows([result.figures for result in results.values()])
        values = {"labels": list(results), "colours": COLOURS, "table": table, "sheets": sheets, "size": MAP.width}
        (folder / "index.html").write_bytes(page("report", **values, clip_name=clip_name))
        shared = [run for sheet in sheets for run, flown in sheet.clips.items() if all(flown)]
        Contents(policies=list(results), runs=shared).write(folder / CONTENTS)


def _draw(folder: Path, number: int, runs: list[tuple[int, Run]], policies: int, clip_count: int) -> Sheet:
    world = World(runs[0][1].scene, runs[0][1].scene_seed)
    clips: dict[int, list[Run | None]] = {
        run: [None] * policies for run in sorted({r.run for _, r in runs})[:clip_count]
    }
    for policy, run in runs:
        if run.run in clips:
            clips[run.run][policy] = run
            _film(world, run, folder / clip_name(run.run, policy))

    points = np.vstack([np.array(run.path)[:, :3] for _, run in runs])
    middle = (points.min(axis=0) + points.max(axis=0))[:2] / 2
    # High enough for every point to be in the picture, and to be above the scene.
    heights_m = points[:, 2] + MAP_BORDER * np.abs(points[:, :2] - middle).max(axis=1) * MAP.fx / MAP.cx
    above = Pose(np.append(middle, max(heights_m.max(), world.top_m + 60)), camera_rotation(np.pi / 2, -np.pi / 2))
    world.renderer.look = replace(world.look, haze_per_m=0)
    Image.fromarray(world.renderer.colour(MAP, above, 1.5)).save(folder / "maps" / f"{number}.jpg", quality=85)

    def pixels(run: Run) -> list[list[float]]:
        x, y, z = above.rotation.apply(np.array(run.path)[:, :3] - above.position, inverse=True).T
        return list((np.column_stack([x, y]) / z[:, None] * MAP.fx + MAP.width / 2).round(1).tolist())

    title = f"{Path(world.name).name} {world.seed}"
    width_m = (above.position[2] - world.start.position[2]) * MAP.width / MAP.fx
    return Sheet(number, title, width_m, [(policy, run, pixels(run)) for policy, run in runs], clips)


def _film(world: World, run: Run, path: Path) -> None:
    lens, poses = protocol.lens(run.style), [Pose.from_vector(vector) for vector in run.path]
    video = VideoWriter(path, MOTION_RATE_HZ, lens.width, lens.height, live=False)
    for frame in frames_along(poses, MOTION_RATE_HZ, lambda pose: world.renderer.colour(lens, pose)):
        video.write(*frame)
    video.close()
    Image.fromarray(world.renderer.colour(lens, poses[len(poses) // 2])).save(f"{path}.jpg")
