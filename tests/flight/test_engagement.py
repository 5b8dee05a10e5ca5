from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dvg.flight.engagement import Engagement, Order, Situation, Stream
from dvg.flight.state import EndReason, Phase
from dvg_geometry.px4 import Mode

DT = 0.02
OFFBOARD = Situation(mode=Mode.OFFBOARD, speed_mps=4, setpoint_speed_mps=4)


class Run:
    def __init__(self, automatic=True):
        self.engagement, self.time_s = Engagement(10, automatic, 0), 0

    def see(self, situation, seconds=DT):
        orders = []
        for _ in range(round(seconds / DT)):
            self.time_s += DT
            orders.append(self.engagement.update(situation, self.time_s))
        return [order for order in orders if order]

    @property
    def now(self):
        return self.engagement.phase, self.engagement.stream(self.time_s)


@pytest.fixture
def flying():
    run = Run()
    assert run.see(Situation(), 0.5) == [Order.OFFBOARD]
    run.see(OFFBOARD)
    assert run.now == (Phase.FLYING, Stream.GUARD)
    return run


def test_it_takes_off_only_when_px4_is_ready_and_only_if_automatic():
    grounded, run = Situation(armed=False, in_air=False), Run()
    assert Run(automatic=False).see(grounded, 200) == []
    assert run.see(replace(grounded, can_arm=False), 1) == []
    assert run.see(grounded, 0.4) == [Order.TAKE_OFF]
    assert run.see(replace(grounded, mode=Mode.TAKEOFF), 0.4) == [Order.ARM]
    assert run.see(Situation(mode=Mode.TAKEOFF), 5) == []
    assert run.now == (Phase.PREPARING, Stream.NOTHING)


def test_a_shot_ends_with_a_stop_and_only_then_hold(flying):
    assert flying.see(OFFBOARD, 11) == []
    assert flying.now == (Phase.STOPPING, Stream.RAMP)
    assert flying.see(Situation(mode=Mode.OFFBOARD), 0.2) == [Order.HOLD]
    flying.see(Situation())
    assert flying.now == (Phase.FINISHED, Stream.NOTHING)
    assert flying.engagement.end_reason is EndReason.COMPLETED


def test_a_refused_offboard_is_retried_a_bounded_number_of_times():
    run = Run()
    orders = run.see(Situation(), 30)
    assert 2 < orders.count(Order.OFFBOARD) < 10
    assert (orders[-1], run.engagement.end_reason) == (Order.HOLD, EndReason.NO_OFFBOARD)


@pytest.mark.parametrize(
    ("change", "seconds", "reason", "stream"),
    [
        ({"guard_alive": False}, DT, EndReason.GUARD_SILENT, Stream.RAMP),
        ({"guard_fault": True}, 1.1, EndReason.GUARD_FAULT, Stream.RAMP),
        ({"mode": Mode.POSITION}, DT, EndReason.TAKEOVER, Stream.NOTHING),
        ({"link_alive": False}, DT, EndReason.LINK_LOST, Stream.NOTHING),
        ({"epoch": 1}, DT, EndReason.ESTIMATOR_RESET, Stream.NOTHING),
    ],
)
def test_a_fault_ends_the_shot_with_its_reason(flying, change, seconds, reason, stream):
    flying.see(replace(OFFBOARD, **change), seconds)
    assert (flying.engagement.end_reason, flying.now[1]) == (reason, stream)


def test_after_its_own_stall_it_sends_nothing(flying):
    flying.time_s += 0.6
    assert flying.now[1] is Stream.NOTHING
    assert flying.see(OFFBOARD, 5) == []
    assert (flying.engagement.end_reason, flying.now[1]) == (EndReason.AUTOPILOT_STALLED, Stream.NOTHING)


def test_a_pause_stops_the_shots_clock(flying):
    assert flying.engagement.start(flying.time_s) == "not possible while flying"
    assert flying.engagement.pause(flying.time_s) is None
    flying.see(OFFBOARD, 20)
    assert flying.engagement.start(flying.time_s) is None
    flying.see(OFFBOARD, 4)
    assert flying.engagement.remaining_s == pytest.approx(6)


situations = st.builds(
    Situation,
    mode=st.sampled_from([Mode.OFFBOARD, Mode.OFFBOARD, Mode.HOLD, Mode.POSITION]),
    speed_mps=st.sampled_from([0, 3]),
    epoch=st.sampled_from([0, 0, 0, 1]),
    guard_alive=st.booleans(),
    guard_fault=st.booleans(),
    in_air=st.booleans(),
)


@settings(max_examples=300)
@given(st.lists(st.tuples(situations, st.sampled_from([None, "start", "pause", "stop"])), max_size=12))
def test_once_offboard_is_left_nothing_is_ever_sent_again(events):
    run, left = Run(), False
    run.see(Situation(), 0.5)
    run.see(OFFBOARD)
    for situation, request in events:
        if request == "stop":
            run.engagement.end(EndReason.STOPPED, run.time_s)
        elif request:
            getattr(run.engagement, request)(run.time_s)
        orders = run.see(situation, 0.6)
        left |= situation.mode != Mode.OFFBOARD
        assert set(orders) <= (set() if left else {Order.HOLD})
        assert not left or run.now[1] is Stream.NOTHING
