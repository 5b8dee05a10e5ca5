"""`dvg plan`."""

import math
from pathlib import Path
from typing import Annotated

import typer

from dvg.cli.fly import option
from dvg.cli.progress import track
from dvg.settings import parse_settings
from dvg_geometry.errors import DvgError
from dvg_geometry.files import written_whole

HEADER = "t,vx,vy,vz,wx,wy,wz"


def plan(
    video: Annotated[Path, typer.Argument(help="Any video that FFmpeg reads.")],
    out: Annotated[Path, typer.Option(help="The CSV file to write.")],
    policy: str = option("policy"),
    provider: str = option("provider"),
    style: str = option("style"),
    seed: int = option("seed"),
) -> None:
    """Write the motions that a policy proposes for a video: m/s and rad/s in the camera's axes, a row each 1/15 s."""
    from dvg_data.video import VideoReader
    from dvg_model import Policy
    from dvg_model.runtime.description import MOTION_RATE_HZ, MOTIONS_PER_IMAGE

    settings = parse_settings({"policy": policy, "provider": provider, "style": style, "seed": seed})
    if out.is_dir() or (out.exists() and out.suffix.lower() != ".csv"):
        raise DvgError(f"{out} exists and is not a CSV file; choose another --out")
    image_rate_hz = MOTION_RATE_HZ / MOTIONS_PER_IMAGE
    with VideoReader(video) as reader, written_whole(out) as scratch, scratch.open("w", encoding="utf-8") as table:
        planner = Policy.load(settings.policy, provider=settings.provider)
        planner.reset(settings.style, settings.seed)
        scale = planner.description.scale(settings.style)
        images = reader.sample(image_rate_hz, planner.description.network.image_size)
        total = math.ceil(reader.duration_s * image_rate_hz) if reader.duration_s else None
        print(HEADER, file=table)
        rows = 0
        for rgb in track(images, "Planning", total):
            for rates in scale.in_metres(planner.step(rgb)) * MOTION_RATE_HZ:
                print(*(f"{value:.6f}" for value in (rows / MOTION_RATE_HZ, *rates)), sep=",", file=table)
                rows += 1
    print(f"{rows} motions, planned on {planner.provider}: {out}")
