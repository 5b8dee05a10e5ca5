"""PX4's flight modes, which both ends of a link need."""

from enum import IntEnum


class Mode(IntEnum):
    """MAVLink's `custom_mode`: the main mode in the third byte and the sub-mode in the fourth."""

    POSITION = 0x0003_0000
    OFFBOARD = 0x0006_0000
    TAKEOFF = 0x0204_0000
    HOLD = 0x0304_0000
    RETURN = 0x0504_0000
    LAND = 0x0604_0000

    @property
    def main(self) -> int:
        return self >> 16 & 0xFF

    @property
    def sub(self) -> int:
        return self >> 24
