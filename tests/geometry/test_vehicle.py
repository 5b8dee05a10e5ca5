import pytest

from dvg.config import FOLDER
from dvg_geometry.errors import DvgError
from dvg_geometry.vehicle import read_vehicle

TEXT = (FOLDER / "stereo-20m.yaml").read_text()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_file_saved_on_windows_gives_the_same_vehicle(tmp_path, vehicle, encoding):
    (tmp_path / "v.yaml").write_bytes(TEXT.replace("\n", "\r\n").encode(encoding))
    assert read_vehicle(tmp_path / "v.yaml") == vehicle


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("radius_m: 0.3", "radius_m: 0.3\nradius: 1", "radius: unknown key"),
        ("radius_m: 0.3", "radius_m: 0.3\nradius_m: 0.1", "line 3: radius_m is given twice"),
        ("radius_m: 0.3", "radius_m: -1", r"radius_m: .* greater than 0 \(got -1\)"),
        ("radius_m: 0.3", "radius_m: 0,3", "radius_m: .* valid number"),
        ("delay_s: 0.3", "delay_s: no", "delay_s: .* number"),
        ("braking_mps2: 4", "braking_mps2: .nan", "limits.braking_mps2"),
        ("start_bubble_m: 3.8", "start_bubble_m: 1", "start_bubble_m must be over"),
        ("  speed_mps", "\tspeed_mps", "line 10"),
        ("topic: depth", "kind: sonar", "kind of depth, cloud or scan"),
        ("topic: depth", "kind: cloud", "lowest_deg: Field required"),
        ("{pitch_up_deg: 12}", "{yaw_left_deg: 180}", "must see straight ahead"),
        ("    sky: clear\n    mount: {pitch_up_deg: 12}", "measured: true", "must set `sky`"),
        (TEXT, "", "needs keys"),
        (TEXT, "#" * 70_000, "over 64000 bytes"),
    ],
    ids=lambda value: value[:20],
)
def test_a_fault_is_named(tmp_path, old, new, message):
    (tmp_path / "v.yaml").write_text(TEXT.replace(old, new))
    with pytest.raises(DvgError, match=message):
        read_vehicle(tmp_path / "v.yaml")
