"""One directed flight of the whole graph, and all that can be done with its take."""

import json
import math
import shutil
import subprocess
import sys

import numpy as np
import pytest
import rclpy
import yaml
from rcl_interfaces.srv import SetParameters
from rclpy.parameter import Parameter
from rclpy.signals import SignalHandlerOptions
from std_srvs.srv import Trigger

from dvg.config import FOLDER
from dvg.nodes import topics
from dvg.nodes.playback import play_back
from dvg.takes.log import read_log
from dvg_geometry.pose import rotation_from_wxyz
from rig.airframe import write_small
from rig.directed import off_path_m
from support import KEPT, Flight, Take, assert_refused, dvg, wait_for

pytestmark = pytest.mark.xdist_group("takes")
OLD = KEPT / "take-1"

IN_BLENDER = """
import bpy, json, sys
bpy.ops.wm.read_factory_settings(use_empty=True)
bpy.context.scene.render.fps = 20
bpy.ops.import_scene.gltf(filepath=sys.argv[1])
bpy.context.scene.frame_set(int(sys.argv[2]))
camera = bpy.data.objects["dvg"]
print(json.dumps([[list(row) for row in camera.matrix_world], camera.data.angle_y]))
"""


@pytest.fixture(scope="module")
def directed(tmp_path_factory):
    """Also the answers to what was asked of it in flight, and the overlays that it sent."""
    folder = tmp_path_factory.mktemp("directed")
    (folder / "shot.yaml").write_text("pace_mps: 2\nkeyframes: [{offset_m: [9, 2, 1], yaw_deg: 25, pitch_deg: -15}]\n")
    words = "--vehicle", write_small(folder), "--shot", folder / "shot.yaml", "--scene", "town"
    flight, overlays = Flight(folder / "<b>takes", *words), []
    rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
    node = rclpy.create_node("director")

    def call(client, request):
        answer = client.call_async(request)
        wait_for(lambda: rclpy.spin_once(node, timeout_sec=0.01) or answer.done())
        return answer.result()

    try:
        node.create_subscription(topics.OVERLAY.kind, topics.OVERLAY.name, overlays.append, 1)
        setter, marker = (
            node.create_client(SetParameters, "planner/set_parameters"),
            node.create_client(Trigger, "dvg/mark"),
        )
        flight.until("  1.0 s")
        assert setter.wait_for_service(10) and marker.wait_for_service(10)
        changes = {"pace": 3, "seed": -1, "subject": "{offset_m: [20, 0, 0]}", "vehicle": "lidar-40m"}
        asked = [Parameter(name, value=value).to_parameter_msg() for name, value in changes.items()]
        answers = dict(zip(changes, call(setter, SetParameters.Request(parameters=asked)).results, strict=True))
        answers["mark"] = call(marker, Trigger.Request())
        wait_for(lambda: rclpy.spin_once(node, timeout_sec=0.01) or overlays)
        assert (flight.finish(), flight.stderr) == (0, "")
    finally:
        flight.kill()
        node.destroy_node()
        rclpy.shutdown()
    return Take(*flight.folders), answers, overlays


def test_it_ends_at_its_keyframe_and_heeds_only_the_changes_that_it_can_follow(directed, town):
    take, answers, overlays = directed
    assert take.summary["outcome"] == "completed" and take.summary["duration_s"] < 14
    assert (town.start.inverse().rotation.apply(take.track[-1, 1:4] - take.track[0, 1:4])) == pytest.approx(
        [9, 2, 1], abs=0.6
    )
    assert answers["pace"].successful and np.linalg.norm(take.odometry[:, 8:], axis=1).max() > 2.2
    assert "seed" in answers["seed"].reason and "one or the other" in answers["subject"].reason
    assert not answers["vehicle"].successful and "between shots" in answers["mark"].message
    assert (overlays[-1].width, overlays[-1].encoding) == (640, "rgb8")


def test_its_log_gives_the_same_decisions(directed):
    take = directed[0]
    guard, planner = play_back(take.folder / "log.mcap")
    assert len(guard) >= 29 * take.summary["duration_s"] and len(planner) >= 14 * take.summary["duration_s"]
    assert max(guard) < 1e-3 and max(planner) < 1e-3


def test_the_kept_log_still_gives_its_decisions_and_another_policy_does_not():
    guard, planner = play_back(OLD / "log.mcap")
    assert len(guard) > 100 and max(guard) < 1e-3
    assert max(planner) < 0.15  # another processor rounds int8 differently
    assert max(play_back(OLD / "log.mcap", "blind").planner) > 0.15


def test_a_log_that_is_cut_anywhere_keeps_all_but_its_last_second(tmp_path):
    whole, entries = (OLD / "log.mcap").read_bytes(), read_log(OLD / "log.mcap")[1]
    ends_s = set()
    for size in np.linspace(len(whole) // 2, len(whole), 60, dtype=int):
        for padding in (0, 5000):  # a file system may have grown the file, and not filled it
            (tmp_path / "log.mcap").write_bytes(whole[:size] + bytes(padding))
            kept = read_log(tmp_path / "log.mcap")[1]
            assert kept == entries[: len(kept)]
            ends_s.add(kept[-1].time_s)
    assert len(ends_s) > 4 and np.diff(sorted(ends_s)).max() < 0.6


def test_a_reversed_replay_needs_only_the_take(directed, tmp_path):
    take = directed[0]
    done = dvg("take", "replay", take.folder, "--reverse", "--out", tmp_path)
    assert (done.returncode, done.stderr) == (0, "")
    again = Take(*tmp_path.iterdir())
    assert (again.summary["outcome"], again.summary["settings"]["scene"]) == ("completed", "town")
    assert off_path_m(again.track[:, 1:4], take.track[:, 1:4]) < 0.25
    assert again.track[[0, -1], 1:4] == pytest.approx(take.track[[-1, 0], 1:4], abs=0.35)
    turns = rotation_from_wxyz(again.track[[0, -1], 4:]).inv() * rotation_from_wxyz(take.track[[-1, 0], 4:])
    assert turns.magnitude().max() < math.radians(3)
    assert_refused(dvg("take", "replay", take.folder, "--sensors", "real"), "simulated")


def test_blender_loads_its_camera_where_it_was(tmp_path):
    assert dvg("take", "export", OLD, "--out", tmp_path / "camera.gltf").returncode == 0
    assert_refused(dvg("take", "export", OLD, "--out", tmp_path / "camera.gltf"), "already exists")
    done = subprocess.run([sys.executable, "-c", IN_BLENDER, tmp_path / "camera.gltf", "60"], capture_output=True)
    matrix, view_rad = json.loads(next(line for line in done.stdout.splitlines() if line.startswith(b"[[")))
    row = Take(OLD).track[60]
    assert np.array(matrix)[:3, 3] == pytest.approx(row[1:4], abs=1e-3)
    assert np.array(matrix)[:3, :3] * (1, -1, -1) == pytest.approx(rotation_from_wxyz(row[4:]).as_matrix(), abs=1e-3)
    assert view_rad == pytest.approx(2 * math.atan(72 / 128))


def test_its_report_stands_alone_and_keeps_one_time_line(directed, browser, tmp_path):
    folder = shutil.copytree(directed[0].folder, tmp_path / "<img src=x>")
    assert (folder / "report.html").exists()
    held = {"interventions": [{"reason": "unseen_space", "start_s": 3, "end_s": 4}], "detail": "</script><i>"}
    (folder / "take.json").write_text(json.dumps(directed[0].summary | held))
    assert dvg("take", "report", folder).returncode == 0
    page, errors = browser.new_page(), []
    page.on("pageerror", lambda error: errors.append(error))
    page.goto((folder / "report.html").rename(tmp_path / "alone.html").as_uri())
    page.wait_for_function("document.querySelector('video').videoWidth == 128")
    assert page.inner_text("h1") == "take <img src=x>" and "</script><i>" in page.inner_text("#outcome")
    assert "unseen space" in page.inner_text("table") and page.locator("rect.held").count() == 3
    page.click("td button")
    assert page.evaluate("document.querySelector('video').currentTime") == 3
    track = directed[0].track
    assert float(page.get_attribute("#vehicle", "cx")) == pytest.approx(track[60, 1], abs=0.01)
    speed_mps = np.linalg.norm(track[62, 1:4] - track[58, 1:4]) / 0.2
    assert f"Speed, m/s: {speed_mps:.1f} at 3.0 s" in page.inner_text("#lines") and not errors


def test_rvizs_topics_are_dvgs():
    displays = yaml.safe_load((FOLDER / "dvg.rviz").read_text())["Visualization Manager"]["Displays"]
    kinds = {f"/{each.name}": each.kind.__name__ for each in vars(topics).values() if isinstance(each, topics.Topic)}
    shown = {each["Class"].split("/")[1]: kinds[each["Topic"]["Value"]] for each in displays if "Topic" in each}
    assert shown == {"Odometry": "Odometry", "Pose": "PoseStamped", "Path": "Path", "Image": "Image"}
