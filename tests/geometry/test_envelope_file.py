import json

import pytest

from dvg_geometry.envelope import read_envelope
from dvg_geometry.errors import DvgError
from dvg_geometry.frames import enu_from_geodetic

BOUNDS = "radius_m: 100\nfloor_m: 3\nceiling_m: 60\nspeed_mps: 5\nduration_s: 60\nzones: my site.plan\n"
TRIANGLE = {"inclusion": True, "polygon": [[47.39, 8.54], [47.40, 8.54], [47.40, 8.55]], "version": 1}
CIRCLE = {"circle": {"center": [47.397, 8.545], "radius": 12.5}, "inclusion": False, "version": 1}


def plan(**fence):
    fence = {"circles": [CIRCLE], "polygons": [TRIANGLE], "version": 2} | fence
    return json.dumps({"fileType": "Plan", "geoFence": fence, "groundStation": "QGroundControl", "mission": {}})


@pytest.fixture
def read(tmp_path, vehicle):
    def read(bounds=BOUNDS, zones=None, encoding="utf-8"):
        (tmp_path / "site.yaml").write_text(bounds, encoding)
        (tmp_path / "my site.plan").write_text(zones or plan(), encoding)
        return read_envelope(tmp_path / "site.yaml", vehicle)

    return read


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_the_plan_is_found_beside_the_envelope(read, vehicle, encoding):
    envelope = read(encoding=encoding)
    assert envelope.slowed(vehicle).limits.speed_mps == 5
    assert [(zone.inclusion, zone.circle.radius) for zone in envelope.zones.circles] == [(False, 12.5)]
    assert envelope.zones.polygons[0].polygon[2] == (47.40, 8.55)


@pytest.mark.parametrize(
    ("bounds", "zones", "phrase"),
    [
        (BOUNDS.replace("floor_m: 3\n", ""), None, "floor_m: Field required"),
        (BOUNDS.replace("60\nspeed", "4\nspeed"), None, "no room"),
        (BOUNDS.replace("my site", "other"), None, "does not exist"),
        (BOUNDS.replace("my site", "#1"), None, "zones: Input should be a valid string"),
        (BOUNDS, "QGC WPL 110", "not JSON"),
        (BOUNDS, '{"fileType": "Plan"}', "geoFence: Field required"),
        (BOUNDS, plan(circles=[], polygons=[]), "no zones"),
        (BOUNDS, plan(version=1), "version"),
        (BOUNDS, plan(polygons=[TRIANGLE | {"polygon": [[47, 8], [48, 8]]}]), "at least 3"),
        (BOUNDS, plan(polygons=[{"polygon": TRIANGLE["polygon"]}]), "inclusion"),
        (BOUNDS, plan(circles=[CIRCLE | {"circle": {"center": [147, 8], "radius": 5}}]), "center"),
        (BOUNDS, plan(polygons=[TRIANGLE] * 200), "simplify"),
    ],
    ids=range(12),
)
def test_a_bad_envelope_names_its_fault(read, bounds, zones, phrase):
    with pytest.raises(DvgError, match=phrase):
        read(bounds, zones)


def test_a_zone_across_the_date_line_is_near():
    assert enu_from_geodetic((0, -179.9995, 0), (0, 179.9995, 0))[0] == pytest.approx(111.2, abs=0.1)
