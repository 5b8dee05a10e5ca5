"""From what a user names to video files and URLs."""

import re
from collections.abc import Iterator
from pathlib import Path

from dvg_data.dataset import METADATA
from dvg_geometry.errors import DvgError

VIDEOS = {
    ".mp4",
    ".mov",
    ".m4v",
    ".mkv",
    ".webm",
    ".avi",
    ".mts",
    ".m2ts",
    ".ts",
    ".mpg",
    ".mpeg",
    ".mxf",
    ".flv",
    ".wmv",
}
LISTS, MAX_LIST_BYTES = {".txt", ".list", ".urls", ".csv"}, 2**24
_URL = re.compile(r"https?://\S+", re.IGNORECASE)


def gather(inputs: list[str]) -> tuple[list[Path], list[str]]:
    found = dict.fromkeys(each for word in inputs for each in _named(word))
    return [each for each in found if isinstance(each, Path)], [each for each in found if isinstance(each, str)]


def videos_in(folder: Path) -> Iterator[Path]:
    """Hidden files, datasets and links to folders are passed over."""
    for path in sorted(folder.iterdir()):
        if path.name.startswith("."):
            continue
        if path.is_dir() and not path.is_symlink() and not (path / METADATA).exists():
            yield from videos_in(path)
        elif path.suffix.lower() in VIDEOS and path.is_file():
            yield path


def _named(word: str) -> list[Path | str]:
    if _URL.fullmatch(word):
        return [word]
    path = Path(word).absolute()
    if not word or not path.exists():
        raise DvgError(f"there is no file or folder {word!r}; give videos, folders, http URLs or lists of them")
    found = list(videos_in(path) if path.is_dir() else _listed(path) if path.suffix.lower() in LISTS else [path])
    if not found:
        raise DvgError(f"{word} holds no video; dvg looks for {', '.join(sorted(VIDEOS))}")
    return found


def _listed(path: Path) -> Iterator[Path | str]:
    if path.stat().st_size > MAX_LIST_BYTES:
        raise DvgError(f"{path} is larger than {MAX_LIST_BYTES >> 20} MiB; split the list")
    for number, line in enumerate(path.read_text(encoding="utf-8-sig", errors="replace").splitlines(), 1):
        word = line.strip().rstrip(",;").strip('"')
        if _URL.fullmatch(word):
            yield word
        elif word and not word.startswith("#"):
            if not word.isprintable() or len(word) > 1000 or not (path.parent / word).is_file():
                raise DvgError(
                    f"line {number} of {path}, {word[:60]!r}, is neither an http URL nor a file; "
                    "give one on each line, in UTF-8, with # before anything else"
                )
            yield path.parent / word
