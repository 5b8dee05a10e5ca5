import av
import numpy as np
import pytest
from numpy.testing import assert_allclose

from dvg_data.video import VideoReader, VideoWriter
from dvg_geometry.camera import Pinhole
from dvg_geometry.frames import camera_rotation
from dvg_geometry.pose import Pose
from dvg_model import Policy
from support import assert_refused, dvg


def write_video(path, frames, fps):
    writer = VideoWriter(path, fps, *frames[0].shape[1::-1])
    for index, frame in enumerate(frames):
        writer.write(index / fps, frame)
    writer.close()
    return path


@pytest.fixture(scope="module")
def clip(town, tmp_path_factory):
    poses = [Pose(np.add(town.start.position, (index / 4, 0, 0)), camera_rotation(0.3)) for index in range(60)]
    frames = [town.renderer.colour(Pinhole.from_view(320, 180, 90), pose) for pose in poses]
    return write_video(tmp_path_factory.mktemp("clip") / "a: clip.mp4", frames, 30)


def test_a_plan_is_the_policys_motions_in_metres_a_second(clip, tmp_path):
    done = dvg("plan", clip, "--out", tmp_path / "plan.csv")
    assert (done.returncode, done.stderr) == (0, "")
    assert (tmp_path / "plan.csv").read_text().startswith("t,vx,vy,vz,wx,wy,wz\n")
    table, policy = np.loadtxt(tmp_path / "plan.csv", delimiter=",", skiprows=1), Policy.load("starter")
    with av.open(clip) as video:
        images = [frame.to_ndarray(format="rgb24") for frame in video.decode(video=0)][::10]
    assert_allclose(table[:, 0], np.arange(30) / 15, atol=1e-6)
    assert_allclose(
        table[:, 1:], np.concatenate([policy.step(rgb) for rgb in images]) * np.repeat([7.5, 15], 3), atol=0.1
    )


@pytest.mark.parametrize(
    ("fps", "shown"), [(24, [0, 8, 16, 24, 32, 40]), (25, [0, 8, 16, 25, 33, 41]), (2, [0, 0, 1, 2, 2, 3])]
)
def test_any_frame_rate_is_sampled_by_time(tmp_path, fps, shown):
    frames = [np.full((32, 32, 3), 5 * index, np.uint8) for index in range(2 * fps)]
    with VideoReader(write_video(tmp_path / "v.mp4", frames, fps)) as reader:
        assert [round(rgb.mean() / 5) for rgb in reader.sample(3, (16, 16))] == shown


def test_a_video_tagged_as_turned_comes_out_upright(tmp_path):
    stored = np.zeros((32, 64, 3), np.uint8)
    stored[:, 48:] = 255  # its right edge is the top, once it is turned anticlockwise
    with av.open(tmp_path / "v.mp4", "w") as video:
        stream = video.add_stream("libx264", rate=3, width=64, height=32)
        stream.set_display_rotation(90)
        video.mux([*stream.encode(av.VideoFrame.from_ndarray(stored, format="rgb24")), *stream.encode()])
    with VideoReader(tmp_path / "v.mp4") as reader:
        (rgb,) = reader.sample(3, (64, 64))
    assert rgb.shape == (64, 32, 3)
    assert rgb[:12].min() > 200 > 50 > rgb[20:].max()


@pytest.mark.parametrize("content", [None, b"", b"not a video", "half"])
def test_an_unreadable_video_gets_one_line_and_loses_nothing(clip, tmp_path, content):
    if content is not None:
        (tmp_path / "v.mp4").write_bytes(
            clip.read_bytes()[: clip.stat().st_size // 2] if content == "half" else content
        )
    (tmp_path / "plan.csv").write_text("earlier")
    assert_refused(dvg("plan", tmp_path / "v.mp4", "--out", tmp_path / "plan.csv"), "v.mp4", "give a")
    assert (tmp_path / "plan.csv").read_text() == "earlier"


def test_a_plan_never_replaces_its_video(clip):
    assert_refused(dvg("plan", clip, "--out", clip), "not a CSV")
