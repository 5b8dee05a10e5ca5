"""`python -m dvg_sim.standin PORT DRAG HEIGHT` flies until its standard input closes, so it ends with its parent."""

import select
import sys

from dvg_sim.standin.commander import Commander
from dvg_sim.standin.server import StandIn

if __name__ == "__main__":
    port, drag_per_s, height_m = sys.argv[1:]
    stand_in = StandIn(Commander(float(drag_per_s), float(height_m)), int(port))
    stand_in.run(lambda: not select.select([sys.stdin], [], [], 0)[0])
