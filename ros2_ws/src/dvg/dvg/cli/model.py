"""`dvg model`."""

from enum import Enum
from pathlib import Path
from typing import Annotated

import typer

from dvg.cli.progress import track
from dvg_geometry.files import cache_dir

app = typer.Typer(help="Import, export and train policies.", no_args_is_help=True)

Source = Annotated[Path, typer.Argument(help="A checkpoint's folder, in dvg's layout or the DVGFormer authors'.")]
Out = Annotated[Path, typer.Option(help="A new folder.")]


class Precision(Enum):
    FP32 = "fp32"
    INT8 = "int8"


@app.command("import")
def import_(source: Source, out: Out) -> None:
    """Convert a checkpoint from the layout of DVGFormer's authors."""
    from dvg_model.checkpoint import load_checkpoint, save_checkpoint

    save_checkpoint(*load_checkpoint(source), out)
    print(f"Checkpoint: {out}")


@app.command()
def export(source: Source, out: Out, precision: Precision = Precision.INT8) -> None:
    """Make a policy bundle, which `dvg fly --policy` takes, from a checkpoint."""
    from dvg_model.checkpoint import load_checkpoint
    from dvg_model.export import export_bundle

    network, description = load_checkpoint(source)
    print(f"Exporting variant {network.config.variant} in {precision.value}", flush=True)
    export_bundle(network, description, out, precision.value)
    print(f"Bundle: {out}")


@app.command()
def starter(
    out: Out,
    work: Annotated[Path | None, typer.Option(help="Keeps demonstrations between runs; by default, the cache.")] = None,
    scenes: Annotated[int, typer.Option(min=1)] = 40,
    images: Annotated[int, typer.Option(min=20, help="For each scene.")] = 1000,
    steps: Annotated[int, typer.Option(min=1)] = 3000,
    blind: Annotated[bool, typer.Option("--blind", help="Train without images, as a control.")] = False,
) -> None:
    """Train the starter policy from scratch, by imitating the expert in simulation."""
    from dvg.evaluation.starter import make_starter

    make_starter(out, work or cache_dir("demonstrations"), scenes, images, steps, blind, track)
    print(f"Bundle: {out}")
