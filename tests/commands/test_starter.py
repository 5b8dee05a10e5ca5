import json

import numpy as np

from dvg_model import Policy
from support import dvg


def evaluate(tmp_path, *words):
    assert dvg("evaluate", "--json", tmp_path / "result.json", *words).returncode == 0
    return json.loads((tmp_path / "result.json").read_text())


def test_the_starter_steers_clear_where_straight_flight_crashes(tmp_path):
    words = ["--runs", 12, "--no-guard", "--ideal-camera", "--policy"]
    starter, expert, straight = (evaluate(tmp_path, *words, policy) for policy in ("starter", "expert", "straight"))
    assert len(starter["rows"]) == starter["runs"] == 12
    assert straight["crashes"] >= 6
    assert starter["crashes"] <= straight["crashes"] / 4
    assert abs(starter["speed_mps"] / expert["speed_mps"] - 1) < 0.05
    assert abs(starter["height_m"] / expert["height_m"] - 1) < 0.15


def test_with_the_vehicle_and_the_guard_it_keeps_going(tmp_path):
    result = evaluate(tmp_path, "--runs", 4)
    assert result["crashes"] == 0
    assert result["progress"] > 0.8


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
        assert np.array_equal(*motions) == (name == "blind")
