import shutil

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from dvg_data import subtitles, telemetry
from dvg_data.dataset import Trajectory
from dvg_geometry.errors import DvgError
from dvg_geometry.frames import camera_rotation
from dvg_geometry.pose import Pose
from rig import footage

DIALECTS = {
    "dji_srt/air2s.srt": (41.424724, 2.234156, 117),
    "dji_srt/m2zoom.SRT": (31.452012, 74.398751, 213.983002),
    "dji_srt/mavic_mini.SRT": (48.0771, -121.7458, 200.7),
    "dji_srt/mavic_pro.SRT": (-20.2533, 149.0251, 1.9),
    "dji_srt/p4_rtk.SRT": (-34.237922, -58.851745, 85.8),
    "dji_srt_recent/Avata360.SRT": (53.365080, 6.460739, 5.4),
    "dji_srt_recent/Mini5PRO.SRT": (53.365108, 6.460719, 6),
}


@pytest.mark.parametrize("name", DIALECTS)
def test_every_dji_dialect_is_read_and_is_no_speech(shared, tmp_path, name):
    shutil.copy(shared / "real" / name, tmp_path / "DJI_0001.SRT")
    fixes = telemetry.read_fixes(subtitles.telemetry(video := tmp_path / "DJI_0001.MP4"))
    assert tuple(fixes.places[0]) == DIALECTS[name]
    assert (fixes.error_m > 3) == ("mavic" in name)
    assert subtitles.speech(video) == []


def test_youtubes_captions_are_speech(shared, tmp_path):
    shutil.copy(shared / "real" / "captions" / "youtube_dl.vtt", tmp_path / "a.en.vtt")
    spoken = subtitles.speech(tmp_path / "a.mp4")
    assert len(spoken) == 4 and spoken[2] == (304.08, 305.069, "this will happen is I'm telling")
    assert subtitles.telemetry(tmp_path / "a.mp4") == []


def test_sounds_and_lines_that_scroll_by_are_no_speech(tmp_path):
    texts = ["[Music]", "hello there", "hello there\n[Applause]", "<i>♪ la la ♪</i>", "(wind)"]
    cues = [f"cue {n}\n00:0{n}.000 --> 00:0{n + 1}.000 align:start\n{text}\n" for n, text in enumerate(texts)]
    (tmp_path / "a [1].VTT").write_text("\n".join(["WEBVTT\n", *cues]), "utf-8-sig", newline="\r\n")
    assert subtitles.speech(tmp_path / "a [1].mp4") == [(1, 2, "hello there")]
    assert subtitles.speech(tmp_path / "a.mp4") == []


def placed(tmp_path, path, told=None, style="steady", **telling):
    """How a path is put back, after reconstruction has lost its scale and its bearings."""
    times_s, lost = np.arange(150) / 15, Pose(np.ones(3), Rotation.from_rotvec([2, -1, 0.5]))
    poses = np.array([(lost * path(t)).vector() for t in times_s]) / ([7] * 3 + [1] * 4)
    (tmp_path / "a.srt").write_text(footage.telemetry(told or path, 10, **telling))
    placing = telemetry.place(Trajectory(times_s, poses), subtitles.telemetry(tmp_path / "a.mp4"), style)
    return placing.scale / 7, np.degrees((placing.rotation * lost.rotation).magnitude()), placing.upright


def straight(speed_mps):
    return lambda t: Pose(np.array([0.6, 0.8, 0]) * speed_mps * t, camera_rotation(0.9, -0.3))


@pytest.mark.parametrize("path", [footage.flying, straight(5)])
def test_fixes_give_metres_and_gravity(tmp_path, path):
    scale, off_deg, upright = placed(tmp_path, path)
    assert scale == pytest.approx(1, abs=0.005) and off_deg < 0.5 and upright


def test_a_straight_path_without_a_gimbal_has_scale_but_no_gravity(tmp_path):
    scale, _, upright = placed(tmp_path, straight(5), style="fpv")
    assert scale == pytest.approx(1, abs=0.005) and not upright


def test_coarse_fixes_serve_only_for_a_long_path(tmp_path):
    assert placed(tmp_path, straight(15), digits=4, rate_hz=1)[0] == pytest.approx(1, abs=0.05)
    with pytest.raises(DvgError, match="too little for errors of 3"):
        placed(tmp_path, straight(2), digits=4, rate_hz=1)


def test_fixes_of_another_flight_give_no_scale(tmp_path):
    def arc(t):
        return Pose(40 * np.array([np.cos(t / 6), np.sin(t / 6), 0]), Rotation.identity())

    with pytest.raises(DvgError, match="off the reconstructed path"):
        placed(tmp_path, straight(5), arc)
