"""`dvg fly --sensors real` as real processes, with a camera and a depth sensor that see empty space."""

import contextlib
import os
import resource
import signal
import time
from pathlib import Path

import numpy as np
import rclpy
from builtin_interfaces.msg import Time
from rclpy.executors import SingleThreadedExecutor
from rclpy.signals import SignalHandlerOptions
from std_msgs.msg import Header
from std_srvs.srv import Trigger

from dvg.flight.guard import Command
from dvg.flight.state import FlightState, Phase
from dvg.nodes import messages, topics
from dvg_geometry.frames import camera_angles
from dvg_geometry.px4 import Mode
from rig.airframe import airframe, write_files
from rig.router import running
from support import Flight, Take, wait_for


class Bench:
    """The sensors' drivers, and a client of dvg's services."""

    def __init__(self, context):
        self.node = rclpy.create_node("bench", context=context)
        self.sensors, self.clock_offset_s, self.state, self.camera = {}, 0.0, FlightState(), None
        self._vehicle, self._rng = airframe(), np.random.default_rng(0)
        self._publishers = {
            name: [self.publisher(topic) for topic in topics.image_topics(name)] for name in ("camera", "depth")
        }
        self._clients = {name: self.node.create_client(Trigger, f"dvg/{name}") for name in ("start", "pause", "stop")}
        self._picture = self._draw()
        self._follow(topics.STATE, "state", messages.decode_state)
        self._follow(topics.CAMERA_POSE, "camera", messages.decode_pose)
        self.node.create_timer(0.05, self._sense)

    def publisher(self, topic):
        return self.node.create_publisher(topic.kind, topic.name, topic.qos(publishing=True))

    def header(self, offset_s=0.0):
        seconds, nanoseconds = divmod(round((time.time() + self.clock_offset_s + offset_s) * 1e9), 10**9)
        return Header(stamp=Time(sec=min(seconds, 2**31 - 1), nanosec=nanoseconds), frame_id="odom")

    def call(self, name):
        assert self._clients[name].wait_for_service(30)
        answer = self._clients[name].call_async(Trigger.Request())
        wait_for(answer.done)
        return answer.result()

    def _follow(self, topic, name, decode):
        qos = topic.qos(publishing=False)
        self.node.create_subscription(topic.kind, topic.name, lambda message: setattr(self, name, decode(message)), qos)

    def _draw(self):
        """Sky over grass, with a sensor's noise. The horizon follows the camera's pitch, or the policy would dive."""
        lens = self._vehicle.camera.pinhole()
        pitch_rad = camera_angles(self.camera.rotation)[1] if self.camera else 0
        above = (np.arange(lens.height) < lens.cy + lens.fy * np.tan(pitch_rad))[:, None, None]
        noise = self._rng.integers(0, 3, (lens.height, lens.width, 3))
        return (np.where(above, (150, 185, 230), (90, 125, 70)) + noise).astype(np.uint8)

    def _sense(self):
        if self.sensors.get("camera") != "frozen":
            self._picture = self._draw()
        depth = self._vehicle.sensors[0]
        frames = {
            "camera": (self._vehicle.camera, self._picture),
            "depth": (depth, np.full((depth.height, depth.width), np.inf, "f4")),
        }
        for name, (optics, pixels) in frames.items():
            if (fault := self.sensors.get(name, 0.0)) != "dead":
                header = self.header(fault if isinstance(fault, float) else 0.0)
                self._publishers[name][1].publish(messages.encode_camera(header, optics.pinhole()))
                self._publishers[name][0].publish(messages.encode_image(header, pixels))


@contextlib.contextmanager
def bench():
    context = rclpy.Context()
    rclpy.init(context=context, signal_handler_options=SignalHandlerOptions.NO)
    ours, executor = Bench(context), SingleThreadedExecutor(context=context)
    executor.add_node(ours.node)

    def spin(going):
        while going():
            executor.spin_once(0.02)

    try:
        with running(spin):
            yield ours
    finally:
        ours.node.destroy_node()
        context.shutdown()


class LiveFlight:
    """Offers the fault table what `SteppedFlight` does."""

    def __init__(self, router, bench, flight, step_file):
        self.router, self.bench, self.flight, self._step_file = router, bench, flight, step_file
        self.tap, self.ground, self.sensors = router.tap, router.ground, bench.sensors
        self._frozen, self._intruders = [], []
        self._commands = bench.publisher(topics.DESIRED_VELOCITY)

    state = property(lambda self: self.bench.state)
    run = staticmethod(time.sleep)

    def start(self, speed_mps=1.5):
        self.router.hover()
        shot, refusals = self.state.shot, []
        wait_for(
            lambda: (refusals.append(self.bench.call("start")) or refusals[-1].success) or time.sleep(0.3), 30, refusals
        )
        wait_for(lambda: self.state.shot > shot and self.tap.speed > speed_mps)

    def suffer(self, fault):
        """From the fault until the shot is over and all is mended. Returns when the fault began."""
        fault_s = time.monotonic()
        fault_s = fault.cause(self) or fault_s
        wait_for(lambda: self.tap.mode != Mode.OFFBOARD and self.tap.silent_after_s(time.monotonic() - 0.6) == 0, 20)
        self.mend()
        time.sleep(1.0 if fault.lets_go else 0.1)
        return fault_s

    def mend(self):
        self.tap.mend()
        self.sensors.clear()
        self.ground.transmitting = True
        while self._frozen:
            os.kill(self._frozen.pop(), signal.SIGCONT)
        while self._intruders:
            self.bench.node.destroy_publisher(self._intruders.pop())

    def last_take(self):
        def closed():
            return '"incomplete"' not in (self.flight.folders[-1] / "take.json").read_text()

        wait_for(closed)
        return Take(self.flight.folders[-1])

    def kill(self, node):
        os.kill(self.flight.pids[node], signal.SIGKILL)

    def freeze(self, node):
        self._frozen.append(self.flight.pids[node])
        os.kill(self.flight.pids[node], signal.SIGSTOP)

    def slow_policy(self):
        self._step_file.write_text("")
        os.kill(self.flight.pids["planner"], signal.SIGUSR2)
        return float(wait_for(self._step_file.read_text))

    def send_command(self, value):
        for _ in range(3):  # the guard keeps only the newest, which might be the planner's
            self._commands.publish(
                messages.encode_command(self.bench.header(), Command(np.array([value, 0, 0]), np.zeros(3)))
            )
            time.sleep(0.02)

    def step_clock(self, seconds):
        self._step_file.write_text(str(seconds))
        self.bench.clock_offset_s += seconds
        for pid in self.flight.pids.values():
            os.kill(pid, signal.SIGUSR1)

    def add_publisher(self, topic=None):
        self._intruders.append(self.bench.publisher(topic or topics.image_topics("depth")[0]))

    def fill_disk(self):
        """No file of the recorder's may grow much beyond the present size of its video."""
        size = (self.flight.folders[-1] / "video.mp4").stat().st_size + 100
        resource.prlimit(self.flight.pids["recorder"], resource.RLIMIT_FSIZE, (size, resource.RLIM_INFINITY))

    def wait_until_idle(self):
        wait_for(lambda: self.state.phase is Phase.WAITING, 30)


@contextlib.contextmanager
def live(router, folder, *words):
    hooks = {
        "PYTHONPATH": os.pathsep.join(
            [str(Path(__file__).parent / "hooks"), *os.environ.get("PYTHONPATH", "").split(os.pathsep)]
        ),
        "DVG_TEST_STEP": str(folder / "step"),
    }
    options = "--connection", router.url, "--sensors", "real", "--duration", 60, *write_files(folder)
    with bench() as sensors, contextlib.ExitStack() as resources:
        flight = Flight(folder / "takes", *options, *words, **hooks)
        resources.callback(flight.kill)
        resources.callback(lambda: flight.process.poll() is None and flight.find_nodes())
        flight.until("dvg/start")
        yield LiveFlight(router, sensors, flight, folder / "step")
