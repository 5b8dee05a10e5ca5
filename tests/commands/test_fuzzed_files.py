"""Each kind of file that users write, damaged at random: it is read, or refused with a message."""

import contextlib
import json
import random
import re

import numpy as np
import pytest

from dvg.config import FOLDER, load_script, load_vehicle
from dvg.flight.route import Route
from dvg_data import subtitles
from dvg_data.colour import read_cube
from dvg_data.inputs import gather
from dvg_data.telemetry import read_fixes
from dvg_geometry.envelope import read_envelope
from dvg_geometry.errors import DvgError
from dvg_geometry.lens import read_lens
from dvg_geometry.pose import Pose
from dvg_geometry.zones import read_zones
from rig.footage import flying, telemetry

WORDS = [
    "",
    "0",
    "-1",
    "1e999",
    "9" * 5000,
    ".nan",
    "nan",
    "null",
    "no",
    "[]",
    "{}",
    "[[",
    "*a",
    "&a",
    "!!binary",
    "\0",
    "é",
]
WORDS += ["2027-13-45", "0x", "? [1]", "<<", ":", "-->", "\n", '"', "1:2:3", "~x/", "!!int x", "[" * 3000]
FENCE = {
    "circles": [{"circle": {"center": [47.3, 8.5], "radius": 12}, "inclusion": False}],
    "polygons": [],
    "version": 2,
}
LENS = """image_width: 640
image_height: 480
camera_matrix: {rows: 3, cols: 3, data: [500, 0, 320, 0, 500, 240, 0, 0, 1]}
distortion_model: plumb_bob
distortion_coefficients: {rows: 1, cols: 5, data: [-0.2, 0.1, 0, 0, 0]}
projection_matrix: {rows: 3, cols: 4, data: [480, 0, 320, 0, 0, 480, 240, 0, 0, 0, 1, 0]}
"""
CUBE = "LUT_3D_SIZE 2\nDOMAIN_MIN 0 0 0\n" + "".join(f"{i & 1} {i >> 1 & 1} {i >> 2}\n" for i in range(8))
BOUNDS = "radius_m: 100\nfloor_m: 3\nceiling_m: 60\nspeed_mps: 5\nduration_s: 60\n"


def read_shot(path):
    if keyframes := load_script(str(path)).keyframes:
        assert np.isfinite(Route(keyframes, Pose.identity()).ahead(Pose.identity(), 2, 0.5)).all()


FILES = {
    "vehicle.yaml": ((FOLDER / "oak-d-pro.yaml").read_text(), lambda path: load_vehicle(str(path))),
    "shot.yaml": ((FOLDER / "shots" / "orbit.yaml").read_text(), read_shot),
    "envelope.yaml": (BOUNDS, lambda path, vehicle=load_vehicle("stereo-20m"): read_envelope(path, vehicle)),  # noqa: B008
    "site.plan": (json.dumps({"fileType": "Plan", "geoFence": FENCE}), read_zones),
    "lens.yaml": (LENS, read_lens),
    "look.cube": (CUBE, read_cube),
    "flight.srt": (telemetry(flying, 1), lambda path: read_fixes(subtitles.read_cues(path))),
    "talk.vtt": (
        "WEBVTT\n\n00:01.000 --> 00:02.500\n<c>Hello</c> [music]\n",
        lambda path: subtitles.speech(path.with_suffix(".mp4")),
    ),
    "urls.txt": ("# mine\nhttp://127.0.0.1:9/a.mp4\nhttp://127.0.0.1:9/b\n", lambda path: gather([str(path)])),
}


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("name", FILES)
def test_a_damaged_file_is_read_or_refused(name, tmp_path):
    (text, read), rng, path = FILES[name], random.Random(name), tmp_path / name
    path.write_text(text)
    read(path)
    for _ in range(150):
        parts = re.findall(r"[\w.-]+|.", text, re.DOTALL)
        for _ in range(rng.randint(1, 2)):
            parts[rng.randrange(len(parts))] = rng.choice([*WORDS, rng.choice(parts)])
        path.write_text("".join(parts[: rng.choice([None, None, None, rng.randrange(len(parts))])]))
        with contextlib.suppress(DvgError):
            read(path)


def test_yaml_that_multiplies_itself_is_refused(tmp_path):
    lines = ["a0: &a0 {k: 1}", *(f"a{n}: &a{n} {{<<: [{', '.join([f'*a{n - 1}'] * 9)}]}}" for n in range(1, 12))]
    (tmp_path / "shot.yaml").write_text("\n".join(lines))
    with pytest.raises(DvgError, match="aliases"):
        load_script(str(tmp_path / "shot.yaml"))
