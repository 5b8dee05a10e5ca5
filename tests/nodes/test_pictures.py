import array
import io

import numpy as np
import PIL.Image
import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from sensor_msgs.msg import CameraInfo, CompressedImage, Image

from dvg.config import load_vehicle
from dvg.nodes.messages import decode_lens
from dvg.pictures import compressed_picture, for_planning, raw_picture
from dvg_geometry.errors import DvgError
from dvg_geometry.lens import read_lens

Y, U, V = 81, 90, 240  # red, in BT.601
K = [900.0, 0, 950, 0, 910, 545, 0, 0, 1]
CALIBRATION = f"""image_width: 1920
image_height: 1080
camera_name: narrow_stereo
camera_matrix: {{rows: 3, cols: 3, data: {K}}}
distortion_model: plumb_bob
distortion_coefficients: {{rows: 1, cols: 5, data: [-0.3, 0.1, 0, 0, 0]}}
"""


def image(encoding, width, height, rows, padding=0):
    data = array.array("B", [byte for row in rows for byte in [*row, *[7] * padding]])
    return Image(width=width, height=height, step=len(rows[0]) + padding, encoding=encoding, data=data)


@pytest.mark.parametrize("padding", [0, 3])
@pytest.mark.parametrize(
    ("encoding", "rows", "colour"),
    [
        ("rgb8", [[255, 0, 9] * 2] * 2, (255, 0, 9)),
        ("bgr8", [[9, 0, 255] * 2] * 2, (255, 0, 9)),
        ("rgba8", [[255, 0, 9, 1] * 2] * 2, (255, 0, 9)),
        ("bgra8", [[9, 0, 255, 1] * 2] * 2, (255, 0, 9)),
        ("mono8", [[40, 40]] * 2, (40, 40, 40)),
        ("mono16", [[1, 40] * 2] * 2, (40, 40, 40)),
        ("yuv422", [[U, Y, V, Y]] * 2, (255, 0, 0)),
        ("yuv422_yuy2", [[Y, U, Y, V]] * 2, (255, 0, 0)),
        ("nv12", [[Y, Y], [Y, Y], [U, V]], (255, 0, 0)),
        ("nv21", [[Y, Y], [Y, Y], [V, U]], (255, 0, 0)),
    ],
)
def test_every_encoding_gives_its_colour(encoding, rows, colour, padding):
    assert_allclose(raw_picture(image(encoding, 2, 2, rows, padding)).rgb(), np.tile(colour, (2, 2, 1)), atol=1)


def test_padded_rows_give_exact_pixels_and_a_short_buffer_is_refused():
    pixels = np.arange(45).reshape(3, 5, 3)
    message = image("bgr8", 5, 3, pixels[..., ::-1].reshape(3, 15).tolist(), padding=1)
    assert message.step == 16 and (raw_picture(message).rgb() == pixels).all()
    message.data.pop()
    with pytest.raises(ValueError, match="size"):
        raw_picture(message)


@given(
    st.sampled_from(["rgb8", "bgra8", "mono8", "mono16", "uyvy", "yuyv", "nv12", "bayer_rggb8"]),
    *[st.integers(0, 6)] * 2,
    st.integers(0, 24),
    st.sampled_from([1, 1.5]),
)
def test_any_header_is_refused_at_once_or_develops(encoding, width, height, step, planes):
    data = array.array("B", bytes(int(planes * height) * step))
    try:
        picture = raw_picture(Image(width=width, height=height, step=step, encoding=encoding, data=data))
    except ValueError:
        return
    assert picture.rgb().shape == (height, width, 3)


@pytest.mark.parametrize("kind", ["jpeg", "png"])
def test_a_compressed_picture_opens_and_a_cut_one_is_refused(kind):
    PIL.Image.new("RGB", (640, 480), (200, 30, 9)).save(file := io.BytesIO(), kind)
    whole, cut = (CompressedImage(data=array.array("B", file.getvalue()[:end])) for end in (None, 800))
    assert_allclose(compressed_picture(whole).rgb()[9, 9], (200, 30, 9), atol=2)
    with pytest.raises(ValueError, match="not a whole"):
        compressed_picture(cut).rgb()


@pytest.mark.parametrize(
    ("model", "d", "bend"),
    [
        ("plumb_bob", [-0.3, 0.1, 0, 0, 0], lambda r: r * (1 - 0.3 * r**2 + 0.1 * r**4)),
        ("rational_polynomial", [0, 0, 0, 0, 0, 0.2, 0, 0], lambda r: r / (1 + 0.2 * r**2)),
        ("equidistant", [0, 0, 0, 0], np.arctan),
    ],
)
def test_a_distorted_spot_goes_where_a_pinhole_would_put_it(model, d, bend):
    ray, focal, centre = np.array([0.8, -0.4]), np.array([900, 910]), np.array([950, 545])
    x, y = np.round(centre + focal * ray * bend(np.hypot(*ray)) / np.hypot(*ray)).astype(int)
    rgb = np.zeros((1080, 1920, 3), np.uint8)
    rgb[y - 6 : y + 7, x - 6 : x + 7] = 255
    info = CameraInfo(width=1920, height=1080, k=K, distortion_model=model, d=[float(each) for each in d])
    small = for_planning(rgb, decode_lens(info))[..., 0]
    found = [np.average(axis, weights=small) for axis in np.indices(small.shape)[::-1]]
    assert_allclose(found, (centre + focal * ray + 0.5) / 3 - 0.5, atol=0.5)


def test_two_drones_own_calibrations_open(shared):
    lenses = [read_lens(path) for path in sorted((shared / "real" / "calibration").rglob("*.yaml"))]
    assert len(lenses) >= 2 and all(40 < lens.rectified.view_deg < 100 and any(lens.coefficients) for lens in lenses)


def test_a_vehicle_names_its_calibration_from_its_own_folder(tmp_path):
    description = load_vehicle("stereo-20m").model_dump(mode="json")
    description["camera"]["calibration"] = "ost.yaml"
    (tmp_path / "v.yaml").write_text(yaml.safe_dump(description))
    with pytest.raises(DvgError, match=r"ost\.yaml is not a file"):
        load_vehicle(str(tmp_path / "v.yaml"))
    (tmp_path / "ost.yaml").write_text(CALIBRATION)
    assert load_vehicle(str(tmp_path / "v.yaml")).camera.calibration == str(tmp_path / "ost.yaml")
    assert read_lens(tmp_path / "ost.yaml").coefficients == (-0.3, 0.1, 0, 0, 0)
    (tmp_path / "ost.yaml").write_text(CALIBRATION.replace("plumb_bob", "equidistant"))
    with pytest.raises(DvgError, match="'equidistant' with 5 numbers"):
        load_vehicle(str(tmp_path / "v.yaml"))
