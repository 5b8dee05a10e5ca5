"""Where caches live, and writing that is whole or absent."""

import hashlib
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from dvg_geometry.errors import DvgError


def cache_dir(kind: str) -> Path:
    """The folder for one kind of cached file. Anything in it can be deleted."""
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "dvg" / kind


@contextmanager
def written_whole(path: Path) -> Iterator[Path]:
    """Yield a scratch path, and move the file or folder made there to `path` if no error is raised."""
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = Path(tempfile.mkdtemp(prefix=".partial-", dir=path.parent))
    try:
        yield scratch / path.name
        os.replace(scratch / path.name, path)
    finally:
        shutil.rmtree(scratch)


def nearest_existing(path: Path) -> Path:
    return next(parent for parent in (path.absolute(), *path.absolute().parents) if parent.exists())


def sha256_of(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()


def require_unused(folder: Path, option: str = "--out") -> None:
    """Refuse an output folder that already holds something."""
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise DvgError(f"{folder} already exists and is not an empty folder; choose another {option}")
