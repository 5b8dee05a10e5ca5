import resource
import shutil

import numpy as np
import pytest

from dvg.settings import Settings
from dvg.takes.writer import TakeWriter
from dvg_geometry.pose import Pose
from support import Take


def record(take, frames, size=(72, 128)):
    rng = np.random.default_rng(0)
    for frame in range(frames):
        take.add_pose(frame / 20, Pose.identity().moved([frame, 0, 0, 0, 0, 0]))
        take.add_odometry(frame / 20, Pose.identity(), np.zeros(3))
        take.add_image(frame / 20, rng.integers(0, 255, (*size, 3), np.uint8))


@pytest.mark.filterwarnings("ignore:genfromtxt")
@pytest.mark.parametrize(("limit", "size"), [(9_000, (2, 2)), (150_000, (72, 128)), (333_333, (71, 127))])
def test_a_take_opens_wherever_its_disk_runs_out(tmp_path, limit, size):
    take, before = TakeWriter(Settings(out=str(tmp_path)), 20), resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (limit, before[1]))
    try:
        with pytest.raises(OSError):
            record(take, 400, size)
        take.abandon("a full disk")
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)
    opened = Take(take.folder)
    assert opened.summary["outcome"] == "write_failed"
    assert len(opened.frames) >= len(opened.track) - 12 > 0


def test_no_take_is_begun_on_a_disk_that_is_nearly_full(tmp_path, monkeypatch):
    usage = shutil.disk_usage(tmp_path)._replace(free=10_000_000)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: usage)
    with pytest.raises(OSError, match="full disk"):
        TakeWriter(Settings(out=str(tmp_path / "takes")), 20)


def test_takes_begun_together_never_share_a_folder(tmp_path):
    takes = [TakeWriter(Settings(out=str(tmp_path)), 20) for _ in range(3)]
    for take, outcome in zip(takes, "abc", strict=True):
        take.close(outcome)
    assert len(list(tmp_path.glob("*/take.json"))) == 3
