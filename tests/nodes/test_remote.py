import json
import shlex
import subprocess
import sys

import numpy as np
import pytest
from std_msgs.msg import Header

from dvg.nodes import compressed
from rig.two_machines import COMPANION, WORKSTATION
from support import DVG, ROOT, SCENE_SEED, Take, dvg

UNSHARE = "unshare", "--map-root-user", "--net"


def test_compressed_ranges_are_never_farther_and_damage_is_refused():
    ranges_m = np.random.default_rng(0).uniform(0.2, 600, (20, 30)).astype(np.float32)
    ranges_m[:5] = np.inf
    message = compressed.encode_ranges(Header(), ranges_m)
    back_m = compressed.decode_ranges(message, (20, 30))
    assert (back_m[:5] == np.inf).all()
    assert (np.abs(ranges_m[5:] - back_m[5:] - 0.005) < 0.0051).all()
    with pytest.raises(ValueError, match="size"):
        compressed.decode_ranges(message, (30, 20))
    message.data = message.data[:200]
    with pytest.raises(ValueError, match="not a whole"):
        compressed.decode_ranges(message, (20, 30))


@pytest.mark.real_time
def test_a_companion_with_no_cache_flies_a_workstations_scene_over_a_slow_and_lossy_link(tmp_path):
    if subprocess.run([*UNSHARE, "ip", "tuntap", "add", "mode", "tun"], capture_output=True).returncode:
        pytest.skip("this user cannot make network namespaces with a TUN device")
    assert dvg("model", "pack", "starter", "--out", tmp_path / "bundle").returncode == 0
    serve = [*DVG, "sim", "--scene", "suburb", "--seed", SCENE_SEED, "--peer", COMPANION]
    fly = ["env", f"XDG_CACHE_HOME={tmp_path}/none", f"HF_HOME={tmp_path}/none", "DVG_BLENDER=/nowhere", *DVG, "fly"]
    fly += [
        "--sensors",
        "remote",
        "--peer",
        WORKSTATION,
        "--policy",
        tmp_path / "bundle",
        "--duration",
        6,
        "--out",
        tmp_path / "takes",
    ]
    commands = [shlex.join(map(str, words)) for words in (serve, fly)]
    done = subprocess.run(
        [*UNSHARE, sys.executable, ROOT / "tests" / "rig" / "two_machines.py", "0.02", "0.02", *commands],
        capture_output=True,
        text=True,
        timeout=120,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    link, take = json.loads(done.stdout.splitlines()[-1]), Take(next((tmp_path / "takes").iterdir()))
    assert link["lost"] > 20 and link["peak_down_mbps"] < 20 and link["workstation"] == 0
    assert (take.summary["outcome"], take.summary["frame"]) == ("completed", "scene")
    assert take.summary["settings"].items() >= {"scene": "suburb", "seed": SCENE_SEED}.items()
    assert take.summary["distance_m"] > 8 and take.summary["min_clearance_m"] > 1 and len(take.frames) > 60
    assert not (tmp_path / "none").exists()
