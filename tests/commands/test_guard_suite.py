"""A small seeded sample of `dvg evaluate --suite guard`. docs/figures.md has the whole, on other seeds."""

import json
import subprocess
import sys

import pytest

from dvg.evaluation.runner import run_suite
from dvg.evaluation.trial import Trial
from support import dvg

SEED = 700


def evaluate(folder, *words):
    done = dvg("evaluate", "--suite", "guard", "--seed", SEED, "--json", folder / "result.json", *words)
    assert done.returncode == 0, done.stderr
    assert [path.name for path in folder.iterdir()] == ["result.json"]
    return json.loads((folder / "result.json").read_text())


def test_nothing_crashes_and_the_guard_is_hardly_felt(tmp_path):
    result = evaluate(tmp_path, "--runs", 47)
    assert (result["crashes"], result["clear_hard_stops"]) == (0, 0)
    assert result["max_jerk_mps3"] <= 6
    assert result["clear_progress"] >= 0.9 and result["starter_progress"] >= 0.75
    least_mps = {"stereo-6m": 2.5, "stereo-20m": 5.5, "lidar-40m": 8}
    assert all(result["top_speed_mps"][name] >= speed for name, speed in least_mps.items())


def test_without_the_guard_most_hostile_flights_crash(tmp_path):
    result = evaluate(tmp_path, "--runs", 7, "--no-guard")
    assert result["hostile_crashes"] > result["hostile_runs"] / 2


@pytest.mark.parametrize(("seed", "resumes"), [(SEED, True), (SEED + 1, False)])
def test_only_the_same_settings_resume(tmp_path, seed, resumes):
    fixed = {"suite": "guard", "policy": "straight", "style": "fpv", "vehicle": "stereo-6m", "duration_s": 1}
    first, second = (Trial(**fixed, seed=each, guard=True, ideal_camera=False) for each in (SEED, seed))
    journal = tmp_path / "journal"
    rows = list(run_suite(first, [0, 1], journal))
    journal.write_text(journal.read_text().replace('"run": 0', '"kept": 1, "run": 0')[:-20])  # as if it had been killed
    again = list(run_suite(second, [0, 1, 2], journal))
    assert [(row["run"], "kept" in row) for row in again] == [(0, resumes), (1, False), (2, False)]
    assert (again[1] == rows[1]) == resumes


COMPILES = """
import sys, numba
from dvg.config import SHIPPED, load_vehicle
from dvg.evaluation.guard_suite import fly_run
from dvg.evaluation.trial import Trial
from dvg.flight.guard import warm_up

def compiled():
    modules = [module for name, module in sys.modules.items() if name.startswith("dvg.flight.")]
    kernels = [each for module in modules for each in vars(module).values() if numba.extending.is_jitted(each)]
    return sum(len(kernel.signatures) for kernel in kernels)

for name in SHIPPED:
    warm_up(load_vehicle(name))
    before = compiled()
    settings = dict(policy="", style="fpv", vehicle=name, seed=700, duration_s=8, guard=True, ideal_camera=False)
    fly_run(Trial(suite="guard", **settings), 0)
    assert 0 < before == compiled()
"""


def test_nothing_compiles_in_flight():
    subprocess.run([sys.executable, "-c", COMPILES], check=True)
