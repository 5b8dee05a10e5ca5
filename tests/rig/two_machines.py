"""Two network namespaces of the test's own, joined by a link with delay and loss and by nothing else.

Run it under `unshare --map-root-user --net`, as `two_machines.py DELAY_S LOSS WORKSTATION COMPANION`; the last two are
shell commands. It ends with the companion's status, and prints what crossed the link as JSON on its last line.
"""

import ctypes
import fcntl
import json
import os
import random
import select
import signal
import struct
import subprocess
import sys
import time
from collections import deque

WORKSTATION, COMPANION = "10.77.0.1", "10.77.0.2"
CLONE_NEWNET, TUNSETIFF, TUN_WITHOUT_HEADER = 0x40000000, 0x400454CA, 0x1001


def machine(address, command):
    """Moves this process to a new namespace, and leaves the command running there."""
    assert ctypes.CDLL(None).unshare(CLONE_NEWNET) == 0
    cable = os.open("/dev/net/tun", os.O_RDWR)
    fcntl.ioctl(cable, TUNSETIFF, struct.pack("16sH", b"cable", TUN_WITHOUT_HEADER))
    subprocess.run(
        f"ip link set lo up && ip addr add {address}/24 dev cable && ip link set cable up", shell=True, check=True
    )
    return cable, subprocess.Popen(["bash", "-c", command], start_new_session=True)


def main(delay_s, loss, *commands):
    (first, workstation), (second, companion) = map(machine, (WORKSTATION, COMPANION), commands)
    rng, flying, lost, count, sizes = random.Random(0), deque(), 0, 0, {first: [], second: []}
    try:
        while companion.poll() is None:
            wait_s = max(flying[0][0] - time.monotonic(), 0) if flying else 0.05
            for cable in select.select([first, second], [], [], wait_s)[0]:
                packet, count = os.read(cable, 65536), count + 1
                sizes[cable].append((int(time.monotonic()), len(packet)))
                if rng.random() < float(loss):
                    lost += 1
                else:
                    flying.append((time.monotonic() + float(delay_s), first + second - cable, packet))
            while flying and flying[0][0] <= time.monotonic():
                os.write(*flying.popleft()[1:])
    finally:
        for process in (workstation, companion):
            if process.poll() is None:
                os.killpg(process.pid, signal.SIGINT)
            process.wait(20)
    down, up = (
        max(sum(size for at, size in each if at == second) for second in dict(each)) * 8e-6 if each else 0
        for each in sizes.values()
    )
    print(
        json.dumps(
            {
                "packets": count,
                "lost": lost,
                "peak_down_mbps": down,
                "peak_up_mbps": up,
                "workstation": workstation.returncode,
            }
        )
    )
    return companion.returncode


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
