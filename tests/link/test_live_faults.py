"""Each fault against real processes, with real signals. benchmarks/faults.py times them."""

import resource

import pytest

from dvg.flight.state import Phase
from rig.faults import FAULTS, assert_handled
from rig.live import live
from rig.router import VEHICLES
from support import Take, wait_for

pytestmark = pytest.mark.real_time

# These differ from one that is flown here only in a value, which the stepped clock covers.
STEPPED_ONLY = {
    "camera late", "depth late", "infinite command", "reset counter alone", "heading jumps", "estimate is NaN",
    "uplink lost", "downlink lost", "camera from the future", "clock steps forward",
}  # fmt: skip


@pytest.mark.parametrize("launch", VEHICLES, indirect=True)
class TestOneLaunch:
    @pytest.fixture(scope="class")
    @classmethod
    def launch(cls, request, tmp_path_factory):
        with request.param(looks_real=True) as router, live(router, tmp_path_factory.mktemp("flight")) as rig:
            yield rig

    @pytest.fixture
    def rig(self, launch):
        launch.mend()
        launch.bench.call("stop")
        launch.wait_until_idle()
        launch.start()
        return launch

    @pytest.mark.parametrize("name", [name for name in FAULTS if not FAULTS[name].fatal and name not in STEPPED_ONLY])
    def test_a_fault_ends_the_shot_with_its_reason_and_its_take(self, rig, name):
        fault_s = rig.suffer(FAULTS[name])
        take = rig.last_take()
        assert_handled(FAULTS[name], rig.tap, fault_s, rig.state.end_reason.value)
        assert (take.summary["outcome"], take.summary["shot"]) == (rig.state.end_reason.value, rig.state.shot)
        assert len(rig.flight.folders) == rig.state.shot

    def test_a_full_disk_loses_only_the_rest_of_the_take(self, rig):
        wait_for(lambda: '"duration_s": 2' in (rig.flight.folders[-1] / "take.json").read_text())
        rig.fill_disk()
        wait_for(lambda: "not being recorded" in rig.tap.texts()[-1])
        resource.prlimit(rig.flight.pids["recorder"], resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)
        take = rig.last_take()
        assert (take.summary["outcome"], rig.state.phase) == ("write_failed", Phase.FLYING)
        assert len(take.frames) > 20 and take.track[-1, 0] > 2

    def test_the_recorders_death_is_told_and_ends_nothing(self, rig):
        rig.kill("recorder")
        wait_for(lambda: "recorder has fallen silent" in rig.tap.texts()[-1])
        assert rig.state.phase is Phase.FLYING
        take = Take(rig.flight.folders[-1])
        assert take.summary["outcome"] == "incomplete" and len(take.frames) >= 10


@pytest.mark.parametrize("vehicle", VEHICLES)
@pytest.mark.parametrize("name", [name for name in FAULTS if FAULTS[name].fatal])
def test_a_flight_nodes_death_stops_the_vehicle_and_ends_the_run(vehicle, name, tmp_path):
    with vehicle(looks_real=True) as router, live(router, tmp_path) as rig:
        rig.start()
        fault_s = rig.suffer(FAULTS[name])
        assert rig.flight.finish() == 1
        assert f"{name.split()[0]} died" in rig.flight.stderr
        assert_handled(FAULTS[name], rig.tap, fault_s, rig.state.end_reason.value)
        assert rig.last_take().summary["outcome"] in (*FAULTS[name].reasons, "interrupted")
