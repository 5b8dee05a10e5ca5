"""Runs the stand-in over UDP. It sends to one loopback port, as PX4 SITL does."""

import select
import socket
import time
from collections.abc import Callable

from dvg_sim.standin.server import StandIn

TICK_S, WAITING_S = 0.01, 0.2


def serve(stand_in: StandIn, port: int, running: Callable[[], bool]) -> None:
    """In real time, unless it is in lockstep."""
    started_s = time.monotonic() - stand_in.time_s
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as udp:
        udp.bind(("127.0.0.1", 0))
        while running():
            readable = select.select([udp], [], [], WAITING_S if stand_in.in_lockstep else TICK_S)[0]
            if not stand_in.in_lockstep:
                stand_in.step(time.monotonic() - started_s)
            elif time.monotonic() > started_s + WAITING_S:
                started_s = time.monotonic()
                stand_in.keep_alive()
            if readable:
                stand_in.receive(udp.recv(4096))
            for packet in stand_in.outbox.drain():
                udp.sendto(packet, ("127.0.0.1", port))
