"""The five nodes as processes, over real DDS and real MAVSDK."""

import contextlib
import json
import os
import signal
import subprocess
import time
from pathlib import Path

import av
import numpy as np
import pytest
import rclpy
from rclpy.signals import SignalHandlerOptions
from std_srvs.srv import Trigger

from dvg.graph import NODES
from dvg.nodes import messages, topics
from dvg_geometry.px4 import Mode
from support import DVG, stand_in, wait_for

DESIGN_TOPICS = {
    "/camera/image_raw": "sensor_msgs/msg/Image",
    "/camera/camera_info": "sensor_msgs/msg/CameraInfo",
    "/depth/image_raw": "sensor_msgs/msg/Image",
    "/depth/camera_info": "sensor_msgs/msg/CameraInfo",
    "/dvg/odometry": "nav_msgs/msg/Odometry",
    "/dvg/camera_pose": "geometry_msgs/msg/PoseStamped",
    "/dvg/desired_velocity": "geometry_msgs/msg/TwistStamped",
    "/dvg/setpoint": "trajectory_msgs/msg/MultiDOFJointTrajectory",
    "/dvg/safe_velocity": "geometry_msgs/msg/TwistStamped",
    "/dvg/state": "diagnostic_msgs/msg/DiagnosticStatus",
    "/dvg/plan": "nav_msgs/msg/Path",
    "/sim/true_pose": "geometry_msgs/msg/PoseStamped",
    "/sim/clearance": "std_msgs/msg/Float32",
    "/diagnostics": "diagnostic_msgs/msg/DiagnosticArray",
}


def descendants(pid):
    children = [int(child) for child in Path(f"/proc/{pid}/task/{pid}/children").read_text().split()]
    return children + [below for child in children for below in descendants(child)]


def alive(pid):
    with contextlib.suppress(OSError):
        return Path(f"/proc/{pid}/stat").read_text().rsplit(")")[-1].split()[0] != "Z"
    return False


class Flight:
    def __init__(self, out, *words):
        self.out = out
        self.process = subprocess.Popen(
            [*DVG, "fly", "--out", out, *words],
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            start_new_session=True,
        )
        self.pids = {}

    def until(self, text):
        while text not in (line := self.process.stdout.readline()):
            assert line, self.process.stderr.read()
        for pid in descendants(self.process.pid):
            self.pids[Path(f"/proc/{pid}/cmdline").read_text().split("\0")[2].split(".")[-1]] = pid

    def finish(self):
        self.stdout, self.stderr = self.process.communicate(timeout=60)
        assert "Traceback" not in self.stderr
        wait_for(lambda: not any(alive(pid) for pid in self.pids.values()), 2)
        (self.folder,) = self.out.iterdir()
        self.take = json.loads((self.folder / "take.json").read_text())
        self.track = np.loadtxt(self.folder / "trajectory.csv", delimiter=",", skiprows=1)
        with av.open(self.folder / "video.mp4") as video:
            self.frames = {frame.time: frame.to_ndarray(format="gray") for frame in video.decode(video=0)}
        return self.process.returncode


@pytest.fixture
def fly(tmp_path):
    flights = []
    yield lambda *words: flights.append(Flight(tmp_path / "my takes: 1", *words)) or flights[-1]
    for flight in flights:
        for pid in filter(alive, [flight.process.pid, *flight.pids.values()]):
            os.kill(pid, signal.SIGKILL)


@pytest.fixture
def listener():
    rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
    node = rclpy.create_node("listener")
    yield node
    node.destroy_node()
    rclpy.shutdown()


def test_the_default_flight_leaves_a_take_worth_watching(fly, listener, valley):
    flight = fly()
    flight.until("  2.0 s")
    assert flight.pids.keys() == {*NODES, "standin"}
    published = {name: dict(listener.get_publisher_names_and_types_by_node(name, "/")) for name in NODES}
    assert {
        name: kinds[0] for node in published.values() for name, kinds in node.items()
    }.items() >= DESIGN_TOPICS.items()
    for name in ("planner", "guard", "autopilot"):
        heard = dict(listener.get_subscriber_names_and_types_by_node(name, "/"))
        assert heard
        assert not [topic for topic in heard if topic.startswith("/sim/")]

    assert (flight.finish(), flight.stderr) == (0, "")
    assert flight.stdout.splitlines()[-1] == f"Take: {flight.folder}"
    take, track = flight.take, flight.track
    assert take["outcome"] == "completed"
    assert 10 <= take["duration_s"] < 11.5
    assert np.linalg.norm(track[-1, 1:4] - track[0, 1:4]) > 20
    assert take["distance_m"] == pytest.approx(np.linalg.norm(np.diff(track[:, 1:4], axis=0), axis=1).sum(), abs=0.01)
    assert np.diff(track[:, 0]).max() <= 1 / 15
    assert np.linalg.norm(track[0, 1:4] - valley.start.position) < 0.5
    assert take["min_clearance_m"] == pytest.approx(min(map(valley.clearance.at, track[:, 1:4])), abs=0.05)
    assert take["min_clearance_m"] > 1
    assert len(flight.frames) == take["frames"] > 15 * take["duration_s"]
    first, *_, last = flight.frames.values()
    assert first.std() > 20
    assert np.abs(first.astype(int) - last).mean() > 10


def assert_stopped_then_held(px4):
    last = px4.setpoints[-1]
    assert np.linalg.norm([last.vx, last.vy, last.vz]) < 0.3
    assert np.abs(np.diff([(sent.vx, sent.vy) for sent in px4.setpoints], axis=0)).max() < 1.5  # a ramp, not a step
    assert px4.commander.intended_mode is Mode.HOLD
    assert np.linalg.norm(px4.commander.vehicle.velocity) < 0.5


def test_ctrl_c_stops_the_vehicle_keeps_the_take_and_the_autopilot_goes_last(fly):
    with stand_in(height_m=0) as px4:
        flight = fly("--connection", px4.url, "--takeoff", "--scene", "town")
        flight.until("  4.0 s")
        assert np.linalg.norm(px4.commander.vehicle.velocity) > 2
        os.killpg(flight.process.pid, signal.SIGINT)
        wait_for(lambda: not any(alive(pid) for name, pid in flight.pids.items() if name != "autopilot"))
        assert alive(flight.pids["autopilot"])
        assert flight.finish() == 130
        assert_stopped_then_held(px4)
    assert flight.take["outcome"] == "interrupted"
    assert len(flight.frames) > 55


@pytest.mark.parametrize(
    ("victim", "blow", "message"),
    [
        ("guard", signal.SIGKILL, "guard died"),
        ("planner", signal.SIGKILL, "planner died"),
        ("planner", signal.SIGSTOP, "stale_command"),
    ],
)
def test_a_dead_or_frozen_flight_node_ends_the_run_with_a_stop(fly, victim, blow, message):
    with stand_in() as px4:
        flight = fly("--connection", px4.url, "--takeoff")
        flight.until("  3.0 s")
        os.kill(flight.pids[victim], blow)
        assert flight.finish() != 0
        assert_stopped_then_held(px4)
    assert message in flight.stderr
    assert flight.take["outcome"] not in ("completed", "incomplete")


def test_the_autopilots_death_ends_the_run_and_the_stand_in(fly):
    flight = fly()
    flight.until("  2.0 s")
    os.kill(flight.pids["autopilot"], signal.SIGKILL)
    assert flight.finish() == 1
    assert flight.take["outcome"] == "interrupted"


def test_killing_dvg_fly_itself_leaves_no_process(fly):
    flight = fly()
    flight.until("  2.0 s")
    flight.process.kill()
    flight.finish()
    assert flight.take["outcome"] == "interrupted"


def test_the_recorders_death_ends_nothing_and_its_take_still_opens(fly):
    with stand_in() as px4:
        flight = fly("--connection", px4.url, "--takeoff")
        flight.until("  3.0 s")
        os.kill(flight.pids["recorder"], signal.SIGKILL)
        assert flight.finish() == 0
        assert np.linalg.norm(px4.commander.vehicle.position[:2]) > 20
    assert flight.take["outcome"] == "incomplete"
    assert len(flight.frames) > 30


def test_without_takeoff_the_services_run_the_shot(fly, listener):
    def call(name):
        client = listener.create_client(Trigger, f"dvg/{name}")
        assert client.wait_for_service(10)
        answer = client.call_async(Trigger.Request())
        rclpy.spin_until_future_complete(listener, answer, timeout_sec=10)
        time.sleep(0.2)
        return answer.result()

    states = []
    listener.create_subscription(
        topics.STATE.kind, topics.STATE.name, states.append, topics.STATE.qos(publishing=False)
    )
    with stand_in() as px4:
        flight = fly("--connection", px4.url, "--duration", "60")
        flight.until("dvg/start")
        assert call("pause").message == "not possible while waiting"
        assert not px4.setpoints
        wait_for(lambda: call("start").success, 60)
        flight.until("  3.0 s")
        assert call("pause").success
        wait_for(lambda: np.linalg.norm(px4.commander.vehicle.velocity) < 0.2)
        assert call("start").success
        wait_for(lambda: np.linalg.norm(px4.commander.vehicle.velocity) > 2)
        assert call("stop").success
        assert flight.finish() == 0
        assert_stopped_then_held(px4)
    assert flight.take["outcome"] == "stopped"
    assert {"waiting", "flying", "paused"} <= {messages.decode_state(state).phase.value for state in states}
