"""What a dataset remembers of each video, so that none is split twice."""

import re
from pathlib import Path
from typing import Literal

from dvg_data.dataset import POSE_RATE_HZ, Clip, Rejection
from dvg_geometry.stored import Stored
from dvg_geometry.strict import Strict


class Piece(Strict):
    first: int  # in frames at 15 Hz
    end: int
    bars: tuple[float, float] = (0, 0)  # the black share of the picture above and below it, and to each side
    reason: str | None = None  # why it is no clip, where splitting already shows that


class Choices(Strict):
    """The options that shape a clip."""

    recipe: Literal["dvg", "paper"] = "dvg"
    style: Literal["fpv", "steady"] | None = None
    lut: str | None = None  # its hash


class Plan(Stored):
    source: str
    source_name: str
    choices: Choices
    pieces: list[Piece]

    def id_of(self, piece: Piece) -> str:
        return clip_id(self.source_name, self.source, f"{piece.first:05}")

    def rejection(self, piece: Piece, reason: str, clip: Clip | None = None) -> Rejection:
        span = {"start_s": piece.first / POSE_RATE_HZ, "end_s": piece.end / POSE_RATE_HZ}
        return Rejection(
            source=self.source, source_name=self.source_name, reason=reason, id=self.id_of(piece), clip=clip, **span
        )


def clip_id(source_name: str, source: str, place: str) -> str:
    """Readable, and safe in a file's name or a command."""
    words = re.findall(r"[A-Za-z0-9_]+", Path(source_name).stem[:40])
    return "-".join([*words, source[:8], place])


def printable(text: str) -> str:
    return "".join(letter if letter.isprintable() else " " for letter in text)
