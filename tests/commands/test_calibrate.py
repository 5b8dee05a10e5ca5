import math
import time
from pathlib import Path

import numpy as np
import pytest
import yaml

from dvg.calibration.fit import fit
from dvg.calibration.logs import read_flight
from dvg.settings import Settings
from dvg.takes.writer import TakeWriter
from dvg_geometry.errors import DvgError
from dvg_geometry.pose import Pose
from dvg_geometry.px4 import Mode
from dvg_sim.quadrotor import Quadrotor, Target
from dvg_sim.standin.commander import SET_UP_FOR_DVG
from rig.live import live
from rig.router import px4_sitl
from support import assert_refused, dvg

LEGS = [(1, 0), (0, 0), (-1, 0), (0, 0), (0, 1), (0, 0), (0, -1), (0, 0)]


def piloted_take(folder, drag, speed_mps=5.0, seconds=32):
    """In a steady wind, with a noisy estimate and some lost messages."""
    body, take, rng = (
        Quadrotor(np.zeros(3), 0.7, drag),
        TakeWriter(Settings(out=str(folder)), 20),
        np.random.default_rng(0),
    )
    body.gust = np.array([0.5, -0.3, 0])
    take.add_pose(0, Pose.identity())
    for tick in range(30 * seconds):
        body.fly(Target(velocity=speed_mps * np.array([*LEGS[tick // 120 % 8], 0.0])), 1 / 30)
        if not 300 < tick < 330 and rng.random() > 0.02:
            take.add_odometry(tick / 30, body.pose, body.velocity + rng.normal(0, 0.03, 3))
            take.add_target(tick / 30, body.attitude_target)
    take.close("completed")
    return take.folder


def calibrate(log):
    done = dvg("calibrate", log)
    assert done.returncode == 0, done.stderr
    return yaml.safe_load(done.stdout)


@pytest.mark.parametrize("drag", [0.1, 0.8])
def test_it_finds_a_simulated_vehicles_figures(tmp_path, drag):
    found = calibrate(piloted_take(tmp_path, drag))
    assert found["drag_per_s"] == pytest.approx(drag, abs=0.02)
    assert found["delay_s"] == pytest.approx(2 * 1.5 / 9.3 + 0.05, abs=0.04)  # the lag of its thrust, and the pipeline
    assert 2.5 < found["limits"]["braking_mps2"] < 5


@pytest.mark.parametrize(("flight", "phrase"), [({"speed_mps": 0.6}, "hardly changes"), ({"seconds": 3}, "3 s of")])
def test_a_flight_that_shows_too_little_is_refused(tmp_path, flight, phrase):
    with pytest.raises(DvgError, match=phrase):
        fit(read_flight(piloted_take(tmp_path, 0.2, **flight)))


def test_what_is_no_log_is_refused(tmp_path):
    (tmp_path / "flight.ulg").write_bytes(b"not a log at all, though it is named like one")
    assert_refused(dvg("calibrate", tmp_path / "flight.ulg"), "not a PX4 log")
    assert_refused(dvg("calibrate", tmp_path), "has no odometry.csv")


@pytest.mark.px4
@pytest.mark.parametrize("drag", [0.2, 0.6])
def test_it_finds_px4s_drag_from_a_shadow_take_and_from_its_log(tmp_path, drag):
    words = "--shadow", "--duration", 36, "--shots", 1
    with (
        px4_sitl(looks_real=True, parameters=SET_UP_FOR_DVG | {"SIH_KDV": drag}) as router,
        live(router, tmp_path, *words) as rig,
    ):
        router.ground.set_mode(Mode.POSITION)
        assert rig.bench.call("start").success
        for forward, right in LEGS:
            router.ground.channels[:2] = 1500 + 400 * right, 1500 + 400 * forward
            time.sleep(4)
        assert rig.flight.finish() == 0
        (log,) = Path(router.folder).glob("log/*/*.ulg")
        from_take, from_log = calibrate(rig.flight.folders[0]), calibrate(log)
    print(from_take, from_log)
    for found in (from_take, from_log):
        assert found["drag_per_s"] == pytest.approx(drag, abs=0.05)
        assert 0.1 < found["delay_s"] < 0.45 and 1.5 < found["limits"]["braking_mps2"] < 9.81 * math.tan(math.pi / 4)
