"""The work on videos. It runs in a process of its own, so that a crash or a hang there costs one job."""

import sys
from pathlib import Path
from typing import Any

from dvg_data.colour import read_cube
from dvg_data.dataset import METADATA
from dvg_data.plan import Plan
from dvg_geometry.errors import DvgError
from dvg_geometry.worker import serve


def split(video: str) -> list[dict[str, Any]]:
    from dvg_data import shots

    return [piece.model_dump() for piece in shots.split(Path(video))]


def clip(video: str, plan: dict[str, Any], lut: str | None, folder: str) -> dict[str, Any]:
    """Of the plan's only piece."""
    from dvg_data.clipping import make_clip

    if not Path(folder, METADATA).exists():
        raise DvgError("a worker cannot see the dataset; put it on a disk that all share, at the same path")
    given = Plan(**plan)
    return make_clip(
        Path(video), given, given.pieces[0], read_cube(Path(lut)) if lut else None, Path(folder)
    ).model_dump()


if __name__ == "__main__":
    serve("dvg_data", int(sys.argv[1]))
