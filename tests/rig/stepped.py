"""The planner's, guard's and autopilot's logic and the stand-in, joined by MAVLink bytes on a stepped clock."""

import copyreg
import math
import struct

import numpy as np
from pymavlink.dialects.v20 import development as mavlink

from dvg.flight.autopilot import Autopilot
from dvg.flight.direction import Direction
from dvg.flight.director import Brief
from dvg.flight.engagement import Request, Rules
from dvg.flight.guard import Command, Guard
from dvg.flight.planner import Planner
from dvg.flight.preflight import Check
from dvg.flight.report import Report
from dvg.flight.state import Phase
from dvg.link.px4 import HEARD, Px4Link
from dvg.link.wire import COMPANION, Message
from dvg_geometry.envelope import Bounds, Envelope
from dvg_geometry.readings import DepthImage
from dvg_model.runtime.description import StyleScale
from dvg_sim.standin.commander import SET_UP_FOR_DVG, Commander
from dvg_sim.standin.server import StandIn
from rig.airframe import BOUNDS, airframe
from rig.ground import Ground
from rig.tap import Log, Tap, packed

TICKS_PER_S = 300
THINKING_S = 0.1
FORWARD = (0, 0, 1, 0, 0, 0)

copyreg.pickle(struct.Struct, lambda layout: (struct.Struct, (layout.format,)))  # so that a flight can be copied


class Port:
    def __init__(self, flight):
        self.system_id, self.parameters, self.inbox, self.flight = 1, (-math.inf, {}), [], flight

    def received(self):
        """Like MAVSDK's, its queue is stamped only once its process runs."""
        inbox, self.inbox = self.inbox, []
        return [(self.flight.now_s, message) for message in inbox]

    def send(self, message, deadline_s=math.inf):
        kind = getattr(mavlink, f"MAVLink_{message.name.lower()}_message")
        fields = dict.fromkeys(kind.fieldnames, 0) | {"target_system": 1, "target_component": message.component}
        fields |= {name: value.encode() if name == "text" else value for name, value in message.fields.items()}
        data = packed(kind(*[fields[name] for name in kind.fieldnames]), 1, COMPANION)
        self.flight.uplink += self.flight.tap.up(self.flight.now_s, data)

    def read_parameters(self):
        self.parameters = self.flight.now_s, dict(self.flight.px4.commander.parameters)


class SteppedFlight:
    """A real-looking vehicle in a hover, with a pilot at hand, in empty space. The policy repeats one `motion`."""

    def __init__(self, vehicle=None, envelope=None, rules=None, motion=FORWARD, heading_rad=0.0, **wiring):
        simulated = wiring.get("simulated", False)
        vehicle, envelope = vehicle or airframe(), envelope or Envelope(Bounds(**BOUNDS))
        rules = rules or Rules(60, envelope.bounds.duration_s)
        self.tick, self.tap, self.ground, self.uplink = 100 * TICKS_PER_S, Tap(), Ground(), []
        self.tap.looks_real, self.tap.edits = not simulated, wiring.get("edits", {})
        self.ground.set_switch(wiring.get("switch_on", False))
        commander = Commander(vehicle.drag_per_s, 20.0)
        commander.parameters |= SET_UP_FOR_DVG
        commander.vehicle.yaw_rad = heading_rad
        self.px4, self.body = StandIn(commander), commander.vehicle
        self.port, self.vehicle, self.motion = Port(self), vehicle, motion
        self.link = Px4Link(self.port, vehicle, rules.shadow)
        self.link.simulated = simulated
        self.link.request_streams(self.now_s)
        self.port.read_parameters()
        self.autopilot = Autopilot(envelope.slowed(vehicle), rules, self.now_s)
        self.guard = Guard(vehicle, envelope=envelope, shadow=rules.shadow)
        self.planner = Planner(
            Brief(vehicle, {"fpv": StyleScale(metres_per_unit=0.5, units_per_step=1)}), Direction(pace=4)
        )
        self.halted, self.sensors, self.missed = set(), {}, {}
        self.clock_offset_s, self.thinking_s = 0.0, THINKING_S
        self.thinking = self.camera = self.verdict = self.refusal = None
        self.odometry_s, self.questions, self.path = 0, Log(), Log()
        self.recorder = Report(True, "ready")
        self.run(1.2)

    now_s = property(lambda self: self.tick / TICKS_PER_S)
    state = property(lambda self: self.autopilot.state)

    def run(self, seconds):
        for _ in range(round(seconds * TICKS_PER_S)):
            self._tick()

    def wait_for(self, condition, timeout_s=10):
        until_s = self.now_s + timeout_s
        while not condition():
            assert self.now_s < until_s, f"timed out in {self.state}"
            self._tick()

    def ask(self, request):
        """The refusal, if there is one."""
        self.refusal = None
        self._step_autopilot(request)
        self.wait_for(lambda: self.state.phase is not Phase.CHECKING)
        return self.refusal

    def start(self):
        assert self.ask(Request.START) is None
        self.wait_for(lambda: self.state.phase is Phase.FLYING)
        return self

    def freeze(self, node):
        self.halted.add(node)

    kill = freeze  # nothing on this side of the process can tell them apart

    def thaw(self):
        self.halted.clear()
        if setpoint := self.missed.pop("setpoint", None):
            self.autopilot.take_setpoint(self.now_s, *setpoint)
            self._step_autopilot()
        self.guard.take_state(self.now_s, self.state)
        self.planner.take_state(self.now_s, self.state)

    def slow_policy(self):
        self.wait_for(lambda: self.thinking and self.thinking[1] == self.now_s)
        self.thinking_s = 5.0

    def send_command(self, value):
        self.guard.take_command(self.now_s, self.now_s, Command(np.array([value, 0, 0]), np.zeros(3)))

    def step_clock(self, seconds):
        self.clock_offset_s += seconds

    def add_publisher(self):
        self.autopilot.take_publishers(Check("publishers", "depth/image_raw has a second publisher", "stop it"))

    def fill_disk(self):
        self.recorder = Report(False, "a full disk", "free some space")

    def _tick(self):
        self.tick += 1
        if self._due(20):
            self.uplink += self.ground.transmit()
            self._sense()
        if self._due(100):
            self._fly()
        if self._due(15, 1) and "planner" not in self.halted:
            self._plan()
        if self._due(30, 2) and "guard" not in self.halted:
            self._decide()
        if self._due(50, 1):
            self._step_autopilot()
        if self._due(4) and "recorder" not in self.halted:
            self._report("recorder", self.recorder)

    def _due(self, rate_hz, phase=0):
        return self.tick % (TICKS_PER_S // rate_hz) == phase

    def _fly(self):
        self.px4.step(self.now_s - 100)
        uplink, self.uplink = self.uplink, []
        self.px4.receive(b"".join(uplink))
        for message, _ in self.tap.down(self.now_s, b"".join(self.px4.outbox.drain())):
            if message.get_type() in HEARD:
                self.port.inbox.append(Message(message.get_type(), message.to_dict(), message.get_srcComponent()))
        self.path.append(self.body.position)

    def _sense(self):
        """A sensor is dead, frozen, or off in its stamps by some seconds."""
        lens = self.vehicle.sensors[0].pinhole()
        for name in ("camera", "depth"):
            fault = self.sensors.get(name, 0.0)
            stamp_s = self.now_s - 0.02 + (fault if isinstance(fault, float) else 0)
            if name == "camera" and fault != "dead" and "planner" not in self.halted:
                picture = np.array([0 if fault == "frozen" else self.tick])
                self.planner.take_image(self.now_s, stamp_s, picture, picture.copy)
                self._ask_policy()
            elif name == "depth" and fault != "dead" and "guard" not in self.halted:
                self.guard.take_reading(
                    self.now_s, stamp_s, DepthImage(np.full((lens.height, lens.width), np.inf), lens)
                )

    def _ask_policy(self):
        if question := self.planner.question(self.now_s):
            self.thinking = question, self.now_s
            self.questions.append(question)

    def _plan(self):
        if self.thinking and self.now_s >= self.thinking[1] + self.thinking_s:
            self.planner.take_answer(self.thinking[0], np.array([self.motion] * 5, float))
            self.thinking = None
        if (command := self.planner.command(self.now_s)) and "guard" not in self.halted:
            self.guard.take_command(self.now_s, self.now_s, command)
        self._report("planner", self.planner.report(self.now_s))

    def _decide(self):
        self.verdict = self.guard.decide(self.now_s)
        self._report("guard", self.guard.report(self.now_s, self.verdict))
        if self.verdict and "autopilot" in self.halted:
            self.missed["setpoint"] = self.now_s, self.verdict.setpoint
        elif self.verdict:
            self.autopilot.take_setpoint(self.now_s, self.now_s, self.verdict.setpoint)
            self._step_autopilot()

    def _report(self, role, report):
        if "autopilot" not in self.halted:
            self.autopilot.take_report(self.now_s, role, report)

    def _step_autopilot(self, request=None):
        if "autopilot" in self.halted:
            return
        now_s, estimate = self.now_s, self.link.telemetry.estimate
        status = self.link.poll(now_s)
        self.autopilot.take_clock(now_s, self.clock_offset_s)
        output = self.autopilot.step(now_s, status, request)
        self.link.carry_out(output, now_s)
        self.refusal = output.refusal or self.refusal
        guarding, planning = ("guard" not in self.halted), ("planner" not in self.halted)
        if planning:
            self.planner.take_state(now_s, self.state)
        if guarding:
            self.guard.take_state(now_s, self.state)
        if guarding and estimate.newest and estimate.newest.time_s > self.odometry_s:
            self.odometry_s = estimate.newest.time_s
            self.guard.take_odometry(now_s, *estimate.newest[:3])
        for time_s, camera in self.link.gimbal.new_poses(estimate):
            self.camera = camera
            self.guard.take_camera(self.camera)
            if planning:
                self.planner.take_camera(time_s, self.camera)
                self._ask_policy()
