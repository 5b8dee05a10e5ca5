"""What goes on the companion computer."""

import re
import subprocess
import sys

import pytest

from dvg.bench import Stage, allowed_mps
from dvg.config import EXAMPLES, load_vehicle
from dvg.flight.steering import top_speed_mps
from dvg.graph import nodes_for
from dvg.settings import parse_settings
from support import ROOT, dvg


def test_the_flight_code_imports_nothing_that_the_base_install_lacks():
    modules = ["dvg.cli", "dvg.bench", "dvg.doctor", "dvg.preparation", "dvg.nodes.listener", "dvg.nodes.relay"]
    modules += [f"dvg.nodes.{name}" for name in nodes_for({"sensors": "real", "policy": "starter"})]
    extras = {"torch", "bpy", "moderngl", "pymavlink", "psutil", "pyarrow", "gymnasium", "cv_bridge"}
    code = f"import sys, {', '.join(modules)}; print(*sys.modules)"
    assert not extras & set(subprocess.check_output([sys.executable, "-c", code], text=True).split())


def test_the_service_starts_idle():
    settings = parse_settings(dict(re.findall(r"(\w+):=([^\s']+)", (ROOT / "deploy" / "dvg@.service").read_text())))
    assert settings.sensors == "real" and settings.envelope and not settings.is_automatic


@pytest.mark.parametrize("name", EXAMPLES)
def test_an_example_vehicle_can_fly_but_is_not_taken_as_measured(name):
    vehicle = load_vehicle(name)
    assert not vehicle.measured and top_speed_mps(vehicle) > 2
    assert all(sensor.sky for sensor in vehicle.volume_sensors)


def test_a_packed_bundle_is_benched_with_no_network_and_no_cache(tmp_path):
    assert dvg("model", "pack", "starter", "--out", tmp_path / "bundle").returncode == 0
    field = {"HF_HUB_OFFLINE": "1", "HF_HUB_CACHE": str(tmp_path / "hub"), "XDG_CACHE_HOME": str(tmp_path / "cache")}
    done = dvg("bench", "--policy", tmp_path / "bundle", "--flights", 1, **field)
    assert done.returncode == ("OVER" in done.stdout), done.stderr
    for line in (r"  backbone, on cpu +[\d.]+ +[\d.]+\n", r"planner .* 100 ", r"guard .* 33 ", "Top speed: "):
        assert re.search(line, done.stdout)


def test_a_slow_guard_lowers_the_top_speed_and_a_slow_planner_leaves_none(vehicle):
    quick, slow = Stage("", [0.01], 0.033), Stage("", [0.4], 0.033)
    assert allowed_mps(vehicle, quick, quick) == top_speed_mps(vehicle) > allowed_mps(vehicle, quick, slow) + 0.5
    assert allowed_mps(vehicle, slow, quick) == 0
