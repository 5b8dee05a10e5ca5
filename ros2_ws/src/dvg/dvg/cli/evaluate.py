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

DURATIONS_S = {"starter": 10.0, "guard": 20.0, "paper": 10.0}
_PAPER = "For the paper suite: "


def evaluate(
    json_file: Annotated[Path, typer.Option("--json", help="The result file to write or replace.")],
    suite: Annotated[str, typer.Option(help="starter and paper try a policy; guard tries the guard.")] = "starter",
    runs: Annotated[int | None, typer.Option(min=1, help="100; in the paper suite 184, or 10 with --scene.")] = None,
    seed: int = option("seed"),
    duration: Annotated[float | None, typer.Option(help="Of each flight: 10 s, or 20 s for the guard.")] = None,
    policy: Annotated[
        str, typer.Option(help="starter, blind, expert, straight, a bundle's folder, or FILE.py:NAME.")
    ] = "starter",
    style: Annotated[str | None, typer.Option(help="fpv or steady; the paper suite chooses its own.")] = None,
    vehicle: Annotated[str | None, typer.Option(help="stereo-20m, or for the guard each that ships.")] = None,
    no_guard: Annotated[bool, typer.Option("--no-guard", help="Let every command through.")] = False,
    ideal_camera: Annotated[bool, typer.Option("--ideal-camera", help="Fly a camera without inertia.")] = False,
    scene: Annotated[str | None, typer.Option(help=_PAPER + "one scene, by name or file, for every run.")] = None,
    renderer: Annotated[str | None, typer.Option(help=_PAPER + "live, cycles-quick or cycles.")] = None,
    look: Annotated[str | None, typer.Option(help=_PAPER + "unseen, for other materials and light.")] = None,
    view: Annotated[float | None, typer.Option(help=_PAPER + "degrees across the picture, for every run.")] = None,
    sample: Annotated[int | None, typer.Option(min=1, help="Fly only so many of the runs, evenly spread.")] = None,
    reference: Annotated[str | None, typer.Option(help=_PAPER + "expert, none, or `dvg model cimtr`'s folder.")] = None,
    takes: Annotated[Path | None, typer.Option(help=_PAPER + "a new folder, for a take of each run.")] = None,
    take_fps: Annotated[
        int | None, typer.Option(help="Of those takes: 15, or 3, which is all that training reads.")
    ] = None,
) -> None:
    """Count crashes in closed loop. The exit status is 0 however many there are."""
    if suite not in DURATIONS_S:
        raise DvgError(f"unknown suite {suite!r}; choose one of: {', '.join(DURATIONS_S)}")
    duration_s = DURATIONS_S[suite] if duration is None else duration
    settings = parse_settings({"style": style, "seed": seed, "duration": duration_s, "renderer": renderer})
    if ideal_camera and (suite == "guard" or not no_guard):
        raise DvgError("an ideal camera has no vehicle to guard; use the starter or paper suite, and add --no-guard")
    if suite != "paper" and (scene or renderer or look or view is not None or reference or takes or take_fps):
        raise DvgError(
            "--scene, --renderer, --look, --view, --reference and --takes are for the paper suite; add --suite paper"
        )
    if suite == "paper" and style:
        raise DvgError("the paper suite chooses each run's style; leave out --style")
    if take_fps not in (None, 3, 15):
        raise DvgError("--take-fps must be 3 or 15")
    if look not in (None, "own", "unseen") or (look == "unseen" and settings.renderer != "live"):
        raise DvgError("--look must be own or unseen, and only the live renderer draws unseen")
    if view is not None and not 20 <= view <= 150:
        raise DvgError("--view must be from 20 to 150 degrees")
    if json_file.is_dir():
        raise DvgError(f"{json_file} is a folder; give --json the name of a file")
    from dvg.evaluation import protocol
    from dvg.evaluation.runner import run_suite, summarise
    from dvg.evaluation.trial import Trial
    from dvg_sim.scenes import check_scene

    runs = runs or (100 if suite != "paper" else protocol.CITY_RUNS if scene else protocol.RUNS)
    if suite == "paper" and not scene and runs > protocol.MAX_LAPS * protocol.RUNS:
        raise DvgError(f"the paper suite has at most {protocol.MAX_LAPS * protocol.RUNS} runs; use another --seed")
    chosen = {
        "suite": suite,
        "policy": policy,
        "style": settings.style,
        "vehicle": vehicle or (None if suite == "guard" else Settings.vehicle),
        "seed": seed,
        "duration_s": settings.duration,
        "guard": not no_guard,
        "ideal_camera": ideal_camera,
        "scene": scene and check_scene(scene),
        "renderer": settings.renderer,
        "look": look or "own",
        "view_deg": view,
        "reference": None if suite != "paper" or reference == "none" else reference or "expert",
        "takes": takes and str(takes.absolute()),
        "take_fps": take_fps or 15,
    }
    trial, journal = Trial.model_validate(chosen), json_file.with_name(f".{json_file.name}.unfinished")
    count = min(sample or runs, runs)
    numbers = [index * runs // count for index in range(count)]
    result = summarise(trial, list(track(run_suite(trial, numbers, journal), "Flying", count)))
    with written_whole(json_file) as scratch:
        scratch.write_text(_as_json(result), encoding="utf-8")
    journal.unlink()
    print("{crashes} crashes in {runs} runs; least clearance {min_clearance_m:.2f} m".format(**result), end="")
    if suite == "guard":
        print("", *_guard_lines(result), sep="\n")
    elif suite == "paper":
        from dvg.report.table import figure_rows

        print("", *(f"  {name}: {values[0]}" for name, values in figure_rows([result])), sep="\n")
    else:
        print(", speed {speed_mps:.2f} m/s, height {height_m:.2f} m, progress {progress:.0%}".format(**result))


def _as_json(result: dict[str, Any]) -> str:
    """A line for each figure and for each run."""
    figures = "".join(f" {json.dumps(key)}: {json.dumps(value)},\n" for key, value in result.items() if key != "rows")
    rows = ",\n".join(f"  {json.dumps(row)}" for row in result["rows"])
    return f'{{\n{figures} "rows": [\n{rows}\n ]\n}}\n'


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
