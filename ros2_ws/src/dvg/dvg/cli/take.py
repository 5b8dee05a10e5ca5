"""`dvg take`."""

import re
from pathlib import Path
from typing import Annotated

import typer

from dvg.cli.progress import track
from dvg_geometry.errors import DvgError

MIN_SIDE, MAX_SIDE = 16, 8192

app = typer.Typer(help="Work with takes.", no_args_is_help=True)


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
    if out.suffix.lower() != ".mp4":
        raise DvgError(f"{out} does not end in .mp4; choose another --out")
    if out.exists():
        raise DvgError(f"{out} already exists; delete it, or choose another --out")
    rendering = Rendering(opened, out, sides, fps, Quality(samples or quality.samples, quick), scene)
    if missing := rendering.missing():
        for _ in track(rendering.draw(missing), "Rendering", len(missing)):
            pass
    rendering.finish()
    print(f"Video: {out}")
