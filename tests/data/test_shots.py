import numpy as np
import pytest
from PIL import Image

from dvg_data import colour
from dvg_data.footage import read_footage
from dvg_data.shots import split
from dvg_geometry.errors import DvgError
from rig.footage import flying, hovering, picture, shot, write_video


def spans(path):
    return [(piece.first, piece.end, piece.reason and piece.reason.partition(":")[0]) for piece in split(path)]


def test_cuts_and_long_shots_are_split_as_in_the_paper(tmp_path):
    frames = shot(flying, 30) + shot(flying, 8, seed=1) + [picture(hovering(0), 2)] * 310
    assert spans(write_video(tmp_path / "a.mp4", frames)) == [
        (0, 30, None),
        (30, 38, "too short"),
        (38, 188, None),
        (188, 338, None),
        (338, 348, "too short"),
    ]


@pytest.mark.parametrize("blank", [0, 255])
def test_a_fade_is_cut_from_its_shot(tmp_path, blank):
    gains = np.interp(range(70), [3, 18, 50, 65], [0, 1, 1, 0])
    frames = [
        (gain * rgb + (1 - gain) * blank).astype(np.uint8) for gain, rgb in zip(gains, shot(flying, 70), strict=True)
    ]
    found = spans(write_video(tmp_path / "a.mp4", frames))
    assert [span[:2] for span in found if span[2] != "fade"] == [pytest.approx((18, 51), abs=2)]


def test_a_dissolve_parts_two_shots(tmp_path):
    shares, shots = np.interp(range(60), [23, 37], [0, 1]), [shot(lambda t: flying(t / 3), 60, seed) for seed in (0, 1)]
    frames = [(a * (1 - share) + b * share).astype(np.uint8) for share, a, b in zip(shares, *shots, strict=True)]
    (_, end, _), (_, _, reason), (first, _, _) = spans(write_video(tmp_path / "a.mp4", frames))
    assert reason == "fade" and 17 <= end <= 25 and 35 <= first <= 43


@pytest.mark.parametrize("turn_deg", [0, 90, 180, 270])
def test_frames_come_upright_and_without_their_bars(tmp_path, turn_deg):
    frames = shot(flying, 16)
    boxed = [np.rot90(np.pad(rgb, ((45, 45), (0, 0), (0, 0))), -turn_deg // 90) for rgb in frames]
    (piece,) = split(path := write_video(tmp_path / "a.MOV", boxed, turn_deg=turn_deg))
    found = read_footage(path, 0, 1, bars=piece.bars).pictures[0]
    lost = (270 - len(found)) // 2
    assert 0 <= lost <= 4 and np.abs(found.astype(int) - frames[0][lost : 270 - lost]).mean() < 8


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.ts"])
def test_each_frame_has_its_own_time_wherever_reading_starts(tmp_path, name):
    times_s = np.append(0, np.random.default_rng(0).choice([0.02, 0.04, 0.1], 99).cumsum())
    path = write_video(tmp_path / name, [np.full((32, 32, 3), 2 * n + 20, np.uint8) for n in range(100)], times_s)
    for start_s in (0, 1.3, 3.9):
        found = read_footage(path, start_s, 10, grey_side=32)
        numbers = np.searchsorted(times_s, start_s + np.arange(10) / 15 + 0.001) - 1
        assert [rgb.mean() for rgb in found.pictures] == pytest.approx(2 * numbers + 20, abs=2.5)
        assert found.times_s == pytest.approx(times_s[np.unique(numbers)], abs=1e-3)


def test_damage_costs_only_the_stretch_that_it_is_in(tmp_path):
    whole = write_video(path := tmp_path / "a.mp4", shot(flying, 75)).read_bytes()
    middle = len(whole) // 2
    path.write_bytes(whole[:middle] + bytes(30_000) + whole[middle + 30_000 :])
    assert [span[2] for span in spans(path)] == [None, "unreadable", None]
    path.write_bytes(whole[:middle])
    assert [span[2] for span in spans(path)] == [None, "unreadable"] and spans(path)[-1][1] == 75


# ITU-R BT.2408 gives the signals of an 18% grey card and of reference white.
@pytest.mark.parametrize("transfer, grey, white", [(colour.HLG, 0.38, 0.75), (colour.PQ, 0.38, 0.58)])
def test_ten_bit_hdr_is_tone_mapped(tmp_path, transfer, grey, white):
    card = np.repeat(np.round(255 * np.array([grey, white, 1])).astype(np.uint8), 64 * 64 * 3).reshape(192, 64, 3)
    path = write_video(tmp_path / "a.mp4", [card] * 2, codec="libx265", layout="yuv420p10le", transfer=transfer)
    found = read_footage(path, 0, 1, grey_side=192)
    for image in (found.pictures[0][..., 1], found.greys[0]):
        assert image[32::64, 32] == pytest.approx([255 * (26 / 203) ** (1 / 2.4), 232, 251], abs=6)


def test_a_cube_changes_red_fastest_and_a_bad_one_is_refused(tmp_path):
    rows = [f"{b} {g} {r}" for b in (0, 1) for g in (0, 1) for r in (0, 1)]
    (path := tmp_path / "swap.cube").write_text("\r\n".join(['TITLE "swap"', "# red and blue", "LUT_3D_SIZE 2", *rows]))
    rgb = np.asarray(Image.new("RGB", (2, 2), (200, 100, 10)))
    assert colour.graded(rgb, colour.read_cube(path))[0, 0].tolist() == [10, 100, 200]
    for lines, cause in [
        (["LUT_3D_SIZE 3"], "27 rows"),
        ([], "no LUT_3D_SIZE"),
        (["LUT_3D_SIZE 2", "DOMAIN_MAX 2 2 2"], "DOMAIN_MAX"),
    ]:
        path.write_text("\n".join(lines + rows))
        with pytest.raises(DvgError, match=cause):
            colour.read_cube(path)
