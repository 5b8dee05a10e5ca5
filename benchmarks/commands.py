"""Whole commands with warm caches, on a small and a large job, against the real time of that job."""

import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from PIL import Image

from dvg_data.video import VideoWriter
from dvg_sim.scenes import baked_path


def timed(*words):
    began = time.perf_counter()
    subprocess.run([sys.executable, "-m", "dvg", *map(str, words)], check=True, stdout=subprocess.DEVNULL)
    return time.perf_counter() - began


def write_pan(path, seconds, width, height):
    blotches = Image.fromarray(np.random.default_rng(0).integers(0, 256, (36, 64, 3), np.uint8))
    picture, video = np.asarray(blotches.resize((width, height))), VideoWriter(path, 30, width, height)
    for frame in range(30 * seconds):
        video.write(frame / 30, np.roll(picture, 4 * frame, axis=1))
    video.close()


with tempfile.TemporaryDirectory() as scratch:
    folder = Path(scratch)
    print(f"dvg --help: {timed('--help'):.2f} s")
    for seconds, width, height in ((6, 640, 360), (60, 1920, 1080)):
        write_pan(folder / "pan.mp4", seconds, width, height)
        wall_s = timed("plan", folder / "pan.mp4", "--out", folder / "motions.csv")
        print(f"dvg plan, {seconds} s of {height}p: {wall_s:.1f} s, {seconds / wall_s:.1f}x real time")
    for scene, seconds in (("valley", 10), ("town", 10), ("valley", 60)):
        baked_path(scene, 7)
        out = folder / f"{scene}-{seconds}"
        wall_s = timed("fly", "--scene", scene, "--seed", 7, "--duration", seconds, "--out", out)
        take = json.loads(next(out.glob("*/take.json")).read_text())
        print(
            f"dvg fly, {seconds} s of {scene}: {wall_s:.1f} s; {take['outcome']}, {take['distance_m']:.0f} m, "
            f"{(take['frames'] - 1) / take['duration_s']:.1f} of 20 fps"
        )
