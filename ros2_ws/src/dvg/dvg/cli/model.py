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
def pack(policy: Annotated[str, typer.Argument(help="starter, or a bundle's folder.")], out: Out) -> None:
    """Copy a bundle with the backbone inside it, for a machine that has no network."""
    from dvg_model.runtime.bundle import find_bundle, pack_bundle

    pack_bundle(find_bundle(policy), out)
    print(f"Bundle: {out}")


@app.command()
def cimtr(
    dataset: Annotated[Path, typer.Argument(help="A dataset's folder.")],
    out: Out,
    steps: Annotated[int, typer.Option(min=1)] = 600,
    views: Annotated[int, typer.Option(min=1, max=64, help="Of each clip: mirrored, cut, zoomed and recoloured.")] = 6,
    seed: Annotated[int, typer.Option(min=0, max=2**31)] = 0,
) -> None:
    """Train CImTr on a dataset, and make the reference that `dvg evaluate --reference` takes."""
    from dvg_data.dataset import Dataset
    from dvg_model.cimtr.training import make_reference

    made = make_reference(Dataset(dataset), out, steps, views, seed, track)
    print(f"On {made.held_out_clips} held-out clips: score {made.score:.1f}, and {made.shuffled_score:.1f} shuffled")
    for name, found in (("Image to path", made.image_to_path), ("Path to image", made.path_to_image)):
        recalls = ", ".join(f"{found[f'recall_at_{count}']:.1f}% at {count}" for count in (1, 5, 10))
        print(f"{name}: recall {recalls}; median rank {found['median_rank']:g}")
    print(f"Reference: {out}")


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
