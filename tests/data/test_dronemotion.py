"""The file is made from a description of the authors' layout. Their own has not been read."""

import json
import struct

import h5py
import numpy as np
import pytest

from dvg_data.dataset import Dataset
from rig.footage import flying, write_video
from support import assert_refused, dvg


def test_paths_get_their_frames_and_a_missing_video_can_come_later(tmp_path):
    poses = np.array([flying(n / 15).vector() for n in range(20)])
    rows = [
        [f"frame{n + 4:04}.jpg", *pose * [2, 2, 2, 1, 1, 1, 1], *[0] * 6, *pose, *[0] * 6]
        for n, pose in enumerate(poses)
    ]
    path = "\n".join(["# 0.5", ",".join("c" * 27), *(",".join(map(str, row)) for row in rows)]).encode()
    files = {
        "data.json": json.dumps({"title": "FPV <b>dive</b>", "description": None}).encode(),
        "scenes_updated.csv": b"scene,start,end\n0_0,0 days 00:00:00,0 days 00:00:02\n1_0,0 days 00:00:02,0:00:04\n",
        "scene0_0-recons0-score0.csv": path,
        "scene0_0-recons1-score1_invalid.csv": path,
        "scene1_0-recons0-score1.csv": path,
        "scene1_0-recons0-colmap/cameras.bin": struct.pack("<QiiQQ4d", 1, 1, 2, 1920, 1080, 960, 960, 540, 0),
    }
    with h5py.File(tmp_path / "mini.h5", "w") as file:
        for name, contents in files.items():
            file[f"-abcdefghij/{name}"] = np.frombuffer(contents, np.uint8)
    (videos := tmp_path / "videos").mkdir()
    words = "data", "import", tmp_path / "mini.h5", "--videos", videos, "--out", tmp_path / "data"
    assert "not in --videos" in dvg(*words).stdout

    frames = [np.full((36, 64, 3), 20 + 3 * n, np.uint8) for n in range(60)]
    write_video(videos / "Dive [-abcdefghij].mp4", frames)
    assert "not for commercial use" in dvg(*words).stdout
    dataset = Dataset(tmp_path / "data")
    (clip,) = dataset.clips
    assert (clip.style, clip.view_deg, len(dataset.rejected)) == ("fpv", 90, 2)
    assert dataset.trajectory(clip).poses == pytest.approx(poses)
    assert dataset.trajectory(clip, raw=True).poses[:, :3] == pytest.approx(2 * poses[:, :3])
    assert dataset.trajectory(clip).times_s[0] == pytest.approx(2.2)
    assert [rgb.mean() for rgb in dataset.frames(clip)] == pytest.approx(20 + 3 * np.arange(33, 53, 5), abs=2.5)
    assert_refused(dvg(*words[:2], next(videos.iterdir()), *words[3:]), "HDF5")
