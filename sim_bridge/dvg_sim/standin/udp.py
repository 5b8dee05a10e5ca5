"""Runs the stand-in in real time."""

import select
import socket
import time
from collections.abc import Callable

from dvg_sim.standin.server import StandIn

TICK_S = 0.01


def serve(stand_in: StandIn, port: int, running: Callable[[], bool]) -> None:
    """Sends to one loopback port, as PX4 SITL does."""
    started_s = time.monotonic() - stand_in.time_s
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as udp:
        udp.bind(("127.0.0.1", 0))
        while running():
            readable = select.select([udp], [], [], TICK_S)[0]
            stand_in.step(time.monotonic() - started_s)
            if readable:
                stand_in.receive(udp.recv(4096))
            for packet in stand_in.outbox.drain():
                udp.sendto(packet, ("127.0.0.1", port))
