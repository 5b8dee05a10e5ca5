"""The generators, the two renderers, and Blender's failures."""

import os
import signal
import subprocess
import threading
import time

import numpy as np
import pytest

from dvg_geometry.camera import Pinhole
from dvg_geometry.errors import DvgError
from dvg_geometry.frames import camera_rotation
from dvg_geometry.pose import Pose
from dvg_sim import blender_process, scenes
from dvg_sim.world import World
from support import DVG, SCENE_SEED, alive, descendants, wait_for

LENS = Pinhole.from_view(160, 90, 100)


def view_of(world):
    return Pose(world.start.position, camera_rotation(world.scene.start[3], -0.1, 0.05))


@pytest.mark.parametrize("name", scenes.LANDSCAPES + scenes.CITIES)
def test_each_kind_starts_clear_has_no_holes_and_draws_what_it_measures(name):
    world, rng = World(name, SCENE_SEED), np.random.default_rng(0)
    assert world.clearance.at(world.start.position) > 4
    assert all(world.height_m(np.append(xy, 900)) > 0 for xy in rng.uniform(-350, 350, (200, 2)))
    view = view_of(world)
    assert world.renderer.colour(LENS, view).std(axis=(0, 1)).min() > 10
    depth_m, (u, v) = world.renderer.depth(LENS, view, 100), rng.integers((160, 90), size=(100, 2)).T
    rays = np.column_stack([(u - LENS.cx) / LENS.fx, (v - LENS.cy) / LENS.fy, np.ones(100)])
    stretch = np.linalg.norm(rays, axis=1)
    cast_m = [
        world.clearance.along(view.position, ray) for ray in view.rotation.apply(rays / stretch[:, None])
    ] / stretch
    assert np.isclose(depth_m[v, u], np.where(cast_m < 100, cast_m, np.inf), rtol=0.005).mean() >= 0.98


def test_the_first_two_scenes_stay_as_they_were_so_that_old_takes_can_be_rendered(valley, town):
    sums = [
        (world.scene.positions.sum(dtype=float), world.scene.instance_matrix.sum(dtype=float))
        for world in (valley, town)
    ]
    assert np.allclose(sums, [(2348247.1, 235532.02), (1425591.2, 4778.587)], rtol=1e-6)


def test_cycles_agrees_on_depth_and_roughly_on_colour_and_its_end_is_a_prompt_error():
    world = World("temples", SCENE_SEED)
    view, cycles = view_of(world), world.drawn_by("cycles-quick")
    lens = Pinhole(160, 90, 70, 80, 71, 50)  # neither centred nor square
    live_m, traced_m = (each.depth(lens, view, 150) for each in (world.renderer, cycles))
    assert 0.3 < np.isfinite(live_m).mean() < 0.9
    assert np.isclose(live_m, traced_m, rtol=0.005).mean() > 0.995
    pictures = [each.colour(lens, view).astype(float).ravel() for each in (world.renderer, cycles)]
    assert np.corrcoef(pictures)[0, 1] > 0.8

    os.kill(cycles.blender.pid, signal.SIGKILL)
    with pytest.raises(DvgError, match=r"Blender .* failed: killed"):
        cycles.colour(lens, view)


def test_a_hung_blender_is_ended_and_leaves_no_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    monkeypatch.setattr(blender_process, "IDLE_S", 1.0)
    before, stopped = set(descendants(os.getpid())), []

    def stop():
        wait_for(lambda: list(tmp_path.rglob(".partial-*")), 60)
        stopped.extend(set(descendants(os.getpid())) - before)
        os.kill(stopped[0], signal.SIGSTOP)

    threading.Thread(target=stop).start()
    with pytest.raises(DvgError, match="has hung"):
        scenes.baked_path("plain", 1)
    assert not alive(stopped[0])
    assert not any((tmp_path / "dvg" / "scenes").iterdir())


def test_a_bake_that_is_cut_off_leaves_no_scene(tmp_path):
    command = subprocess.Popen([*DVG, "sim", "--scene", "plain"], env=os.environ | {"XDG_CACHE_HOME": str(tmp_path)})
    wait_for(lambda: list(tmp_path.rglob(".partial-*")), 60)
    time.sleep(0.5)
    (worker,) = descendants(command.pid)
    command.kill()
    command.wait()
    wait_for(lambda: not alive(worker), 2)
    assert not list((tmp_path / "dvg" / "scenes").glob("*.npz"))
