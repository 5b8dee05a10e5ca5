"""The SRT and WebVTT files that lie beside a video. They hold captions, or a DJI drone's telemetry."""

import re
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from dvg_geometry.errors import DvgError

MAX_BYTES = 2**28  # four hours of telemetry for each frame
_TIME = r"(?:(\d{1,9}):)?(\d{1,9}):(\d{1,9}[.,]\d{1,9})"
_CUE = re.compile(rf"^(?:\d+[ \t]*\n)?[ \t]*{_TIME}[ \t]*-->[ \t]*{_TIME}.*$", re.MULTILINE)
_CAMERA_DATA = re.compile(r"\biso ?[: ] ?\d|\bgps ?\(|\blatitude ?:|\bshutter ?:", re.IGNORECASE)
_SOUNDS = re.compile(r"\[[^]]*\]|\([^)]*\)|[♪♫].*|&\w+;")


class Cue(NamedTuple):
    start_s: float
    end_s: float
    text: str


def beside(video: Path) -> list[Path]:
    """NAME.srt and NAME.vtt in any case, with or without a language."""
    name = re.compile(rf"{re.escape(video.stem)}(\.[a-z]{{2,3}}(-\w+)*)?\.(srt|vtt)", re.IGNORECASE)
    return sorted(path for path in video.parent.iterdir() if name.fullmatch(path.name) and path.is_file())


def telemetry(video: Path) -> list[Cue]:
    return next((cues for path in beside(video) if _is_telemetry(cues := read_cues(path))), [])


def speech(video: Path) -> list[Cue]:
    """Captions with words in them. Sounds, such as [Music], are none."""
    spoken = []
    for cues in map(read_cues, beside(video)):
        before: list[str] = []
        for cue in [] if _is_telemetry(cues) else cues:
            lines = cue.text.splitlines()
            # Automatic captions scroll: each begins with the line before.
            new = lines[1:] if len(lines) > 1 and lines[:1] == before[-1:] else lines
            if re.search(r"\w", words := _SOUNDS.sub("", " ".join(new))):
                spoken.append(cue._replace(text=" ".join(words.split())))
            before = lines
    return spoken


def read_cues(path: Path) -> list[Cue]:
    if (status := path.stat()).st_size > MAX_BYTES:
        raise DvgError(f"{path.name} is larger than {MAX_BYTES >> 20} MiB; move it away from the video")
    return _cues(path, status.st_mtime_ns)


@lru_cache(1)
def _cues(path: Path, _changed_ns: int) -> list[Cue]:
    text = path.read_text(encoding="utf-8-sig", errors="replace")
    if text.startswith("\ufffd\ufffd"):
        raise DvgError(f"{path.name} is UTF-16; save it as UTF-8")
    parts = _CUE.split(text)[1:]
    return [
        Cue(_seconds(*parts[at : at + 3]), _seconds(*parts[at + 3 : at + 6]), _plain(parts[at + 6]))
        for at in range(0, len(parts), 7)
    ]


def _seconds(hours: str | None, minutes: str, seconds: str) -> float:
    return 3600 * int(hours or 0) + 60 * int(minutes) + float(seconds.replace(",", "."))


def _plain(text: str) -> str:
    """Without its markup, and without the notes and names that follow it after an empty line."""
    lines = re.sub(r"<[^<>]*>|\{\\[^{}]*\}", "", text.removeprefix("\n").partition("\n\n")[0]).splitlines()
    return "\n".join(line.strip() for line in lines if line.strip())


def _is_telemetry(cues: list[Cue]) -> bool:
    return sum(bool(_CAMERA_DATA.search(cue.text)) for cue in cues[:20]) > len(cues[:20]) / 2
