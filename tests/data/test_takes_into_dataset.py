import json

import numpy as np
import pytest

from dvg.settings import Settings
from dvg.takes.into_dataset import clips_of
from dvg.takes.reader import Take
from dvg.takes.writer import TakeWriter
from dvg_data.dataset import Dataset
from dvg_geometry.errors import DvgError
from dvg_geometry.frames import camera_rotation
from dvg_geometry.pose import Pose
from support import assert_refused, dvg


def record(out, x_m, duration_s, clearance_m=None):
    """A pilot's take at 25 Hz, whose pictures show the time as their brightness."""
    take = TakeWriter(Settings(sensors="real", shadow=True, out=str(out)), 25)
    for time_s in np.arange(0, duration_s, 0.04):
        take.add_pose(time_s, Pose(np.array([x_m(time_s), 0, 5]), camera_rotation(0)))
        if time_s > 0.6:  # its camera starts late
            take.add_image(time_s, np.full((36, 64, 3), round(10 * time_s), np.uint8))
    if clearance_m:
        take.add_clearance(clearance_m)
    take.close("stopped")
    return take.folder


def test_hovering_is_cut_out_long_shots_are_split_and_frames_keep_to_their_poses(tmp_path):
    record(tmp_path / "takes", lambda t: np.interp(t, (2, 15, 18, 21), (0, 26, 26, 32)), 22)
    record(tmp_path / "takes", lambda t: 0.01 * t, 3)
    record(tmp_path / "takes", lambda t: t, 3, clearance_m=0.2)
    (record(tmp_path / "takes", lambda t: 2 * t, 3) / "video.mp4").write_bytes(b"spoilt")
    done = dvg("data", "takes", tmp_path / "takes", "--out", tmp_path / "set", "--style", "steady")
    assert done.returncode == 0, done.stderr

    dataset = Dataset(tmp_path / "set")
    assert [clip.poses for clip in dataset.clips] == pytest.approx([150, 46, 46], abs=1)
    assert {(clip.style, clip.rendered, clip.fps) for clip in dataset.clips} == {("steady", False, 15)}
    for clip, began_s, from_m in zip(dataset.clips, (2, 2, 18), (0, 0, 26), strict=True):
        times_s = [began_s + (pose.position[0] - from_m) / 2 for pose in dataset.poses(clip)]
        assert [frame.mean() / 10 for frame in dataset.frames(clip, 15)] == pytest.approx(times_s, abs=0.3)
    for rejection, cause in zip(dataset.rejected, ("does not move", "crashed", "cannot be read as video"), strict=True):
        assert cause in rejection.reason and rejection.reason in done.stdout


def test_a_take_from_the_first_release_opens(tmp_path):
    folder = record(tmp_path / "takes", lambda t: t, 2)
    summary = json.loads((folder / "take.json").read_text())
    old = {key: value for key, value in summary.items() if key not in ("fps", "lens", "frame", "detail", "shot")}
    (folder / "take.json").write_text(json.dumps(old))
    (clip,) = clips_of(Take(folder), tmp_path / "set", None)
    assert (clip.poses, clip.fps, clip.view_deg) == (30, 15, None)


def test_bad_input_loses_nothing(tmp_path):
    take = record(tmp_path / "takes", lambda t: t, 2)
    assert_refused(dvg("data", "takes", tmp_path, "--out", tmp_path / "set"), "is not a take")
    assert_refused(dvg("data", "takes", take, "--out", tmp_path / "takes"), "already exists")
    assert_refused(dvg("take", "render", take), "no path in a simulated scene")
    assert dvg("data", "takes", take, "--out", tmp_path / "set").returncode == 0
    (tmp_path / "set" / "clips.parquet").write_bytes(b"spoilt")
    assert_refused(dvg("data", "takes", take, "--out", tmp_path / "set"), "clips.parquet is damaged")
    assert (tmp_path / "set" / "clips.parquet").read_bytes() == b"spoilt"
    (tmp_path / "set" / "dataset.json").write_text('{"format_version": 2}')
    with pytest.raises(DvgError, match="newer release"):
        Dataset(tmp_path / "set")
