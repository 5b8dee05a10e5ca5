"""`dvg take`."""

import re
from pathlib import Path
from typing import Annotated

import typer

from dvg.cli.fly import option, run_flight
from dvg.cli.progress import track
from dvg_geometry.errors import DvgError

MIN_SIDE, MAX_SIDE = 16, 8192

Folder = Annotated[Path, typer.Argument(help="A take's folder.")]

app = typer.Typer(help="Work with takes.", no_args_is_help=True)


@app.command()
def replay(
    context: typer.Context,
    replay: Annotated[str, typer.Argument(metavar="TAKE", help="A take's folder.")],
    reverse: bool = option("reverse", "--reverse"),
    pace: Annotated[float | None, typer.Option(help="Speed in m/s; by default the take's own.")] = None,
    out: str = option("out"),
    connection: str = option("connection"),
    system_id: int | None = option("system_id"),
    sensors: str = option("sensors"),
    peer: str | None = option("peer"),
    takeoff: bool = option("takeoff", "--takeoff"),
    vehicle: Annotated[str | None, typer.Option(help="By default the take's own.")] = None,
    envelope: str | None = option("envelope"),
    scene: Annotated[str | None, typer.Option(help="In place of the take's own, as when its file has moved.")] = None,
    real_time: bool = option("real_time", "--real-time"),
) -> None:
    """Fly a take's path and aim again, under the guard, and record a new take."""
    run_flight(context)


@app.command()
def export(
    take: Folder, out: Annotated[Path | None, typer.Option(help="A new .gltf file; by default in the take.")] = None
) -> None:
    """Write the camera's track as an animated glTF camera."""
    from dvg.takes.gltf import camera_track
    from dvg.takes.reader import Take
    from dvg_geometry.files import written_whole

    track, out = camera_track(Take(take)), out or take / "camera.gltf"
    _require_new(out, ".gltf")
    with written_whole(out) as scratch:
        scratch.write_text(track, encoding="utf-8")
    print(f"Camera: {out}")


@app.command()
def report(take: Folder) -> None:
    """Write a take's report.html anew, as after a power cut."""
    from dvg.report.take import write_report
    from dvg.takes.reader import Take

    print(f"Report: {write_report(Take(take))}")


@app.command()
def check(
    take: Folder, policy: Annotated[str | None, typer.Option(help="In place of the one that flew.")] = None
) -> None:
    """Put a take's log through the planner and the guard, and compare their decisions with the logged ones."""
    from dvg.preparation import require_extras

    require_extras({"rclpy": "ros", "cv2": "cpu"})
    from dvg.nodes.playback import play_back
    from dvg.takes.log import LOG

    for name, apart_mps in play_back(take / LOG, policy)._asdict().items():
        if apart_mps:
            same = sum(each < 0.01 for each in apart_mps)
            print(
                f"{name}: {same} of {len(apart_mps)} decisions within 0.01 m/s; at most {max(apart_mps):.4f} m/s apart"
            )


def _require_new(out: Path, suffix: str) -> None:
    if out.suffix.lower() != suffix:
        raise DvgError(f"{out} does not end in {suffix}; choose another --out")
    if out.exists():
        raise DvgError(f"{out} already exists; delete it, or choose another --out")


@app.command()
def render(
    take: Annotated[Path, typer.Argument(help="A simulated take's folder.")],
    out: Annotated[Path | None, typer.Option(help="A new MP4 file; by default cycles.mp4 in the take.")] = None,
    size: Annotated[str | None, typer.Option(help="Such as 1920x1080; by default the take's own.")] = None,
    fps: Annotated[int | None, typer.Option(min=1, max=240, help="By default the take's own.")] = None,
    samples: Annotated[int | None, typer.Option(min=1, max=65536, help="For each pixel: 64, or 2 if quick.")] = None,
    quick: Annotated[bool, typer.Option("--quick", help="One bounce of light, and a fast denoiser.")] = False,
    scene: Annotated[str | None, typer.Option(help="In place of the take's own, as when its file has moved.")] = None,
) -> None:
    """Render a simulated take again with Cycles. After an interruption, the same command resumes."""
    found = re.fullmatch(r"(\d{1,5})[xX](\d{1,5})", size or "")
    sides = (int(found[1]), int(found[2])) if found else None
    if size and not (sides and all(MIN_SIDE <= side <= MAX_SIDE and side % 2 == 0 for side in sides)):
        raise DvgError(f"--size must be like 1920x1080, with even sides from {MIN_SIDE} to {MAX_SIDE}")
    from dvg.takes.reader import Take
    from dvg.takes.render import Rendering
    from dvg_sim.cycles import PRESETS, Quality

    opened, quality = Take(take), PRESETS["cycles-quick" if quick else "cycles"]
    out = out or take / f"cycles{'-quick' * quick}{f'-{size.lower()}' if size else ''}.mp4"
    _require_new(out, ".mp4")
    rendering = Rendering(opened, out, sides, fps, Quality(samples or quality.samples, quick), scene)
    if missing := rendering.missing():
        for _ in track(rendering.draw(missing), "Rendering", len(missing)):
            pass
    rendering.finish()
    print(f"Video: {out}")
