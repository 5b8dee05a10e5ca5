"""Real processes, on a vehicle that looks real and sits on loopback."""

import signal

import numpy as np
import pytest
import yaml
from PIL import Image

from dvg.nodes import topics
from dvg_geometry.px4 import Mode
from rig.airframe import DESCRIPTION, write_files
from rig.live import bench, live
from rig.router import VEHICLES, px4_sitl, stand_in
from support import Take, assert_refused, dvg, wait_for

pytestmark = pytest.mark.real_time


@pytest.mark.parametrize(
    ("vehicle", "shots"), [(stand_in, 2), pytest.param(px4_sitl, 20, marks=pytest.mark.px4)], ids=["stand-in", "px4"]
)
def test_one_launch_serves_a_shot_and_a_take_for_each_flick_of_the_switch(vehicle, shots, tmp_path):
    with vehicle(looks_real=True) as router:
        router.ground.set_switch(True)
        with live(router, tmp_path, "--duration", 5.5) as rig:
            for topic in (topics.TRUE_POSE, topics.IMAGE):
                rig.add_publisher(topic)
                rig.run(0.6)
                assert f"{topic.name} has a" in rig.bench.call("start").message
                rig.mend()
            assert not rig.tap.setpoints()
            for shot in range(1, shots + 1):
                rig.ground.set_switch(False)
                rig.run(0.5)
                router.hover()
                rig.ground.set_switch(True)
                wait_for(lambda shot=shot: rig.state.shot == shot)
                rig.wait_until_idle()
                take = rig.last_take()
                assert (take.summary["outcome"], take.summary["frame"], rig.tap.mode) == (
                    "completed",
                    "odom",
                    Mode.HOLD,
                )
                assert take.summary["distance_m"] > 5 and len(take.frames) > 75
                assert np.diff(take.track[:, 0]).max() <= 1 / 10
                assert np.linalg.norm(take.track[-1, 1:4] - rig.bench.camera.position) < 1
            rig.flight.process.send_signal(signal.SIGINT)
            assert rig.flight.finish() == 130
            assert len(rig.flight.folders) == shots
    assert not router.tap.of_kind("PARAM_SET")
    assert set(router.tap.modes_asked()) == {Mode.OFFBOARD, Mode.HOLD}
    assert 400 not in {command.command for command in router.tap.commands()}
    assert max(router.tap.bytes_per_s) < 46_000


def test_a_takeover_of_the_last_shot_ends_the_run_with_its_reason(tmp_path):
    with stand_in() as router, live(router, tmp_path, "--shots", 1) as rig:
        rig.start(0.5)
        rig.ground.set_mode(Mode.POSITION)
        assert rig.flight.finish() == 2
    assert "took over" in rig.flight.stderr and rig.last_take().summary["outcome"] == "takeover"


@pytest.mark.parametrize("vehicle", VEHICLES)
def test_a_shadow_flight_needs_no_set_up_sends_no_command_and_shows_what_dvg_would_do(vehicle, tmp_path):
    (tmp_path / "rough.yaml").write_text(yaml.safe_dump(DESCRIPTION | {"measured": False}))
    words = "--shadow", "--vehicle", tmp_path / "rough.yaml", "--envelope", "", "--duration", 5, "--shots", 1
    with vehicle(looks_real=True, parameters={}) as router, live(router, tmp_path, *words) as rig:
        assert rig.bench.call("start").success
        assert rig.flight.finish() == 0
    router.tap.assert_only_listened()
    take = Take(rig.flight.folders[0])
    assert take.summary["settings"]["shadow"] and take.summary["distance_m"] < 3
    assert np.nanmax(np.hypot(take.commands["asked_vx"], take.commands["asked_vy"])) > 2
    assert np.hypot(take.commands["vx"], take.commands["vy"]).max() > 2
    assert np.asarray(Image.open(take.folder / "shadow.png")).std() > 5


@pytest.mark.parametrize("vehicle", VEHICLES)
def test_a_real_link_refuses_what_only_a_simulator_may_have(vehicle, tmp_path):
    with vehicle(0, looks_real=True) as router:
        done = dvg("fly", "--connection", router.url, "--takeoff", "--out", tmp_path / "takes")
    assert_refused(done, "counts as a real vehicle", "--sensors real", "--takeoff", "measured", "--envelope", "SITL")
    router.tap.assert_only_listened()
    assert not (tmp_path / "takes").exists()


def lines(done):
    return {line[5:].partition(":")[0]: line for line in done.stdout.splitlines()}


@pytest.mark.parametrize("vehicle", VEHICLES)
def test_the_doctor_passes_a_vehicle_that_is_set_up(vehicle, tmp_path):
    with vehicle(looks_real=True) as router, bench():
        done = dvg("doctor", "--connection", router.url, "--sensors", "real", *write_files(tmp_path))
    found = lines(done)
    assert done.returncode == 0 and all(line.startswith("ok") for line in found.values()), done.stdout
    assert found.keys() >= {"stick override", "estimator", "battery", "clock", "depth/camera_info", "provider", "model"}
    assert "blind distance of 1" in found["Offboard loss"] and "Hz" in found["camera/image_raw"]
    router.tap.assert_only_listened()


def test_the_doctor_names_the_fix_for_each_failure():
    with stand_in(looks_real=True, parameters={}) as router, bench() as sensors:
        sensors.sensors |= {"camera": "dead", "depth": 1.0}
        done = dvg("doctor", "--connection", router.url, "--sensors", "real", "--policy", "nobody")
    failed = {name: line for name, line in lines(done).items() if line.startswith("FAIL")}
    fixes = {
        "link": "--envelope",
        "stick override": "set COM_RC_OVERRIDE to 3",
        "Offboard loss": "set COM_OF_LOSS_T to 0.5",
        "camera/image_raw": "start its driver",
        "depth/image_raw": "in the future",
        "model": "starter",
    }
    assert done.returncode == 1 and failed.keys() == fixes.keys(), done.stdout
    assert all(fix in failed[name] for name, fix in fixes.items())
