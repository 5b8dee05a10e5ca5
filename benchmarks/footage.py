"""Rendered 1080p clips with their true poses, and `dvg data build` on them with both recipes.

CPU time is that of the whole command with its workers. Error is the median distance from the true position after a
similarity alignment, as a share of the path's length. Seed 0 is for reporting; tune on others.
"""

import argparse
import resource
import subprocess
import sys
import tempfile
from pathlib import Path

import cv2
import numpy as np
from scipy.spatial.transform import Rotation

from dvg.evaluation import protocol
from dvg.evaluation.pool import in_parallel
from dvg_data.dataset import Dataset
from dvg_data.video import VideoWriter
from dvg_geometry.camera import Pinhole
from dvg_geometry.files import cache_dir, written_whole
from dvg_geometry.frames import camera_rotation
from dvg_geometry.pose import Pose
from dvg_sim.world import World

KINDS = "straight", "orbiting", "weaving", "racing", "distorted", "blurred"
SCENES = "town", "canyon", "forest", "old-town", "mountain", "coast", "valley"
SIZE, BARREL, SHUTTER_S = (1920, 1080), 0.3, 1 / 40


def path_of(kind, start, yaw, rng):
    """The camera's pose at any time."""
    speed = rng.uniform(14, 20) if kind == "racing" else rng.uniform(4, 9)
    pitch, side, phase = rng.uniform(-0.4, -0.1), rng.choice([-1, 1]), rng.uniform(0, 6)
    turn = Rotation.from_rotvec([0, 0, yaw])

    def pose(t):
        if kind == "orbiting":
            angle = side * speed * t / 40
            offset, angles = 40 * np.array([1 - np.cos(angle), -np.sin(angle), 0]), (angle, pitch, 0)
        else:
            sway, beat = {"straight": 0, "racing": 4}.get(kind, 2), 1.3 * t + phase
            offset = [speed * t, sway * (np.sin(beat) - np.sin(phase)), sway / 4 * np.sin(0.9 * t)]
            bank = 0.5 * np.sin(beat) * (kind in ("racing", "distorted"))
            angles = np.arctan(1.3 * sway * np.cos(beat) / speed), pitch, bank
        return Pose(start + turn.apply(offset), turn * camera_rotation(*angles))

    return pose


def render(index, seed, frames, video):
    kind, rng = KINDS[index % len(KINDS)], np.random.default_rng([seed, index])
    world, times_s = World(SCENES[index % len(SCENES)], 10 * seed), np.arange(frames) / 15
    while True:
        start = protocol.draw_start(world, "fpv", rng).position + np.array([0, 0, rng.uniform(0, 20)])
        pose = path_of(kind, start, rng.uniform(-np.pi, np.pi), rng)
        places = [pose(t).position for t in times_s]
        if all(world.clearance.at(place) > 3 and world.height_m(place) < 50 for place in places):
            break
    lens = Pinhole.from_view(*SIZE, 105 if kind in ("racing", "distorted") else rng.uniform(65, 85))
    offsets = np.dstack(np.meshgrid(*(np.arange(side) - (side - 1) / 2 for side in SIZE))) / SIZE[0]
    stretch = (1 + BARREL * (offsets**2).sum(axis=2, keepdims=True)) / (1 + BARREL * (offsets[0, 0] ** 2).sum())
    bent = (SIZE[0] * offsets * stretch + (np.array(SIZE) - 1) / 2).astype(np.float32)
    np.save(video.with_suffix(".npy"), places)
    with written_whole(video) as scratch:
        writer = VideoWriter(scratch, 15, *SIZE, live=False)
        for t in times_s:
            moments = t + SHUTTER_S * (np.array([-3, -1, 1, 3]) / 8 if kind == "blurred" else np.zeros(1))
            rgb = np.mean([world.renderer.colour(lens, pose(each)) for each in moments], 0, np.float32).astype(np.uint8)
            writer.write(t, cv2.remap(rgb, bent, None, cv2.INTER_LINEAR) if kind == "distorted" else rgb)
        writer.close()


def error_of(found, true):
    length = np.linalg.norm(np.diff(true, axis=0), axis=1).sum()
    found, true = found - found.mean(axis=0), true - true.mean(axis=0)
    turned = Rotation.align_vectors(true, found)[0].apply(found)
    return np.median(np.linalg.norm(turned * (turned * true).sum() / (turned**2).sum() - true, axis=1)) / length


def build(videos, recipe):
    with tempfile.TemporaryDirectory() as out:
        before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
        command = [sys.executable, "-m", "dvg", "data", "build", *videos, "--out", out, "--recipe", recipe]
        subprocess.run(command, check=True)
        cpu_s, dataset, errors = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before, Dataset(Path(out)), {}
        for clip in dataset.clips:
            raw, true = (
                dataset.trajectory(clip, raw=True),
                np.load(videos[0].with_name(clip.source_name).with_suffix(".npy")),
            )
            errors[clip.source_name] = error_of(raw.poses[:, :3], true[np.round(15 * raw.times_s).astype(int)])
            print(f"  {clip.source_name}: {clip.poses} poses, {errors[clip.source_name]:.3%}, {clip.style}")
        values, poses = list(errors.values()), sum(clip.poses for clip in dataset.clips)
    print(f"{recipe}: {cpu_s:.0f} CPU s; {len(errors)} clips kept, with {poses} poses; ", end="")
    print(f"error {np.median(values):.3%} in the median clip and {max(values):.3%} in the worst", flush=True)
    return cpu_s


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--clips", type=int, default=20)
    parser.add_argument("--frames", type=int, default=60)
    parser.add_argument("--recipes", nargs="*", default=["dvg", "paper"])
    given = parser.parse_args()
    folder = cache_dir("footage") / f"{given.seed}-{given.frames}"
    folder.mkdir(parents=True, exist_ok=True)
    videos = [folder / f"{index:02}-{KINDS[index % len(KINDS)]}.mp4" for index in range(given.clips)]
    missing = [(index, given.seed, given.frames, video) for index, video in enumerate(videos) if not video.exists()]
    list(in_parallel(render, missing))
    cpu_s = {recipe: build(videos, recipe) for recipe in given.recipes}
    if len(cpu_s) == 2:
        print(f"{cpu_s['paper'] / cpu_s['dvg']:.1f}x")


if __name__ == "__main__":
    main()
