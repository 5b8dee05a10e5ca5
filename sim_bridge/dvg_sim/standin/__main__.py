"""`python -m dvg_sim.standin PORT DRAG HEIGHT [lockstep]` flies until its standard input closes."""

import select
import sys

from dvg_sim.standin.commander import SET_UP_FOR_DVG, Commander
from dvg_sim.standin.server import StandIn
from dvg_sim.standin.udp import serve

if __name__ == "__main__":
    port, drag_per_s, height_m, *lockstep = sys.argv[1:]
    commander = Commander(float(drag_per_s), float(height_m))
    commander.parameters |= SET_UP_FOR_DVG
    serve(
        StandIn(commander, in_lockstep=bool(lockstep)), int(port), lambda: not select.select([sys.stdin], [], [], 0)[0]
    )
