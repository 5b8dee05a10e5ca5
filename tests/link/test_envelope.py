"""The vehicle stops before its envelope, on the stepped clock."""

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dvg.flight.engagement import Request, Rules
from dvg.flight.fence import depth_inside_m
from dvg.flight.reason import Reason
from dvg.flight.state import Phase
from dvg_geometry.envelope import Bounds, Envelope
from dvg_geometry.zones import Zones
from dvg_sim.standin.streams import HOME
from rig.airframe import BOUNDS
from rig.faults import drop
from rig.stepped import FORWARD, SteppedFlight


def place(east_m, north_m):
    return HOME[0] + north_m / 111_195, HOME[1] + east_m / 75_268


def within(zones=None, motion=FORWARD, rules=None, **bounds):
    """The vehicle starts 20 m above home, facing east."""
    zones = zones and Zones.model_validate({"circles": [], "polygons": []} | zones)
    return SteppedFlight(envelope=Envelope(Bounds(**BOUNDS | bounds), zones), motion=motion, rules=rules)


def box(inclusion, west, east, south, north):
    corners = [place(west, south), place(east, south), place(east, north), place(west, north)]
    return {"polygons": [{"inclusion": inclusion, "polygon": corners}]}


def circle(inclusion, east, radius):
    return {"circles": [{"inclusion": inclusion, "circle": {"center": place(east, 0), "radius": radius}}]}


@pytest.mark.parametrize(
    ("limits", "room_m"),
    [
        ({"radius_m": 15}, lambda x, y, z: 15 - np.hypot(x, y)),
        ({"floor_m": 16.5, "motion": (0, 0.25, 1, 0, 0, 0)}, lambda x, y, z: z - 16.5),
        ({"ceiling_m": 24, "motion": (0, -0.25, 1, 0, 0, 0)}, lambda x, y, z: 24 - z),
        ({"zones": box(True, -5, 14, -30, 30)}, lambda x, y, z: 14 - x),
        ({"zones": box(False, 14, 14.1, -90, 90)}, lambda x, y, z: 14 - x),
        ({"zones": circle(True, -20, 35)}, lambda x, y, z: 35 - np.hypot(x + 20, y)),
        ({"zones": circle(False, 18, 4)}, lambda x, y, z: np.hypot(x - 18, y) - 4),
    ],
    ids=["radius", "floor", "ceiling", "inclusion polygon", "thin exclusion", "inclusion circle", "exclusion circle"],
)
def test_the_vehicle_comes_close_to_a_limit_and_no_part_of_it_crosses(limits, room_m):
    flight, reasons = within(**limits).start(), set()
    for _ in range(80):
        flight.run(0.1)
        reasons.add(flight.verdict.reason)
    assert flight.vehicle.radius_m + 0.5 < room_m(*np.transpose(flight.path)).min() < 3
    assert Reason.ENVELOPE in reasons and flight.state.phase is Phase.FLYING
    assert "motion" not in limits or flight.tap.speed > 3.5  # it goes on along a floor or a ceiling


@pytest.mark.parametrize("floor_m", [18.2, 18.6, 19.4])
def test_a_shot_that_begins_sinking_just_above_the_floor_flies_on_along_it(floor_m):
    flight = within(floor_m=floor_m, motion=(0, 0.1, 1, 0, 0, 0))
    flight.body.gust = np.array([0, 0, -0.5])
    flight.start().run(6)
    assert flight.body.position[0] > 14 and np.min(flight.path, axis=0)[2] > floor_m + flight.vehicle.radius_m


def test_zones_stay_on_the_earth_when_the_origin_of_odom_moves_10_m_east():
    flight = within(box(False, 24, 30, -90, 90))
    flight.tap.edits["GLOBAL_POSITION_INT"] = lambda message: setattr(message, "lon", message.lon + 1329)
    flight.run(1.1)
    flight.start().run(8)
    assert 11 < np.max(flight.path, axis=0)[0] < 13.3


def test_the_guard_holds_the_speed_and_the_duration_by_itself():
    flight = within(speed_mps=2, duration_s=6, rules=Rules(60))
    began_s = flight.now_s
    flight.start().run(7)
    speeds = {time_s - began_s: math.hypot(sent.vx, sent.vy, sent.vz) for time_s, sent in flight.tap.setpoints()}
    assert 1.95 < max(speeds.values()) <= 2
    assert max(speed for time_s, speed in speeds.items() if time_s >= 6) < 0.05


@pytest.mark.parametrize(
    "limits", [{"floor_m": 25}, {"zones": circle(False, 1, 5)}, {"zones": box(True, 5, 50, -9, 9)}]
)
def test_a_shot_is_refused_outside_the_envelope(limits):
    assert "fly into the envelope" in within(**limits).ask(Request.START)


def test_a_shot_is_refused_until_there_is_a_home():
    flight = SteppedFlight(edits={"HOME_POSITION": drop})
    assert "home position" in flight.ask(Request.START)


@given(st.floats(-3, 7), st.floats(-3, 7), st.booleans())
def test_the_depth_inside_an_l_shape(x, y, clockwise):
    def outside_box_m(width, height):
        return math.hypot(max(-x, x - width, 0), max(-y, y - height, 0))

    corners = np.array([(0, 0), (4, 0), (4, 2), (2, 2), (2, 4), (0, 4), (0, 0)], float)
    outside_m = min(outside_box_m(4, 2), outside_box_m(2, 4))
    inside_m = min(x, y, 4 - x, 4 - y, math.hypot(max(2 - x, 0), max(2 - y, 0)))
    depth_m = depth_inside_m(np.ascontiguousarray(corners[:: -1 if clockwise else 1]), np.array([[x, y]]))
    assert depth_m[0] == pytest.approx(-outside_m if outside_m else inside_m, abs=1e-9)
