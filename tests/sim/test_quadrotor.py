import numpy as np
import pytest

from dvg.flight.feed_forward import FeedForward
from dvg.flight.reference import advance
from dvg_sim.quadrotor import Quadrotor, Target


@pytest.mark.parametrize(("name", "drag"), [("lowdrag_step_h3", 0.2), ("lowdrag_step_h12", 0.2), ("step_h8", 1.0)])
def test_it_follows_px4_on_steps_left_out_of_its_fit(shared, name, drag):
    log = np.genfromtxt(shared / "px4" / f"{name}.csv", delimiter=",", names=True)
    flown, asked = np.c_[log["ve"], log["vn"], -log["vd"]], np.c_[log["sp_vy"], log["sp_vx"], -log["sp_vz"]]
    vehicle, errors = Quadrotor(np.zeros(3), 0, drag), []
    for index, dt in enumerate(np.diff(log["t_s"])):
        vehicle.fly(Target(velocity=asked[index]), dt)
        errors.append(np.linalg.norm(vehicle.velocity - flown[index + 1]))
    assert np.sqrt(np.mean(np.square(errors))) < 0.3


def test_it_tilts_into_its_acceleration():
    vehicle = Quadrotor(np.zeros(3), 0, 0.2)
    vehicle.fly(Target(velocity=np.array([0, 5.0, 0])), 0.5)
    assert vehicle.pose.rotation.apply([0, 0, 1])[1] > 0.3


@pytest.mark.parametrize("drag", [0.2, 1.0])
def test_with_feed_forward_a_hard_stop_is_tracked_well_inside_the_margin(vehicle, drag):
    body, feed_forward, state, worst = Quadrotor(np.zeros(3), 0, drag), FeedForward(drag), np.zeros((3, 3)), 0
    for tick in range(300):
        state = advance(state, np.array([5.5 * (tick < 150), 0, 0]), 1 / 30, vehicle.limits)
        worst = max(worst, np.linalg.norm(body.position - state[0]))
        body.fly(Target(*feed_forward.terms(state, tick / 30)), 1 / 30)
    assert worst < vehicle.tracking_margin_m / 2
