"""The addresses that a link can have."""

import re
import socket

from dvg.settings import STAND_IN
from dvg_geometry.errors import DvgError


def check_address(url: str) -> None:
    """MAVSDK would share a UDP port that is in use, and each program would get some of the packets."""
    if url == STAND_IN:
        return
    found = re.fullmatch(r"(udpin|udpout|tcpin|tcpout)://([\w.-]+):(\d{1,5})|serial(_flowcontrol)?://.+", url)
    if not found or int(found[3] or 0) > 65535:
        raise DvgError(f"unknown connection {url!r}; give {STAND_IN} or an address such as udpin://127.0.0.1:14540")
    if found[1] == "udpin":
        with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as probe:
            try:
                probe.bind((found[2], int(found[3])))
            except OSError as error:
                raise DvgError(
                    f"cannot listen on port {found[3]} of {found[2]} ({error.strerror}); "
                    "close the program that is using it, or choose another --connection"
                ) from error
