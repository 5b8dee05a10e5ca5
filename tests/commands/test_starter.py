import json

import numpy as np
import pytest

from dvg.evaluation import protocol
from dvg.evaluation.loop import fly_ideal, piloted
from dvg.flight.route import Route
from dvg.flight.script import Keyframe
from dvg_geometry.errors import DvgError
from dvg_model import Policy
from support import dvg


def evaluate(tmp_path, *words):
    assert dvg("evaluate", "--json", tmp_path / "result.json", *words).returncode == 0
    return json.loads((tmp_path / "result.json").read_text())


def test_the_starter_steers_clear_where_straight_flight_crashes(tmp_path):
    words = ["--runs", 5, "--no-guard", "--ideal-camera", "--policy"]
    starter, expert, straight = (evaluate(tmp_path, *words, policy) for policy in ("starter", "expert", "straight"))
    assert len(starter["rows"]) == starter["runs"] == 5
    assert straight["crashes"] >= 3
    assert starter["crashes"] <= straight["crashes"] / 4
    assert abs(starter["speed_mps"] / expert["speed_mps"] - 1) < 0.05
    assert abs(starter["height_m"] / expert["height_m"] - 1) < 0.15


def test_with_the_vehicle_and_the_guard_it_keeps_going(tmp_path):
    result = evaluate(tmp_path, "--runs", 4)
    assert result["crashes"] == 0
    assert result["progress"] > 0.8


@pytest.mark.slow
def test_the_recipe_runs_and_its_blind_control_ignores_images(tmp_path):
    images = np.random.default_rng(0).integers(0, 256, (2, 9, 16, 3), np.uint8)
    for name, flags in (("sighted", []), ("blind", ["--blind"])):
        small = ["--rounds", 2, "--scenes", 1, "--images", 30, "--steps", 3, "--work", tmp_path / "work"]
        done = dvg("model", "starter", "--out", tmp_path / name, *small, *flags)
        assert done.returncode == 0, done.stderr
        policy, motions = Policy.load(tmp_path / name), []
        for image in images:
            policy.reset()
            motions.append(policy.step(image))
        assert np.array_equal(*motions) == (name == "blind") == (policy.description.network.guide is None)


def test_the_guide_stays_still_for_a_static_camera_and_moves_more_with_its_scale(valley):
    policy, picture = (
        Policy.load("starter"),
        valley.renderer.colour(protocol.lens("fpv"), protocol.first_start(valley, "steady")),
    )

    def motion(keyframe, scale=1.0):
        policy.reset()
        return policy.step(picture, keyframes=[keyframe], scale=scale).mean(axis=0)

    assert np.abs(motion([0, 0, 0, 1, 0, 0, 0, 30])).max() < 0.01
    assert motion([-15, 0, -9, 1, 0, 0, 0, 30]) == pytest.approx([-0.5, 0, -0.3, 0, 0, 0], abs=0.05)
    assert motion([0, 0, 0, 0.989, 0, 0.149, 0, 30])[4] == pytest.approx(0.01, rel=0.15)
    assert motion([15, 0, 0, 1, 0, 0, 0, 30], 2)[0] == pytest.approx(1, rel=0.1)
    with pytest.raises(DvgError, match="without keyframes"):
        Policy.load("blind").step(picture, keyframes=[[0, 0, 0, 1, 0, 0, 0, 30]])


def test_it_goes_round_what_stands_between_it_and_a_keyframe(town):
    policy, rng, least_m = Policy.load("starter"), np.random.default_rng(1), []
    scale, lens = policy.description.scale("fpv"), protocol.lens("fpv", 90)
    while len(least_m) < 4:
        start = town.survey.random_start(rng, 5, 0)
        route = Route((Keyframe(offset_m=(60, 0, 0)),), start)
        end = route.poses[-1].position
        if (
            20 < town.clearance.along(start.position, (end - start.position) / 60) < 40
            and town.survey.top_m(end[:2]) < end[2] - 4
        ):

            def pilot(camera, _executed, route=route):
                return policy.step(town.renderer.colour(lens, camera), keyframes=route.ahead(camera, 7, 0.5))

            policy.reset()
            places = [sample.position for sample in piloted(fly_ideal(start, scale, 14), pilot)]
            least_m.append(min(map(town.clearance.at, places)) * (np.linalg.norm(places[-1] - end) < 3))
    assert np.count_nonzero(np.array(least_m) > 0.5) >= 3
