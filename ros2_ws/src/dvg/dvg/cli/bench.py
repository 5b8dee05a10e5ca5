"""`dvg bench`."""

from typing import Annotated

import typer

from dvg.cli.fly import option
from dvg.cli.progress import track
from dvg.settings import parse_settings


def bench(
    context: typer.Context,
    vehicle: str = option("vehicle"),
    policy: str = option("policy"),
    provider: str = option("provider"),
    style: str = option("style"),
    flights: Annotated[int, typer.Option(min=1, help="Of 10 s each, in which the guard is timed.")] = 3,
) -> None:
    """Time each stage on this machine against its budget. The exit status is 1 if one is over."""
    settings = parse_settings({name: value for name, value in context.params.items() if name != "flights"})
    import numpy as np

    from dvg.bench import allowed_mps, guard_stages, planner_stages
    from dvg.config import load_vehicle
    from dvg_model import Policy

    flown, network = load_vehicle(settings.vehicle), Policy.load(settings.policy, provider=settings.provider)
    own_mps = network.description.scale(settings.style).speed_mps
    planner, guard = planner_stages(network, flown, track), guard_stages(flown, flights, track)
    print(f"{'ms':32}{'median':>8}{'p99':>8}{'budget':>8}")
    for stage in planner + guard:
        budget = f"{1000 * stage.budget_s:8.0f}  {'OVER' if stage.overrun_s else 'ok'}" if stage.budget_s else ""
        name = stage.name if stage.budget_s else f"  {stage.name}"
        print(f"{name:32}{1000 * np.median(stage.times_s):8.1f}{1000 * stage.slow_s:8.1f}{budget}")
    if not (top_mps := allowed_mps(flown, planner[-1], guard[-1])):
        print("Top speed: none, since the planner is too slow to fly; use a GPU, or a smaller policy")
    else:
        print(f"Top speed: {min(top_mps, own_mps):.1f} m/s (the guard's {top_mps:.1f}, and the policy's {own_mps:.1f})")
    if guard[-1].overrun_s:
        print(f"Add {guard[-1].overrun_s:.3f} to the vehicle's delay_s, or give its sensors fewer pixels")
    raise typer.Exit(int(any(stage.overrun_s for stage in planner + guard)))
