"""`dvg calibrate`."""

from pathlib import Path
from typing import Annotated

import typer


def calibrate(log: Annotated[Path, typer.Argument(help="A shadow take's folder, or a PX4 .ulg file.")]) -> None:
    """Fit a vehicle's braking, drag and delay to a piloted flight, and print them for its file."""
    from dvg.calibration.fit import fit
    from dvg.calibration.logs import read_flight

    found = fit(read_flight(log))
    print(
        f"# Flown at up to {found.top_speed_mps:.1f} m/s, braking at up to {found.shown_braking_mps2:.1f} m/s^2. "
        f"The fit leaves {found.residual_mps2:.2f} m/s^2 unexplained.\n"
        f"delay_s: {found.delay_s}\ndrag_per_s: {found.drag_per_s}\nlimits:\n  braking_mps2: {found.braking_mps2}"
    )
