"""The deadlines, checked exactly: seeded faults at random moments of a shot, on the stepped clock."""

import copy
import math

import numpy as np
import pytest

from dvg.flight.state import Phase
from rig.faults import FAULTS, INVALID, RESET, assert_handled
from rig.stepped import SteppedFlight

RUNS = 204  # six of each
MOMENTS_S = np.sort(np.random.default_rng(0).uniform(0.8, 6, RUNS))
NAMES = np.random.default_rng(1).permutation([*FAULTS] * (RUNS // len(FAULTS)))
CURVING_AND_CLIMBING = (0, -0.05, 1, 0, 0.02, 0)


@pytest.fixture(scope="module")
def unharmed():
    flight = SteppedFlight(motion=CURVING_AND_CLIMBING).start()
    twin = copy.deepcopy(flight)
    twin.run(9)
    assert twin.state.phase is Phase.FLYING and twin.tap.speed > 3.5
    return flight, flight.now_s, twin.tap.thrust_along_path()


@pytest.mark.parametrize(("name", "moment_s"), [*zip(NAMES.tolist(), MOMENTS_S.round(3).tolist(), strict=True)])
def test_a_fault_at_a_random_moment_meets_its_deadline(unharmed, name, moment_s):
    before, began_s, thrust = unharmed
    before.run(began_s + moment_s - before.now_s)
    flight, fault = copy.deepcopy(before), FAULTS[name]
    tap, caused_s = flight.tap, flight.now_s
    fault.cause(flight)
    fault_s = flight.now_s if name == "planner late" else caused_s
    if "autopilot" in flight.halted:
        flight.run(0.21 + moment_s % 1)
    else:
        flight.wait_for(lambda: flight.state.phase is Phase.WAITING)
        flight.run(0.15)
    if fault.lets_go:
        mended_s = flight.now_s
        tap.mend()
        flight.ground.transmitting = True
        if not fault.fatal:
            flight.thaw()
        flight.run(1)
        assert not tap.setpoints(mended_s - 1e-6)
    assert_handled(fault, tap, fault_s, flight.state.end_reason.value)

    if fault.reasons in (RESET, INVALID):
        shown_s = fault_s + (0.13 if name == "estimator loses its aid" else 0.06)  # a message's period and a step
        assert all(math.isnan(message.x) for _, message in tap.setpoints(shown_s))
        assert flight.state.epoch > before.state.epoch
    if fault.brakes_within_s or fault.lets_go:
        assert fault.took_s(tap, fault_s, thrust) <= fault.deadline_s


def test_an_unharmed_flight_would_miss_every_deadline(unharmed):
    flight = copy.deepcopy(unharmed[0])
    since_s = flight.now_s
    flight.run(2)
    assert flight.tap.braking_after_s(since_s, unharmed[2]) == math.inf
    assert flight.tap.silent_after_s(since_s) > 1.9
