"""`dvg evaluate`."""

import json
from pathlib import Path
from typing import Annotated, Any

import typer

from dvg.cli.fly import option
from dvg.cli.progress import track
from dvg.settings import Settings, parse_settings
from dvg_geometry.errors import DvgError
from dvg_geometry.files import written_whole

DURATIONS_S = {"starter": 10.0, "guard": 20.0}


def evaluate(
    json_file: Annotated[Path, typer.Option("--json", help="The result file to write or replace.")],
    suite: Annotated[str, typer.Option(help="starter tries a policy; guard tries the guard.")] = "starter",
    runs: Annotated[int, typer.Option(min=1)] = 100,
    seed: int = option("seed"),
    duration: Annotated[float | None, typer.Option(help="Of each flight: 10 s, or 20 s for the guard.")] = None,
    policy: Annotated[str, typer.Option(help="starter, expert, straight, or a bundle's folder.")] = "starter",
    style: str = option("style"),
    vehicle: Annotated[str | None, typer.Option(help="stereo-20m, or for the guard each that ships.")] = None,
    no_guard: Annotated[bool, typer.Option("--no-guard", help="Let every command through.")] = False,
    ideal_camera: Annotated[bool, typer.Option("--ideal-camera", help="Fly a camera without inertia.")] = False,
) -> None:
    """Count crashes in closed loop. The exit status is 0 however many there are."""
    if suite not in DURATIONS_S:
        raise DvgError(f"unknown suite {suite!r}; choose {' or '.join(DURATIONS_S)}")
    settings = parse_settings(
        {"style": style, "seed": seed, "duration": DURATIONS_S[suite] if duration is None else duration}
    )
    if ideal_camera and (suite == "guard" or not no_guard):
        raise DvgError("an ideal camera has no vehicle to guard; use the starter suite, and add --no-guard")
    if json_file.is_dir():
        raise DvgError(f"{json_file} is a folder; give --json the name of a file")
    from dvg.evaluation.runner import run_suite, summarise
    from dvg.evaluation.trial import Trial

    trial = Trial(
        suite="guard" if suite == "guard" else "starter",
        policy=policy,
        style=settings.style,
        vehicle=vehicle or (None if suite == "guard" else Settings.vehicle),
        seed=seed,
        duration_s=settings.duration,
        guard=not no_guard,
        ideal_camera=ideal_camera,
    )
    journal = json_file.with_name(f".{json_file.name}.unfinished")
    result = summarise(trial, list(track(run_suite(trial, runs, journal), "Flying", runs)))
    with written_whole(json_file) as scratch:
        scratch.write_text(json.dumps(result, indent=1) + "\n", encoding="utf-8")
    journal.unlink()
    print("{crashes} crashes in {runs} runs; least clearance {min_clearance_m:.2f} m".format(**result), end="")
    if suite == "guard":
        print("", *_guard_lines(result), sep="\n")
    else:
        print(", speed {speed_mps:.2f} m/s, height {height_m:.2f} m, progress {progress:.0%}".format(**result))


def _guard_lines(result: dict[str, Any]) -> list[str]:
    lines = ["Hostile pilots: {hostile_crashes} crashes in {hostile_runs} runs".format(**result)]
    lines += [f"Top speed of {name}: {speed:.1f} m/s" for name, speed in result["top_speed_mps"].items() if speed]
    if result["clear_runs"]:
        lines.append(
            "Clear paths: progress {clear_progress:.0%}, at least {least_clear_progress:.0%}; "
            "{clear_hard_stops:.0f} hard stops in {clear_runs:.0f} runs".format(**result)
        )
    if result["starter_progress"] is not None:
        lines.append("The policy among obstacles: progress {starter_progress:.0%}".format(**result))
    return [*lines, "Jerk at most {max_jerk_mps3:.2f} m/s^3; {emergencies} emergency stops".format(**result)]
