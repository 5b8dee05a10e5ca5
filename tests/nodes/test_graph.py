"""The five nodes as processes, over real DDS and real MAVSDK."""

import json
import os
import signal
import time

import numpy as np
import psutil
import pytest
import rclpy
from rclpy.signals import SignalHandlerOptions
from std_msgs.msg import Header
from std_srvs.srv import Trigger

from dvg.config import load_vehicle
from dvg.evaluation.airframe import Airframe
from dvg.evaluation.loop import fly_shot, piloted
from dvg.evaluation.suite import pilot_in
from dvg.evaluation.trial import Trial
from dvg.nodes import messages, topics
from dvg_geometry.px4 import Mode
from rig.airframe import write_small
from rig.router import stand_in
from support import Flight, Take, alive, wait_for

NODES = "planner", "guard", "sim_bridge", "recorder", "autopilot"
DESIGN_TOPICS = {
    "/clock": "rosgraph_msgs/msg/Clock",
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


@pytest.fixture
def fly(tmp_path):
    flights = []
    yield lambda *words: flights.append(Flight(tmp_path / "my takes: 1", *words)) or flights[-1]
    for flight in flights:
        flight.kill()


def only_take(flight):
    (folder,) = flight.folders
    return Take(folder)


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
    sockets = [each.laddr for pid in flight.pids.values() for each in psutil.Process(pid).net_connections()]
    dds_ports = range(first := 7400 + 250 * int(os.environ["ROS_DOMAIN_ID"]), first + 250)
    assert {each.ip for each in sockets if each.port in dds_ports} == {"127.0.0.1"}
    published = {name: dict(listener.get_publisher_names_and_types_by_node(name, "/")) for name in NODES}
    assert {
        name: kinds[0] for node in published.values() for name, kinds in node.items()
    }.items() >= DESIGN_TOPICS.items()
    for name in ("planner", "guard", "autopilot"):
        heard = dict(listener.get_subscriber_names_and_types_by_node(name, "/"))
        assert ("/clock" in heard) == (name != "autopilot")
        assert not [topic for topic in heard if topic.startswith("/sim/")]

    assert (flight.finish(), flight.stderr) == (0, "")
    opened = only_take(flight)
    assert flight.stdout.splitlines()[-1] == f"Take: {opened.folder}"
    take, track = opened.summary, opened.track
    assert take["outcome"] == "completed"
    assert 10 <= take["duration_s"] < 11.5
    assert np.linalg.norm(track[-1, 1:4] - track[0, 1:4]) > 20
    assert take["distance_m"] == pytest.approx(np.linalg.norm(np.diff(track[:, 1:4], axis=0), axis=1).sum(), abs=0.01)
    assert np.diff(track[:, 0]).max() <= 1 / 15
    assert np.linalg.norm(track[0, 1:4] - valley.start.position) < 0.5
    assert take["min_clearance_m"] == pytest.approx(min(map(valley.clearance.at, track[:, 1:4])), abs=0.05)
    assert take["min_clearance_m"] > 1
    assert len(opened.frames) == take["frames"] > 15 * take["duration_s"]
    first, *_, last = opened.frames.values()
    assert first.std() > 20
    assert np.abs(first.astype(int) - last).mean() > 10

    # The benchmark's loop has no MAVLink and no engagement, and flies much the same path.
    vehicle, fixed = load_vehicle("stereo-20m"), {"vehicle": None, "seed": 0, "duration_s": 10, "guard": True}
    pilot, scale = pilot_in(
        valley, vehicle, Trial(suite="starter", policy="starter", style="fpv", ideal_camera=False, **fixed), 0
    )
    airframe = Airframe(vehicle, valley.renderer.depth, valley.start.position, valley.scene.start[3], True, None)
    *_, end = piloted(fly_shot(airframe, scale, 10), pilot)
    assert np.linalg.norm(end.position - track[-1, 1:4]) < 1.5


def test_in_lockstep_stalls_change_nothing_in_the_flight(fly, tmp_path):
    flight = fly(*(words := ("--duration", 4, "--scene", "town", "--vehicle", write_small(tmp_path))))
    assert flight.finish() == 0
    flight = fly(*words)
    flight.until("  1.0 s")
    for name in ("sim_bridge", "planner", "guard", "autopilot", "standin"):
        os.kill(flight.pids[name], signal.SIGSTOP)
        time.sleep(3.5 if name == "sim_bridge" else 0.6)  # past MAVSDK's patience, and past every deadline
        os.kill(flight.pids[name], signal.SIGCONT)
        time.sleep(0.2)
    assert flight.finish() == 0
    first, second = flight.folders
    for file in ("trajectory.csv", "odometry.csv", "commands.csv", "video.mp4"):
        assert (first / file).read_bytes() == (second / file).read_bytes()
    assert Take(second).summary["distance_m"] > 2


def assert_stopped_then_held(router):
    velocities = np.array([(sent.vx, sent.vy, sent.vz) for _, sent in router.tap.setpoints()])
    assert np.linalg.norm(velocities[-1]) < 0.3
    assert np.abs(np.diff(velocities, axis=0)).max() < 1.5  # a ramp, not a step
    assert router.px4.commander.intended_mode is Mode.HOLD
    assert router.tap.speed < 0.5


@pytest.mark.real_time
def test_ctrl_c_stops_the_vehicle_keeps_the_take_and_the_autopilot_goes_last(fly):
    with stand_in(height_m=0, parameters={}) as px4:
        px4.ground.transmitting = False
        flight = fly("--connection", px4.url, "--takeoff", "--scene", "town")
        flight.until("  4.0 s")
        assert px4.tap.speed > 2
        os.killpg(flight.process.pid, signal.SIGINT)
        wait_for(lambda: not any(alive(pid) for name, pid in flight.pids.items() if name != "autopilot"))
        assert alive(flight.pids["autopilot"])
        assert flight.finish() == 130
        assert_stopped_then_held(px4)
    assert only_take(flight).summary["outcome"] == "interrupted"
    assert len(only_take(flight).frames) > 55


def test_the_autopilots_death_ends_the_run_and_the_stand_in(fly):
    flight = fly()
    flight.until("  2.0 s")
    os.kill(flight.pids["autopilot"], signal.SIGKILL)
    assert flight.finish() == 1
    assert only_take(flight).summary["outcome"] == "interrupted"


def test_the_recorders_death_stops_no_clock_and_killing_dvg_fly_itself_leaves_no_process(fly, listener):
    flight, ticks = fly(), []
    flight.until("  1.0 s")
    os.kill(flight.pids["recorder"], signal.SIGKILL)
    listener.create_subscription(topics.CLOCK.kind, topics.CLOCK.name, ticks.append, 1)
    wait_for(lambda: rclpy.spin_once(listener, timeout_sec=0.1) or len(ticks) > 30, 20)
    flight.process.kill()
    flight.finish()
    assert only_take(flight).summary["outcome"] == "incomplete"


@pytest.mark.real_time
def test_without_takeoff_the_services_run_the_shot(fly, listener):
    def call(name):
        client = listener.create_client(Trigger, f"dvg/{name}")
        assert client.wait_for_service(10)
        answer = client.call_async(Trigger.Request())
        rclpy.spin_until_future_complete(listener, answer, timeout_sec=10)
        time.sleep(0.2)
        return answer.result()

    def turn(**positions):
        knobs.publish(messages.encode_controls(Header(), {name: float(at) for name, at in positions.items()}))
        rclpy.spin_once(listener, timeout_sec=0.1)

    states, directions = [], [{}]
    knobs = listener.create_publisher(topics.CONTROLS.kind, topics.CONTROLS.name, 5)
    listener.create_subscription(
        topics.DIRECTION.kind, topics.DIRECTION.name, lambda heard: directions.append(json.loads(heard.data)), 1
    )
    listener.create_subscription(
        topics.STATE.kind, topics.STATE.name, states.append, topics.STATE.qos(publishing=False)
    )
    with stand_in() as px4:
        flight = fly("--connection", px4.url, "--duration", 60, "--shots", 1)
        flight.until("dvg/start")
        assert call("pause").message == "not possible while waiting"
        assert not px4.tap.setpoints()
        assert call("mark").message.startswith("{odom_m: [")
        wait_for(lambda: turn(mark=-1, pace=0.6) or directions[-1].get("pace", 0) > 4.5)
        wait_for(lambda: turn(mark=1, pace=0.6) or len(directions[-1]["marks"]) == 2)
        assert call("clear_marks").success
        wait_for(lambda: call("start").success, 60)
        flight.until("  3.0 s")
        assert call("pause").success
        wait_for(lambda: px4.tap.speed < 0.2)
        assert call("start").success
        wait_for(lambda: px4.tap.speed > 2)
        assert call("stop").success
        assert flight.finish() == 0
        assert_stopped_then_held(px4)
    assert only_take(flight).summary["outcome"] == "stopped"
    assert {"waiting", "flying", "paused"} <= {messages.decode_state(state).phase.value for state in states}
