"""The live renderer against Cycles, on one core, at the paper's size: `renderers.py [SCENE...]`."""

import os
import sys
import time

os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})  # Blender inherits this
os.environ.update(LP_NUM_THREADS="0", OPENBLAS_NUM_THREADS="1")

import numpy as np

from dvg.evaluation import protocol
from dvg_sim.cycles import PRESETS
from dvg_sim.scenes import CITIES, LANDSCAPES
from dvg_sim.world import World

DEPTH_RANGE_M = 40
LENS = protocol.lens("fpv")


def seconds(draw, poses):
    """For each pose, after a picture that loads the scene."""
    draw(poses[0])
    began_s = time.perf_counter()
    for pose in poses:
        draw(pose)
    return (time.perf_counter() - began_s) / len(poses)


def measure(name):
    world, rng = World(name, 0), np.random.default_rng(0)
    poses, live = [protocol.draw_start(world, "fpv", rng) for _ in range(2)], world.renderer
    live_s = seconds(lambda pose: (live.colour(LENS, pose), live.depth(LENS, pose, DEPTH_RANGE_M)), poses * 20)
    cycles = world.drawn_by("cycles-quick")
    quick_s = seconds(lambda pose: cycles.colour(LENS, pose), poses)
    depths_m = [[each.depth(LENS, pose, 200) for pose in poses] for each in (live, cycles)]
    cycles.quality = PRESETS["cycles"]
    began_s = time.perf_counter()
    for pose in poses:
        cycles.colour(LENS, pose)
    paper_s = (time.perf_counter() - began_s) / len(poses)
    agreeing = np.isclose(*depths_m, rtol=0.001).mean()
    print(
        f"{name:15} live {1 / live_s:4.0f} fps, quick {quick_s:.2f} s, paper {paper_s:5.1f} s: "
        f"{paper_s / live_s:5.0f}x; {agreeing:.2%} of depths within 0.1%",
        flush=True,
    )


for scene in sys.argv[1:] or LANDSCAPES + CITIES:
    measure(scene)
