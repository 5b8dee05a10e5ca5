"""`dvg evaluate`."""

import json
from pathlib import Path
from typing import Annotated

import typer

from dvg.cli.fly import option
from dvg.cli.progress import track
from dvg.settings import parse_settings
from dvg_geometry.errors import DvgError
from dvg_geometry.files import written_whole


def evaluate(
    json_file: Annotated[Path, typer.Option("--json", help="The result file to write or replace.")],
    suite: Annotated[str, typer.Option(help="starter: 10 s flights from random starts.")] = "starter",
    runs: Annotated[int, typer.Option(min=1)] = 100,
    seed: int = option("seed"),
    policy: Annotated[str, typer.Option(help="starter, expert, straight, or a bundle's folder.")] = "starter",
    style: str = option("style"),
    vehicle: str = option("vehicle"),
    no_guard: Annotated[bool, typer.Option("--no-guard", help="Let every command through.")] = False,
    ideal_camera: Annotated[bool, typer.Option("--ideal-camera", help="Fly a camera without inertia.")] = False,
) -> None:
    """Count a policy's crashes in closed loop. The exit status is 0 however many there are."""
    settings = parse_settings({"style": style, "seed": seed})
    if suite != "starter":
        raise DvgError(f"unknown suite {suite!r}; choose starter")
    if ideal_camera and not no_guard:
        raise DvgError("an ideal camera has no vehicle to guard; add --no-guard")
    from dvg.evaluation.suite import Trial, run_suite, summarise

    trial = Trial(
        policy=policy, style=settings.style, vehicle=vehicle, seed=seed, guard=not no_guard, ideal_camera=ideal_camera
    )
    with written_whole(json_file) as scratch:
        result = summarise(trial, list(track(run_suite(trial, runs), "Flying", runs)))
        scratch.write_text(json.dumps(result, indent=1) + "\n", encoding="utf-8")
    print(
        "{crashes} crashes in {runs} runs; least clearance {min_clearance_m:.2f} m, speed {speed_mps:.2f} m/s, "
        "height {height_m:.2f} m, progress {progress:.0%}".format(**result)
    )
