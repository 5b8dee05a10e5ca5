"""The planner and the guard as processes, with a 1080p camera at 30 Hz."""

import time

import numpy as np
import pytest

from dvg.flight.feed import MAX_SENSOR_AGE_S
from dvg.flight.guard import MAX_COMMAND_AGE_S
from dvg.flight.shot import MAX_CHUNK_LATENESS_S
from rig.feeder import fed

pytestmark = pytest.mark.real_time


@pytest.fixture(scope="module")
def feeder():
    with fed(("planner", "guard"), (1920, 1080), sensors="real") as feeder:
        feeder.until(lambda: feeder.setpoints_s and "planner" in feeder.reports, 180)
        yield feeder


def plan(feeder, count):
    wanted = len(feeder.plans) + count
    feeder.until(lambda: len(feeder.plans) >= wanted)
    return np.array(feeder.plans[-count:])


@pytest.mark.parametrize("reliable", [False, True])
def test_either_quality_of_service_works_and_no_queue_builds_up(feeder, reliable):
    feeder.film(reliable)
    plan(feeder, 2)
    before, first = feeder.processes["planner"].memory_info().rss, len(feeder.setpoints_s)
    planned_s, captured_s = plan(feeder, 4).T
    assert (planned_s - captured_s).max() < MAX_CHUNK_LATENESS_S
    assert np.diff(feeder.setpoints_s[first:]).max() < MAX_COMMAND_AGE_S
    assert feeder.processes["planner"].memory_info().rss - before < 60e6  # 270 MB of frames have come


@pytest.mark.parametrize("lead_s", [1, 2**31 - 3600 - time.time()], ids=["a second", "as far as a stamp goes"])
def test_a_camera_with_another_clock_never_counts_as_fresh(feeder, lead_s):
    feeder.film(True)
    plan(feeder, 1)
    feeder.stamp_lead_s, changed_s = lead_s, time.time()
    feeder.until(lambda: "in the future" in feeder.detail("planner"))
    first = len(feeder.setpoints_s)
    feeder.film(None)
    feeder.until(lambda: feeder.setpoints_s[-1] > feeder.setpoints_s[first - 1] + 1 + MAX_SENSOR_AGE_S)
    feeder.stamp_lead_s = 0
    assert max(captured_s for _, captured_s in feeder.plans) < changed_s
    assert "nothing usable comes on camera/image_raw" in feeder.detail("planner")
