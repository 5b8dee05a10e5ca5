"""Why a video or a clip is left out of a dataset."""

from enum import Enum

from dvg_geometry.errors import DvgError


class Fault(Enum):
    UNREADABLE = "unreadable"
    FILTERED = "filtered out"
    FADE = "fade"
    TITLE = "title"
    SPEECH = "speech"
    SHORT = "too short"
    HOVER = "hover"
    PAN = "pure pan"
    NO_PATH = "no reconstruction"
    FAILED = "failed"
    SURGE = "uneven speed"
    JITTER = "jitter"
    OVERRULED = "dropped in review"

    def because(self, detail: str) -> str:
        return f"{self.value}: {detail}"

    def explains(self, reason: str) -> bool:
        return reason.startswith(self.because(""))


class Rejected(DvgError):
    def __init__(self, fault: Fault, detail: str) -> None:
        super().__init__(fault.because(detail))
