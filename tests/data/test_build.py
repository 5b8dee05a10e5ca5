import os
import shlex
import shutil
import signal
import subprocess
import sys

import numpy as np
import psutil
import pytest

from dvg.link.connect import free_port
from dvg_data import crew
from dvg_data.dataset import Dataset
from dvg_geometry.pose import mean_step, motions_along
from rig import footage
from rig.airframe import write_small
from rig.footage import error_of, flying, shot, write_video
from support import DVG, Flight, Take, alive, assert_refused, dvg, wait_for

pytestmark = pytest.mark.xdist_group("footage")
EDIT, DRONE = "-my <i>edit.MOV", "DJI_0001.MP4"


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    """An edit of six shots, a drone's own file at 25 frames a second, and a file that is no video."""
    (videos := (folder := tmp_path_factory.mktemp("built")) / "videos").mkdir()
    jumping = shot(lambda t: flying(t + 0.15 * (t > 0.9)), 28, seed=3)
    edit = footage.title(18) + shot(flying, 30) + shot(footage.hovering, 18, 1) + shot(footage.panning, 18, 2) + jumping
    write_video(videos / EDIT, edit + shot(flying, 18, 4))
    (videos / EDIT).with_suffix(".en.srt").write_text("1\n00:00:08,000 --> 00:00:08,500\nThanks for watching\n")
    write_video(videos / DRONE, shot(flying, 75, 5, fps=25), np.arange(75) / 25)
    (videos / DRONE).with_suffix(".SRT").write_text(footage.telemetry(flying, 3))
    (videos / "broken.mp4").write_bytes(bytes(1000))
    command = [*DVG, "data", "build", EDIT, ".", "--out", "../data"]
    subprocess.run(command, cwd=videos, check=True, capture_output=True)
    return videos, Dataset(folder / "data")


def verdicts(dataset):
    kept = [(clip.source_name, round(dataset.trajectory(clip).times_s[0], 1), "kept") for clip in dataset.clips]
    left = [(each.source_name, round(each.start_s or 0, 1), each.reason.partition(":")[0]) for each in dataset.rejected]
    return sorted(kept + left)


def test_each_shot_gets_the_right_verdict(built):
    reasons = ["title", "kept", "hover", "pure pan", "jitter", "speech"]
    assert verdicts(built[1]) == [
        *((EDIT, start_s, reason) for start_s, reason in zip([0, 1.2, 3.2, 4.4, 5.6, 7.5], reasons, strict=True)),
        (DRONE, 0, "kept"),
        ("broken.mp4", 0, "unreadable"),
    ]
    assert str(built[0]) not in str(built[1].rejected)


def test_telemetry_gives_metres_and_other_clips_have_steps_of_one(built):
    dataset = built[1]
    edit, drone = sorted(dataset.clips, key=lambda clip: clip.source_name)
    assert mean_step(motions_along(dataset.poses(edit))) == pytest.approx(1, abs=0.01) and "no DJI" in edit.note
    assert (drone.metric, drone.upright, drone.style, edit.metric) == (True, True, "steady", False)
    for t, pose in zip(dataset.trajectory(drone).times_s, dataset.poses(drone), strict=True):
        assert pose.position == pytest.approx(flying(t).position - flying(0).position, abs=0.4)
        assert (pose.rotation.inv() * flying(t).rotation).magnitude() < 0.05
    assert len(list(dataset.frames(drone, 15))) == drone.poses == 45


def test_export_writes_each_reconstructed_pose_at_its_time_in_the_video(built, tmp_path):
    dataset = built[1]
    assert dvg("data", "export", dataset.folder, "--format", "tum", "--out", tmp_path).returncode == 0
    assert sorted(path.name for path in tmp_path.iterdir()) == sorted(f"{clip.id}.tum" for clip in dataset.clips)
    for clip in dataset.clips:
        table = np.loadtxt(tmp_path / f"{clip.id}.tum")
        true = [flying(t - 1.2 * (clip.source_name == EDIT)) for t in table[:, 0]]
        assert len(table) == clip.poses
        assert error_of(table[:, 1:4], np.array([pose.position for pose in true])) < 0.002
        if clip.upright:
            assert abs(table[9, 4:] @ true[9].rotation.as_quat()) > 0.999
    assert_refused(dvg("data", "export", dataset.folder, "--out", tmp_path), "already exists")


def test_the_review_page_gives_the_command_that_overrules(built, browser, tmp_path):
    folder = shutil.copytree(built[1].folder, tmp_path / "my data")
    assert dvg("data", "review", folder).returncode == 0
    page = browser.new_page()
    page.goto((folder / "review.html").as_uri())
    assert page.locator("article").count() == 8 and page.locator("strong").first.inner_text() == EDIT
    page.wait_for_function("[...document.querySelectorAll('video')].every(video => video.videoWidth == 480)")
    for box in page.locator("input").all()[:2]:
        box.click()
    command = shlex.split(page.locator("code").inner_text())
    assert dvg(*command[1:]).returncode == 0
    assert dvg("data", "build", built[0], "--out", folder).returncode == 0
    assert set(verdicts(Dataset(folder))) - set(verdicts(built[1])) == {
        (EDIT, 1.2, "dropped in review"),
        (EDIT, 5.6, "kept"),
    }
    hover = next(each.id for each in built[1].rejected if each.reason.startswith("hover"))
    assert_refused(dvg("data", "review", folder, "--keep", hover), "no path to keep")
    assert_refused(dvg("data", "build", built[0], "--out", folder, "--recipe", "paper"), "another --recipe")


def test_a_crash_costs_one_clip_and_a_killed_run_resumes(built, tmp_path):
    words = ["data", "build", built[0] / EDIT, "--out", tmp_path, "--cores", "1"]
    run = psutil.Popen([*DVG, *words], stdout=subprocess.PIPE, text=True)
    assert "title" in run.stdout.readline()
    run.children()[0].send_signal(signal.SIGSEGV)
    assert "from 1.2 to 3.2 s: failed: its worker failed: segmentation fault" in run.stdout.readline()
    assert "hover" in run.stdout.readline()
    (worker,) = run.children()
    run.kill()
    run.communicate()
    wait_for(lambda: not alive(worker.pid))
    done = dvg(*words)
    assert "hover" not in done.stdout and "title" not in done.stdout
    assert verdicts(Dataset(tmp_path)) == [each for each in verdicts(built[1]) if each[0] == EDIT]
    assert not list(tmp_path.rglob(".partial-*"))


def test_a_hang_costs_one_job(built, monkeypatch):
    monkeypatch.setattr(crew, "IDLE_S", 1.5)
    job = crew.Job("split", 60, {"video": str(built[0] / DRONE)})
    with crew.crew(None, 1) as executor:
        before = set(psutil.Process().children())
        list(crew.results(executor, [job]))
        (set(psutil.Process().children()) - before).pop().suspend()
        found = dict(crew.results(executor, [job, job]))
    assert "has hung" in found[0].cause and found[1][0]["end"] == 45


def test_dask_finishes_when_one_of_two_workers_is_killed(built, tmp_path):
    def start(*words):
        command = [sys.executable, "-m", "dask", *map(str, words), "--host", "127.0.0.1", "--no-dashboard"]
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        return psutil.Popen([*command, "--dashboard-address", "127.0.0.1:0"], start_new_session=True, **quiet)

    address = f"tcp://127.0.0.1:{(port := free_port())}"
    cluster = [start("scheduler", "--port", port), *(start("worker", address, "--nthreads", 1) for _ in range(2))]
    try:
        command = [*DVG, "data", "build", built[0], "--out", tmp_path, "--scheduler", address]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as run:
            wait_for(lambda: list(tmp_path.glob("clips/*.jpg")), 90)
            wait_for(lambda: any("dvg_data.jobs" in each.cmdline() for each in cluster[1].children(recursive=True)))
            os.killpg(cluster[1].pid, signal.SIGKILL)
            assert run.poll() is None
            run.communicate(timeout=120)
    finally:
        for process in cluster:
            os.killpg(process.pid, signal.SIGKILL)
            process.wait()
    assert run.returncode == 0 and verdicts(Dataset(tmp_path)) == verdicts(built[1])


def test_straight_flight_is_reconstructed(shared, tmp_path):
    assert dvg("data", "build", shared / "clips", "--out", tmp_path).returncode == 0
    dataset = Dataset(tmp_path)
    found = dataset.trajectory(*dataset.clips, raw=True).poses[:, :3]
    assert error_of(found, np.loadtxt(shared / "clips" / "forward.tum")[:, 1:4]) < 0.001


@pytest.mark.slow
def test_the_papers_recipe_reconstructs(tmp_path):
    video = write_video(tmp_path / "a.mp4", [rgb[45:-45, 80:-80] for rgb in shot(lambda t: flying(2 * t), 15)])
    assert (
        dvg("data", "build", video, "--out", tmp_path / "data", "--recipe", "paper", "--style", "fpv").returncode == 0
    )
    dataset = Dataset(tmp_path / "data")
    (clip,) = dataset.clips
    true = np.array([flying(2 * n / 15).position for n in range(15)])
    assert clip.style == "fpv" and error_of(dataset.trajectory(clip).poses[:, :3], true) < 0.01


def test_videos_become_a_policy_that_flies(built, tmp_path):
    trained = dvg("model", "train", built[1].folder, "--out", tmp_path / "run", "--init", "starter", "--epochs", 1)
    assert trained.returncode == 0, trained.stderr
    assert dvg("model", "export", tmp_path / "run" / "policy", "--out", tmp_path / "mine").returncode == 0
    flight = Flight(
        tmp_path / "takes",
        "--policy",
        tmp_path / "mine",
        "--style",
        "steady",
        "--duration",
        3,
        "--vehicle",
        write_small(tmp_path),
    )
    assert flight.finish() == 0, flight.stderr
    take = Take(*flight.folders)
    assert take.summary["outcome"] == "completed" and np.ptp(take.track[:, 1:4], axis=0).max() > 0.5
