"""From the benchmark to takes, a dataset, a reference, a report and a vote, through the commands."""

import json
import shutil
import signal
import subprocess

import av
import numpy as np
import pytest
from pyarrow import parquet

from support import DVG, SCENE_SEED, assert_refused, dvg

SUITE = "evaluate", "--suite", "paper", "--seed", SCENE_SEED // 10
RUNS = 18
IDEAL = "--no-guard", "--ideal-camera"
AGENT = """
import numpy as np

def make(seed):
    return lambda seen: np.tile([0, 0, 0.5 if seen["style"] else 0.25, 0, 0, 0], (5, 1))
"""

pytestmark = pytest.mark.xdist_group("paper suite")


def evaluate(file, *words):
    done = dvg(*SUITE, "--json", file, *words)
    assert done.returncode == 0, done.stderr
    return json.loads(file.read_text())


@pytest.fixture(scope="module")
def work(tmp_path_factory):
    folder = tmp_path_factory.mktemp("paper")
    evaluate(folder / "expert.json", *IDEAL, "--policy", "expert", "--runs", RUNS)
    evaluate(folder / "straight.json", *IDEAL, "--policy", "straight", "--runs", RUNS, "--reference", "none")
    return folder


@pytest.fixture(scope="module")
def filmed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("filmed")
    takes = "--takes", folder / "takes", "--take-fps", 3, "--reference", "none"
    evaluate(folder / "filmed.json", *IDEAL, "--policy", "expert", "--runs", 5, *takes)
    return folder / "takes"


def test_it_tells_the_expert_from_straight_flight_and_shuffled_pairs_score_low(work):
    expert, straight = (json.loads((work / f"{name}.json").read_text()) for name in ("expert", "straight"))
    assert expert["crashes"] == 0 and straight["crashes"] >= 3
    assert straight["crash_interval"][0] < straight["crashes"] / RUNS < straight["crash_interval"][1]
    assert straight["six_ray_crashes"] <= straight["crashes"]
    assert expert["speed_mps"] == pytest.approx(straight["speed_mps"], rel=0.01)
    assert [row["path"][0] for row in expert["rows"]] == [row["path"][0] for row in straight["rows"]]
    assert expert["reference_dataset"] == "expert" and expert["cimtr_score"] > 2 * expert["cimtr_shuffled_score"]


def test_a_users_agent_flies_what_the_baseline_does(work, tmp_path):
    (tmp_path / "mine.py").write_text(AGENT)
    mine = evaluate(
        tmp_path / "a.json", *IDEAL, "--policy", f"{tmp_path}/mine.py:make", "--runs", 3, "--reference", "none"
    )
    assert mine["rows"] == json.loads((work / "straight.json").read_text())["rows"][:3]
    assert_refused(dvg(*SUITE, "--json", tmp_path / "a.json", "--policy", f"{tmp_path}/mine.py:other"), "no function")


@pytest.mark.slow
def test_another_look_or_view_changes_what_a_policy_sees_and_nothing_else(work, tmp_path):
    words = [*IDEAL, "--runs", 2, "--sample", 1, "--duration", 1, "--reference", "none"]
    options = [], ["--look", "unseen"], ["--view", 65]
    paths = [evaluate(tmp_path / "a.json", *words, *option)["rows"][0]["path"] for option in options]
    assert paths[0][0] == paths[1][0] == paths[2][0]
    assert len({str(path[-1]) for path in paths}) == 3
    spread = evaluate(
        tmp_path / "a.json",
        *IDEAL,
        "--policy",
        "straight",
        "--runs",
        6,
        "--sample",
        2,
        "--look",
        "unseen",
        "--reference",
        "none",
    )
    assert spread["rows"] == json.loads((work / "straight.json").read_text())["rows"][:6:3]


def test_the_default_is_guarded_and_the_same_seed_gives_the_same_result(tmp_path):
    first, second = (evaluate(tmp_path / name, "--runs", 2, "--duration", 5) for name in "ab")
    assert first == second and first["crashes"] == 0
    assert first["settings"]["guard"] and 1 < first["speed_mps"] < 4.5


@pytest.mark.slow
def test_takes_become_a_dataset_and_that_a_reference(filmed, tmp_path):
    takes, dataset = sorted(filmed.iterdir()), tmp_path / "flights"
    assert dvg("data", "takes", *takes[:3], "--out", dataset).returncode == 0
    made = {path: path.stat().st_mtime_ns for path in (dataset / "clips").iterdir()}
    assert dvg("data", "takes", *takes[:5], "--out", dataset).returncode == 0
    assert made == {path: path.stat().st_mtime_ns for path in made}
    clips = parquet.read_table(dataset / "clips.parquet").to_pylist()
    assert [(clip["style"], clip["poses"], round(clip["view_deg"])) for clip in clips[1:3]] == [
        ("fpv", 150, 113),
        ("steady", 150, 74),
    ]
    poses = parquet.read_table(dataset / "clips" / f"{clips[4]['id']}.parquet")
    track = np.loadtxt(takes[4] / "trajectory.csv", delimiter=",", skiprows=1)
    assert np.allclose(np.column_stack(poses.columns), track[:150], atol=2e-3)

    done = dvg("model", "cimtr", dataset, "--out", tmp_path / "reference", "--steps", 2, "--views", 2)
    assert done.returncode == 0, done.stderr
    result = evaluate(
        tmp_path / "a.json", *IDEAL, "--policy", "straight", "--runs", 2, "--reference", tmp_path / "reference"
    )
    assert result["reference_dataset"] == "flights" and result["kinetic_fid"] > 0


@pytest.mark.slow
def test_a_take_renders_again_and_resumes(filmed, tmp_path):
    take = shutil.copytree(filmed / "run-0003", tmp_path / "take")
    words = "take", "render", take, "--quick", "--size", "64x36", "--fps", 3
    first = subprocess.Popen([*DVG, *map(str, words)], stdout=subprocess.DEVNULL)
    while len(kept := list(take.glob(".*.frames/*.png"))) < 3:
        assert first.poll() is None
    first.kill()
    first.wait()
    done = dvg(*words)
    assert int(done.stdout.split()[1]) <= 31 - len(kept) and not list(take.glob(".*"))
    with av.open(take / "cycles-quick-64x36.mp4") as new, av.open(take / "video.mp4") as old:
        again, flown = (
            np.array([f.to_ndarray(width=64, height=36, format="rgb24") for f in v.decode()]) for v in (new, old)
        )
    assert again.shape == flown.shape == (31, 36, 64, 3)
    likeness = np.corrcoef(again.reshape(31, -1), flown.reshape(31, -1))[:31, 31:]
    assert np.diag(likeness).min() > 0.8 and np.median(np.abs(likeness.argmax(axis=1) - np.arange(31))) == 0
    assert_refused(dvg(*words), "already exists")

    summary = json.loads((take / "take.json").read_text())
    summary["settings"]["scene"] = "plain"
    (take / "take.json").write_text(json.dumps(summary))
    assert_refused(dvg(*words[:3]), "has changed since this take")


def test_the_report_and_the_blind_vote_in_a_browser(work, browser, tmp_path):
    names = {"expert": "<i>expert</i> & co", "straight": "straight"}
    for file, name in names.items():
        result = json.loads((work / f"{file}.json").read_text())
        rows = [row | {"path": row["path"][::6], "crashed": file == "straight"} for row in result["rows"][:6]]
        (tmp_path / file).write_text(
            json.dumps(result | {"rows": rows, "settings": result["settings"] | {"policy": name}})
        )
    done = dvg("report", *(tmp_path / file for file in names), "--out", report := tmp_path / "report")
    assert done.returncode == 0, done.stderr

    page, troubles = browser.new_page(), []
    for event in ("pageerror", "requestfailed"):
        page.on(event, troubles.append)
    page.goto((report / "index.html").as_uri())
    assert page.locator("thead th").all_inner_texts() == [f"■ {name} (ideal camera)" for name in names.values()]
    assert page.locator("tr", has_text="Crashes").first.locator("td").first.inner_text() == f"0 of {RUNS}"
    assert [page.locator(part).count() for part in ("svg", "svg g", ".crash", "video", "i")] == [2, 12, 6, 4, 0]
    pixels = page.evaluate(
        "[...document.querySelectorAll('polyline')].flatMap(l => [...l.points].map(p => [p.x, p.y]))"
    )
    assert 0 < np.min(pixels) < 100 and 620 < np.max(pixels) < 720
    assert not troubles
    page.evaluate("document.querySelector('video').play()")
    page.wait_for_function("document.querySelectorAll('video')[1].currentTime > 0.2")

    assert "no votes" in dvg("vote", report, "--results").stdout
    with subprocess.Popen([*DVG, "vote", report], stdout=subprocess.PIPE, text=True) as server:
        try:
            address = server.stdout.readline().split()[2]
            page.goto(address)
            for _ in range(2):
                page.wait_for_function("[...document.querySelectorAll('video')].every(video => video.currentTime > 0)")
                assert "expert" not in page.content() and "straight" not in page.content()
                left = page.request.get(address + page.locator("video").first.get_attribute("src")[1:]).body()
                ballot = address + page.locator("button").first.get_attribute("formaction")[1:]
                is_expert = left in [clip.read_bytes() for clip in report.glob("clips/*-0.mp4")]
                with page.expect_navigation():
                    page.get_by_text("Left is better" if is_expert else "Right is better").click()
                page.request.post(ballot)  # a ballot counts once
            page.get_by_text("See the results").click()
            assert page.locator("td").all_inner_texts()[2:] == ["2", "0", "0", "1", "100% (16% to 100%)"]
            assert page.request.get(address, headers={"Host": "example.invalid"}).status == 403
        finally:
            server.send_signal(signal.SIGINT)
    assert "2 to 0" in dvg("vote", report, "--results").stdout
