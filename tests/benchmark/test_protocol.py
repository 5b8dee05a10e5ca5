from collections import Counter
from types import SimpleNamespace

import numpy as np
import pytest
from gymnasium import make
from gymnasium.error import ResetNeeded
from gymnasium.utils.env_checker import check_env

from dvg.evaluation import environment, protocol
from dvg.evaluation.episode import Episode
from dvg.evaluation.loop import Sample
from dvg.evaluation.measures import Tally, interval
from dvg_geometry.frames import camera_angles, camera_rotation
from dvg_geometry.pose import Pose
from dvg_sim.scenes import CITIES, LANDSCAPES
from dvg_sim.world import World
from support import SCENE_SEED


def test_there_are_38_landscapes_of_three_runs_and_seven_cities_of_ten():
    runs = [protocol.schedule(run, 0) for run in range(protocol.RUNS)]
    scenes = Counter((run.scene, run.scene_seed) for run in runs)
    assert Counter((name in CITIES, count) for (name, _), count in scenes.items()) == {(False, 3): 38, (True, 10): 7}
    assert {name for name, _ in scenes} == {*LANDSCAPES, *CITIES}
    assert [(run.seed, run.style) for run in runs[:4]] == [(1, "fpv"), (2, "fpv"), (3, "steady"), (101, "fpv")]
    assert runs[-1].seed == 4410
    assert len({protocol.schedule(run, 0).seed for run in range(protocol.MAX_LAPS * 184)}) == protocol.MAX_LAPS * 184
    assert not scenes.keys() & {(run.scene, run.scene_seed) for run in (protocol.schedule(n, 1) for n in range(184))}
    assert [protocol.lens(style).view_deg for style in ("fpv", "steady")] == pytest.approx([112.6, 73.7], abs=0.05)


@pytest.mark.parametrize(
    ("style", "heights_m", "pitches_deg"), [("fpv", (7, 14), (-15, 15)), ("steady", (34, 200), (-15, 0))]
)
def test_starts_keep_to_the_rules_as_a_depth_camera_sees_them(style, heights_m, pitches_deg):
    world, rng, pencil = World("downtown", SCENE_SEED), np.random.default_rng(0), protocol.Pinhole(1, 1, 900, 900, 0, 0)
    for _ in range(20):
        start = protocol.draw_start(world, style, rng)
        assert heights_m[0] <= start.position[2] <= heights_m[1] and np.abs(start.position[:2]).max() <= 187.5
        assert pitches_deg[0] <= np.degrees(camera_angles(start.rotation)[1]) <= pitches_deg[1]
        for turn, room_m in (((0, 0), 100), ((0, 1), 10), ((0, -1), 10), ((1, 0), 10), ((-1, 0), 5)):
            looking = start.moved([0, 0, 0, *np.multiply(turn, np.pi / 2), 0])
            assert world.renderer.depth(pencil, looking, room_m - 0.1).item() == np.inf


def test_a_wire_between_two_samples_is_a_crash():
    tally = Tally(lambda position: np.hypot(position[0] - 0.25, 0.45))
    for x in (-0.5, 0, 0.5, 1):
        tally.add(Sample(np.array([x, 0, 0]), np.zeros(3)))
    assert tally.crashed and tally.row()["min_clearance_m"] == pytest.approx(0.45, abs=0.001)


def test_six_rays_miss_what_lies_on_a_diagonal():
    """A ball that is passed at 0.3 m, up and to the side, and then the wall x = 60."""

    def along(origin, way, ground_only=False):
        return (60 - origin[0]) / way[0] if way[0] > 1e-6 else np.inf

    def at(position):
        return min(np.linalg.norm(position - (20, 0.35, 0.35)) - 0.2, 60 - position[0])

    world = SimpleNamespace(clearance=SimpleNamespace(at=at, along=along), height_m=lambda _: 1.0)
    for duration_s, rays_meet in ((3, False), (5, True)):
        episode = Episode(world, Pose(np.zeros(3), camera_rotation(0)), "fpv", None, False, duration_s)
        while not episode.over:
            episode.advance(np.tile([0, 0, 1.0, 0, 0, 0], (5, 1)))
        row = episode.row()
        assert (row["crashed"], row["six_ray_crashed"]) == (True, rays_meet)
        assert row["duration_s"] == pytest.approx(20 / 15, abs=0.04)


def test_intervals_are_the_textbook_ones():
    assert interval(0, 184) == pytest.approx((0, 1 - 0.025 ** (1 / 184)))
    assert interval(5, 10) == pytest.approx((0.1871, 0.8129), abs=1e-4)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("ideal_camera", [True, False])
def test_the_environment_passes_check_env(ideal_camera):
    check_env(make("dvg/Filming-v0", scene="industrial", scene_seed=SCENE_SEED, ideal_camera=ideal_camera).unwrapped)


@pytest.mark.parametrize(("ideal_camera", "crashes"), [(True, True), (False, False)])
def test_diving_crashes_an_ideal_camera_but_not_a_guarded_vehicle(ideal_camera, crashes):
    env = environment.FilmingEnv("industrial", SCENE_SEED, "fpv", ideal_camera=ideal_camera)
    env.reset(seed=0)
    with pytest.raises(ValueError, match="finite"):
        env.step(np.full((5, 6), np.nan))
    over = False
    while not over:
        seen, reward, crashed, timed_out, info = env.step(np.tile([0, 0.3, 0.4, 0, 0, 0], (5, 1)))
        over = crashed or timed_out
    assert (crashed, info["crashed"], reward < 0, info["interventions"] == 0) == (crashes,) * 4
    assert seen["pose"][1] > 1 and seen["pose"][2] > 2
    with pytest.raises(ResetNeeded):
        env.step(np.zeros((5, 6)))
