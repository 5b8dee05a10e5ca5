"""What the DVGFormer authors read from a video's title and description."""

import contextlib
import json
import re
from pathlib import Path
from typing import Any, Literal

from dvg_data.faults import Fault

BLOCKED = re.compile(r"\b(weapon|soldier|attack|strike|military|surveillance|horror)")
DRONE, FPV = re.compile("drone|dji|fpv"), re.compile("fpv|dji avata")
KEPT = "title", "description"


def objection(about: dict[str, Any]) -> str | None:
    """To a download, from yt-dlp's metadata. What that lacks counts against nothing."""
    words = "" if about.get("direct") else _words(about)  # a bare file's title is only its name
    if blocked := BLOCKED.search(words):
        return Fault.FILTERED.because(f"its title or description mentions '{blocked[1]}'")
    if about.get("description") and not DRONE.search(words):
        return Fault.FILTERED.because("neither its title nor its description mentions drone, DJI or FPV")
    if (about.get("height") or 0) > (about.get("width") or float("inf")):
        return Fault.FILTERED.because("it is a portrait video")
    return None


def style_in(about: dict[str, Any]) -> Literal["fpv", "steady"] | None:
    """None where too little is known."""
    return "fpv" if FPV.search(_words(about)) else "steady" if about.get("description") else None


def about_path(video: Path) -> Path:
    return video.with_suffix(".info.json")


def read_about(video: Path) -> dict[str, Any]:
    """What yt-dlp left beside it, or else its name."""
    with contextlib.suppress(OSError, ValueError, TypeError):
        return {"title": video.stem} | json.loads(about_path(video).read_bytes())
    return {"title": video.stem}


def _words(about: dict[str, Any]) -> str:
    return " ".join(str(about.get(key) or "") for key in KEPT).lower()
