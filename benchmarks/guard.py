"""Times the guard on one core, in hostile flights with flawed 640x360 depth, and with the shipped lidar."""

import numpy as np

from dvg.bench import guard_stages
from dvg.cli.progress import track
from dvg.config import load_vehicle

stereo = load_vehicle("stereo-20m")
large = stereo.sensors[0].model_copy(update={"width": 640, "height": 360})
for vehicle in (stereo.model_copy(update={"sensors": (large,)}), load_vehicle("lidar-40m")):
    for stage in guard_stages(vehicle, 20, track):
        print(f"{stage.name}: median {1000 * np.median(stage.times_s):.2f} ms, p99 {1000 * stage.slow_s:.2f} ms")
