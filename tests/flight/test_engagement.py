from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dvg.flight.engagement import Engagement, Order, Request, Rules, Situation, Stream
from dvg.flight.state import EndReason, Phase
from dvg.flight.status import VehicleStatus
from dvg_geometry.px4 import Mode

DT = 0.02
COMMANDS = {Order.ARM, Order.TAKE_OFF, Order.OFFBOARD, Order.HOLD}


class Run:
    """Parameters are read as soon as they are asked for."""

    def __init__(self, simulated=False, **rules):
        self.engagement, self.time_s = Engagement(Rules(10, **rules), 0), 0
        self.seen = Situation(VehicleStatus(simulated=simulated))

    def change(self, **changes):
        ours = {name: changes.pop(name) for name in list(changes) if hasattr(self.seen, name)}
        vehicle = self.seen.vehicle
        changes["mode_changes"] = vehicle.mode_changes + (changes.get("mode", vehicle.mode) != vehicle.mode)
        self.seen = replace(self.seen, vehicle=replace(vehicle, **changes), **ours)

    def step(self, request=None, dt=DT):
        self.time_s += dt
        self.decision = self.engagement.update(self.seen, self.time_s, request)
        if self.decision.order is Order.READ_PARAMETERS:
            self.change(parameters_s=self.time_s)
        return self.decision

    def see(self, seconds=DT, **changes):
        self.change(**changes)
        return [order for _ in range(round(seconds / DT)) if (order := self.step().order) in COMMANDS]

    def fly(self):
        self.step(Request.START)
        assert self.see(0.5) == [Order.OFFBOARD]
        self.see(mode=Mode.OFFBOARD, setpoint_speed_mps=4)
        assert self.now == (Phase.FLYING, Stream.GUARD)
        return self

    @property
    def now(self):
        return self.engagement.phase, self.decision.stream


def test_it_takes_off_only_when_px4_is_ready_and_only_on_a_simulator():
    grounded = {"armed": False, "in_air": False}
    assert Run(simulated=True).see(200, **grounded) == Run(automatic=True).see(200, **grounded) == []
    run = Run(simulated=True, automatic=True)
    assert run.see(1, can_arm=False, **grounded) == []
    assert run.see(0.4, can_arm=True) == [Order.TAKE_OFF]
    assert run.see(0.4, mode=Mode.TAKEOFF) == [Order.ARM]
    assert run.see(5, armed=True, in_air=True) == []
    assert run.see(5, mode=Mode.LAND, **grounded) == []  # somebody landed it


def test_a_shot_ends_with_a_stop_and_only_then_hold_and_another_can_follow():
    run = Run()
    for shot in (1, 2):
        assert run.fly().see(11) == []
        assert run.now == (Phase.STOPPING, Stream.RAMP)
        assert run.see(0.2, setpoint_speed_mps=0) == [Order.HOLD]
        assert run.see(60, mode=Mode.HOLD) == []
        assert run.now == (Phase.WAITING, Stream.NOTHING)
        assert (run.engagement.shot, run.engagement.end_reason) == (shot, EndReason.COMPLETED)


def test_hold_is_asked_for_a_bounded_number_of_times_and_then_left_to_the_failsafe():
    run = Run().fly()
    assert 2 < len(run.see(60, setpoint_speed_mps=0)) < 10
    assert run.now == (Phase.WAITING, Stream.NOTHING)


@pytest.mark.parametrize(("mode", "phase"), [(Mode.HOLD, Phase.ENGAGING), (Mode.POSITION, Phase.FINISHED)])
def test_an_automatic_run_goes_on_only_after_a_shot_that_went_as_planned(mode, phase):
    run = Run(simulated=True, automatic=True, shots=2).fly()
    run.see(10.2, setpoint_speed_mps=0)
    run.see(1.2, mode=mode)
    assert run.engagement.phase is phase


def test_a_pause_stops_the_shots_clock_but_not_the_envelopes():
    run = Run(limit_s=30).fly()
    assert run.step(Request.START).refusal == "not possible while flying"
    assert run.step(Request.PAUSE).refusal is None
    run.see(10)
    assert run.step(Request.START).refusal is None
    run.see(4)
    assert run.engagement.remaining_s == pytest.approx(6, abs=0.1)
    run.step(Request.PAUSE)
    run.see(16)
    assert run.engagement.end_reason is EndReason.COMPLETED


def test_a_start_that_queued_up_in_a_stall_is_refused():
    run = Run()
    run.see(1, switch=False)
    run.change(switch=True)
    assert "stalled" in run.step(dt=3).refusal
    assert "stalled" in run.step(Request.START).refusal
    assert run.see(5) == []


def test_a_pilot_in_position_mode_keeps_it_when_offboard_is_refused():
    run = Run()
    run.see(mode=Mode.POSITION)
    run.step(Request.START)
    assert set(run.see(30)) == {Order.OFFBOARD}
    assert (*run.now, run.engagement.end_reason) == (Phase.WAITING, Stream.NOTHING, EndReason.NO_OFFBOARD)


def test_an_offboard_that_comes_after_a_stop_is_given_back():
    run = Run()
    run.step(Request.START)
    run.see(0.4)
    run.step(Request.STOP)
    assert run.see(0.5) == []
    assert run.see(0.1, mode=Mode.OFFBOARD) == [Order.HOLD]


FAULTS = {
    "link_alive": False, "failsafe": True, "armed": False, "in_air": False, "estimate_valid": False,
    "has_sticks": False, "battery_low": True, "gimbal_alive": False, "guard_alive": False, "guard_fault": True,
    "objection": "a check fails", "hazard": EndReason.CLOCK_STEP,
}  # fmt: skip
HEALTHY = vars(VehicleStatus()) | vars(Situation(VehicleStatus()))
events = st.lists(
    st.tuples(
        st.one_of(
            st.sampled_from([Request.START, Request.START, *Request]),
            st.sampled_from(["stall", "reset", "mend", "mend"]),
            st.sampled_from([{name: value} for name, value in FAULTS.items()]),
            st.fixed_dictionaries({"mode": st.sampled_from(Mode)}),
            st.fixed_dictionaries({"switch": st.sampled_from([False, True, None])}),
            st.fixed_dictionaries({"setpoint_speed_mps": st.sampled_from([0, 4])}),
        ),
        st.sampled_from([1, 2, 20, 60]),  # steps until the next event
        st.booleans(),  # whether PX4 obeys until then
    ),
    max_size=20,
)


def play(run, events):
    """Each step: what was seen before it and at it, the request, the time since the last, and the decision."""
    before = run.seen
    for event, steps, obeys in [(Request.START, 20, True), *events]:
        if isinstance(event, dict):
            run.change(**event)
        elif event == "reset":
            run.change(epoch=run.seen.vehicle.epoch + 1)
        elif event == "mend":
            run.change(**{name: HEALTHY[name] for name in FAULTS})
        for step in range(steps):
            request = event if isinstance(event, Request) and not step else None
            seen, dt = run.seen, 0.21 if event == "stall" and not step else DT
            decision = run.step(request, dt)
            yield before, seen, request, dt, decision
            before = seen
            if obeys and decision.order in (Order.OFFBOARD, Order.HOLD):
                run.change(mode=decision.order.value)


def is_asked(before, seen, request):
    return request is Request.START or (before.vehicle.switch, seen.vehicle.switch) == (False, True)


def commands(decision):
    return decision.stream is not Stream.NOTHING or decision.order in COMMANDS


@settings(max_examples=400)
@given(events)
def test_rule_1_once_control_is_taken_nothing_is_sent_until_the_pilot_asks_again(events):
    allowed = False
    for before, seen, request, _, decision in play(Run(), events):
        taken = seen.vehicle.mode not in (before.vehicle.mode, Mode.OFFBOARD)
        allowed = (allowed and not taken) or is_asked(before, seen, request)
        assert allowed or not commands(decision)
        assert decision.order is not Order.HOLD or seen.vehicle.mode == Mode.OFFBOARD
        assert decision.order is not Order.OFFBOARD or not seen.vehicle.failsafe


@settings(max_examples=400)
@given(events)
def test_rule_2_nothing_is_followed_once_its_deadline_has_passed(events):
    allowed = False
    for before, seen, request, dt, decision in play(Run(), events):
        allowed = (allowed or is_asked(before, seen, request)) and dt < 0.2 and seen.vehicle.link_alive
        assert allowed or not commands(decision)
        assert seen.guard_alive or decision.stream is not Stream.GUARD


@settings(max_examples=400)
@given(events)
def test_rule_3_only_the_guard_moves_the_vehicle_and_only_in_the_frame_that_it_has_seen(events):
    checked_epoch, last = None, Stream.NOTHING
    for _, seen, _, _, decision in play(Run(), events):
        if last is Stream.NOTHING and decision.stream is not Stream.NOTHING:
            assert decision.stream is Stream.GUARD and seen.objection is None
            checked_epoch = seen.vehicle.epoch
        if decision.stream in (Stream.GUARD, Stream.RAMP):
            assert seen.vehicle.epoch == checked_epoch and seen.vehicle.estimate_valid
        assert decision.stream is not Stream.GUARD or last in (Stream.NOTHING, Stream.GUARD)  # a stop is final
        last = decision.stream


@settings(max_examples=400)
@given(events, st.booleans(), st.booleans())
def test_rule_4_a_real_vehicle_is_never_armed_and_each_of_its_shots_is_asked_for(events, automatic, shadow):
    run, asked = Run(automatic=automatic, shadow=shadow), 0
    for before, seen, request, _, decision in play(run, events):
        asked += is_asked(before, seen, request)
        assert run.engagement.shot <= asked
        assert decision.order not in (Order.ARM, Order.TAKE_OFF)
        assert not (shadow and commands(decision))
