import shutil
import socket
from types import SimpleNamespace

import pytest

from dvg.cli import main
from dvg.graph import claim_ros_domain
from dvg_model.runtime.bundle import find_bundle
from support import assert_refused, dvg


@pytest.fixture(autouse=True)
def no_take_is_left(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    yield
    assert not (tmp_path / "takes").exists()


@pytest.mark.parametrize(
    ("words", "phrases"),
    [
        ("--scene moon", ["unknown scene 'moon'", "valley, town"]),
        ("--policy nobody", ["unknown policy 'nobody'", "starter"]),
        ("--policy .", ["not a policy bundle", "dvg model export"]),
        ("--vehicle kite", ["unknown vehicle 'kite'", "stereo-20m"]),
        ("--style wild", ["style", "'fpv' or 'steady'"]),
        ("--pace nan", ["pace"]),
        ("--duration 0", ["duration"]),
        ("--seed -1", ["seed"]),
        ("--sensors sonar", ["sensors", "'remote' or 'real'"]),
        ("--sensors remote --peer 0.0.0.0", ["not one machine's IPv4 address"]),
        ("--renderer cycles --real-time", ["too slow for real time"]),
        ("--scene gone.glb", ["no scene file", "gone.glb"]),
        ("--envelope site.plan", ["holds only zones", "docs/envelopes.md"]),
        ("--shadow --takeoff", ["cannot take off"]),
        ("--shot zoom", ["unknown shot 'zoom'", "push-in"]),
        ("--shot crane --policy blind", ["trained without keyframes"]),
        ("--replay .", ["not a take"]),
        ("--reverse", ["add --replay"]),
        ("--system-id 0", ["system_id"]),
        ("--connection 14540", ["unknown connection", "udpin://"]),
        ("--out /dev/null/takes", ["not a writable folder", "--out"]),
    ],
)
def test_a_bad_setting_gets_one_line(words, phrases, monkeypatch, capfd):
    monkeypatch.setattr("sys.argv", ["dvg", "fly", *words.split()])
    monkeypatch.setattr("dvg.graph.claim_ros_domain", lambda: None)  # a claim would outlast the test
    with pytest.raises(SystemExit) as ended:
        main()
    assert_refused(
        SimpleNamespace(returncode=ended.value.code, stderr=capfd.readouterr().err + ended.value.code), *phrases
    )


def test_a_damaged_bundle(tmp_path):
    shutil.copytree(find_bundle("starter"), tmp_path / "copy")
    (tmp_path / "copy" / "image.onnx").write_bytes(b"")
    assert_refused(dvg("fly", "--policy", "copy"), "damaged", "image.onnx", "dvg model export")


def test_a_port_in_use():
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as other:
        other.bind(("127.0.0.1", 0))
        port = other.getsockname()[1]
        assert_refused(dvg("fly", "--connection", f"udpin://127.0.0.1:{port}"), f"port {port}", "in use", "close")


def test_a_missing_blender():
    assert_refused(dvg("fly", "--seed", 987654, DVG_BLENDER="/nowhere/blender"), "Blender was not found", "DVG_BLENDER")


def test_a_backbone_that_cannot_be_downloaded(tmp_path):
    offline = {"XDG_CACHE_HOME": str(tmp_path), "HF_HOME": str(tmp_path), "HF_HUB_OFFLINE": "1"}
    assert_refused(dvg("fly", **offline), "could not be downloaded", "huggingface.co")


def test_a_second_flight_on_one_ros_domain(monkeypatch):
    monkeypatch.setenv("ROS_DOMAIN_ID", "99")
    claim_ros_domain()
    assert_refused(dvg("fly"), "already flying", "ROS_DOMAIN_ID")


def test_an_export_never_overwrites(tmp_path):
    (tmp_path / "mine.txt").write_text("kept")
    assert_refused(dvg("model", "export", find_bundle("starter") / "checkpoint", "--out", tmp_path), "already exists")
    assert (tmp_path / "mine.txt").read_text() == "kept"
