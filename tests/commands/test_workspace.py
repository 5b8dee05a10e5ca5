"""The colcon package and the launch file."""

import importlib.util
import json
import os
import shutil
import subprocess
import sys

import pytest

from dvg.graph import NODES
from support import ROOT


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    workspace = tmp_path_factory.mktemp("workspace")
    shutil.copytree(ROOT / "ros2_ws" / "src", workspace / "src")
    subprocess.run([sys.executable, "-m", "colcon", "build"], cwd=workspace, check=True, capture_output=True)
    return workspace / "install" / "dvg"


def test_colcon_installs_the_nodes_the_launch_file_and_their_data(installed):
    assert {path.name for path in (installed / "lib" / "dvg").iterdir()} == {*NODES, "prepare"}
    assert {path.name for path in (installed / "share" / "dvg" / "launch").iterdir()} == {
        "fly.launch.py",
        "guard.launch.py",
        "sim.launch.py",
    }
    (packages,) = installed.glob("lib/python*/site-packages")
    for data in (
        "dvg/config/fastdds.xml",
        "dvg_sim/shaders/sky.glsl",
        "dvg_model/policies/starter/weights.bin",
        "dvg_model/references/expert/path.onnx",
        "dvg/report/pages/vote.html",
    ):
        assert (packages / data).is_file()
    done = subprocess.run(
        [installed / "lib" / "dvg" / "prepare", '{"scene": "moon"}'],
        env=os.environ | {"PYTHONPATH": str(packages)},
        capture_output=True,
        text=True,
    )
    assert "unknown scene" in done.stderr


def test_what_the_launch_file_imports_needs_only_the_standard_library(installed):
    (packages,) = installed.glob("lib/python*/site-packages")
    lines = [line for file in (ROOT / "launch").glob("*.py") for line in file.read_text().splitlines()]
    imports = [line for line in lines if line.startswith("from dvg")]
    assert imports
    subprocess.run([sys.executable, "-S", "-c", "\n".join(imports)], cwd=packages, check=True)


@pytest.mark.skipif(not importlib.util.find_spec("launch_ros"), reason="ROS launch is not installed")
def test_ros2_launch_flies_a_shot(installed, tmp_path):
    command = f"source {installed.parent}/setup.bash && ros2 launch dvg fly.launch.py duration:=5"
    subprocess.run(["bash", "-c", command], cwd=tmp_path, check=True, timeout=300)
    (take,) = tmp_path.glob("takes/*/take.json")
    assert json.loads(take.read_text())["outcome"] == "completed"
