import functools
import threading
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest

from dvg_data import keywords
from dvg_data.dataset import Dataset
from dvg_data.inputs import gather
from dvg_geometry.errors import DvgError
from rig.footage import flying, shot, write_video
from support import dvg

PAGE = '<title>{}</title><meta name="description" content="{}"><video><source src="{}" type="video/mp4">{}</video>'


@pytest.fixture
def site(tmp_path):
    asked = []

    class Handler(SimpleHTTPRequestHandler):
        def log_request(self, *_):
            asked.append(self.path)

    (tmp_path / "site").mkdir()
    with ThreadingHTTPServer(("127.0.0.1", 0), functools.partial(Handler, directory=tmp_path / "site")) as server:
        threading.Thread(target=server.serve_forever).start()
        yield tmp_path / "site", f"http://127.0.0.1:{server.server_port}", asked
        server.shutdown()


def test_a_list_of_urls_is_filtered_downloaded_once_and_built(site, tmp_path):
    folder, address, asked = site
    for seed, name in enumerate(["strike.mp4", "b.mp4"]):
        write_video(folder / name, shot(flying, 20, seed))
    (folder / "b.vtt").write_text("WEBVTT\n\n00:00.000 --> 00:01.000\nHello and welcome\n")
    (folder / "talk.html").write_text(
        PAGE.format("FPV", "", "b.mp4", '<track kind="captions" srclang="en" src="b.vtt">')
    )
    (folder / "war.html").write_text(PAGE.format("Military drone", "", "c.mp4", ""))
    urls = [f"{address}/{name}" for name in ("strike.mp4", "talk.html", "war.html", "gone.mp4?key=secret")]
    (tmp_path / "list.txt").write_text("\r\n".join(["# mine", "", *urls]), "utf-8-sig")
    for _ in range(2):
        asked.clear()
        done = dvg("data", "build", tmp_path / "list.txt", "--out", tmp_path / "data", no_proxy="*")
        assert done.returncode == 0, done.stderr
        dataset = Dataset(tmp_path / "data")
        assert [clip.source_name[:6] for clip in dataset.clips] == ["strike"]
        assert sorted(each.reason.partition(":")[0] for each in dataset.rejected) == [
            "failed",
            "filtered out",
            "speech",
        ]
        assert "secret" not in str(dataset.rejected)
    assert not {"/strike.mp4", "/b.mp4", "/c.mp4"} & set(asked)


@pytest.mark.parametrize(
    "about, objection, style",
    [
        ({}, None, None),
        ({"title": "Lake"}, None, None),
        ({"title": "Lake", "description": "My holiday"}, "neither", "steady"),
        ({"title": "DJI Avata", "description": "Diving", "width": 1920, "height": 1080}, None, "fpv"),
        ({"title": "Drone", "width": 1080, "height": 1920}, "portrait", None),
        ({"title": "FPV", "description": "Weapons"}, "'weapon'", "fpv"),
    ],
)
def test_the_authors_keywords(about, objection, style):
    assert objection in keywords.objection(about) if objection else keywords.objection(about) is None
    assert keywords.style_in(about) == style


def test_a_line_that_names_nothing_is_refused(tmp_path):
    (tmp_path / "a.txt").write_text("http://127.0.0.1/a.mp4\nMy videos\n")
    with pytest.raises(DvgError, match=r"line 2 .* 'My videos'"):
        gather([str(tmp_path / "a.txt")])
