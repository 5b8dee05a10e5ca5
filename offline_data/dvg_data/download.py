"""Downloads through yt-dlp."""

import hashlib
import json
import re
from pathlib import Path
from typing import Any

from yt_dlp import YoutubeDL

from dvg_data import keywords
from dvg_data.dataset import Rejection
from dvg_data.faults import Fault
from dvg_data.plan import printable
from dvg_geometry.files import written_whole

_OPTIONS = {
    "format": "bv*/b",  # no sound, so nothing has to be merged
    "format_sort": ["res:1080"],
    "writesubtitles": True,
    "writeautomaticsub": True,
    "subtitleslangs": ["en", "en-[A-Z]+", ".*-orig"],
    "subtitlesformat": "vtt/srt",
    "ignoreerrors": True,
    "noplaylist": True,
    "noprogress": True,
    "cachedir": False,
    "color": "never",
    "socket_timeout": 30,
    "retries": 3,
}


class _Log:
    def __init__(self) -> None:
        self.errors = list[str]()

    def error(self, message: str) -> None:
        self.errors.append(message.removeprefix("ERROR: ").strip())

    def debug(self, message: str) -> None:
        pass

    warning = debug


def url_source(url: str) -> str:
    return hashlib.sha256(url.encode(errors="replace")).hexdigest()[:16]


def download(url: str, downloads: Path) -> tuple[list[Path], list[Rejection]]:
    """A URL's videos, and what was left out. A single video that is already there is not asked for again."""
    folder, log, objections = downloads / url_source(url), _Log(), dict[str, str]()
    if (done := folder / "done").exists() and (video := folder / done.read_text(encoding="utf-8")).is_file():
        return [video], []

    def judge(about: dict[str, Any], incomplete: object = False) -> str | None:
        reason = Fault.FILTERED.because("it is a live stream") if about.get("is_live") else None
        if reason := reason or (None if incomplete else keywords.objection(about)):
            objections[about["title"]] = reason
        return reason

    options = {"paths": {"home": str(folder)}, "outtmpl": "%(title).80B [%(id).60B].%(ext)s", "match_filter": judge}
    videos = list[Path]()
    with YoutubeDL(_OPTIONS | options | {"logger": log}) as downloader:
        waiting = [whole := downloader.extract_info(url)]
    while waiting:
        about = waiting.pop(0) or {}
        waiting += about.get("entries") or []
        paths = [Path(each["filepath"]) for each in about.get("requested_downloads", []) if "filepath" in each]
        for video in filter(Path.is_file, paths):
            videos.append(video)
            # yt-dlp's own file would hold the user's address and cookies.
            keywords.about_path(video).write_text(json.dumps({key: about.get(key) for key in keywords.KEPT}))
    if videos and "entries" not in whole:
        with written_whole(done) as scratch:
            scratch.write_text(videos[0].name, encoding="utf-8")
    failures = [
        (_public(url), Fault.FAILED.because(re.sub(r"https?://\S+", lambda m: _public(m[0]), e))) for e in log.errors
    ]
    return videos, [
        Rejection(source=url_source(url), source_name=printable(name), reason=printable(reason))
        for name, reason in (*objections.items(), *failures)
    ]


def _public(url: str) -> str:
    """Without the password or the query, which may be secret."""
    return re.sub(r"//[^/]*@", "//", re.split(r"[?#]", url)[0])
