"""`dvg model`."""

from enum import Enum
from pathlib import Path
from typing import Annotated

import typer

from dvg.cli.progress import track
from dvg.cli.train import DEPTH_MODEL, DepthModel, train
from dvg_geometry.files import cache_dir, require_unused

app = typer.Typer(help="Import, export and train policies.", no_args_is_help=True)

Source = Annotated[
    str, typer.Argument(help="A checkpoint, dvg's or the authors': its folder or its Hugging Face name.")
]
Out = Annotated[Path, typer.Option(help="A new folder.")]


class Precision(Enum):
    FP32 = "fp32"
    FP16 = "fp16"
    INT8 = "int8"


class Variant(Enum):
    A = "A"
    B = "B"
    C = "C"


class Guide(Enum):
    PLUCKER = "plucker"
    EXTRINSICS = "extrinsics"
    NONE = "none"


@app.command("import")
def import_(source: Source, out: Out, depth_model: DepthModel = DEPTH_MODEL) -> None:
    """Make a policy, to fly or to fine-tune, from a checkpoint of DVGFormer's authors."""
    require_unused(out)
    from dvg_model.checkpoint import load_checkpoint, save_checkpoint
    from dvg_model.export import export_policy
    from dvg_model.hub import find_checkpoint
    from dvg_model.perception import NoDepthModel

    network, description = load_checkpoint(find_checkpoint(source))
    print(f"Exporting variant {network.config.variant} in int8", flush=True)
    try:
        export_policy(network, description, out, depth_model)
        print(f"Policy: {out}")
    except NoDepthModel as error:
        save_checkpoint(network, description, out)
        print(f"It cannot fly yet: {error}, to `dvg model export {out}`\nCheckpoint: {out}")


@app.command()
def export(
    source: Source, out: Out, precision: Precision = Precision.INT8, depth_model: DepthModel = DEPTH_MODEL
) -> None:
    """Make a policy bundle, which `dvg fly --policy` takes, from a checkpoint."""
    from dvg_model.checkpoint import load_checkpoint
    from dvg_model.export import export_bundle
    from dvg_model.hub import find_checkpoint

    network, description = load_checkpoint(find_checkpoint(source))
    print(f"Exporting variant {network.config.variant} in {precision.value}", flush=True)
    export_bundle(network, description, out, precision.value, depth_model)
    print(f"Bundle: {out}")


app.command()(train)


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
    rounds: Annotated[int, typer.Option(min=1, help="The expert flies the first, and the policy the rest.")] = 2,
    scenes: Annotated[int, typer.Option(min=1, help="In each round.")] = 38,
    images: Annotated[int, typer.Option(min=20, help="For each scene.")] = 650,
    steps: Annotated[int, typer.Option(min=1)] = 3000,
    batch: Annotated[int, typer.Option(min=1, max=4096)] = 64,
    caution: Annotated[float, typer.Option(min=0, max=100, help="The weight of risk, against imitation.")] = 4,
    variant: Annotated[Variant, typer.Option(case_sensitive=False)] = Variant.B,
    blind: Annotated[bool, typer.Option("--blind", help="Train without images, as a control.")] = False,
    guide: Annotated[Guide, typer.Option(help="How keyframes are given to it, if at all.")] = Guide.PLUCKER,
) -> None:
    """Train the starter policy from scratch, by imitating the expert in simulation."""
    from dvg.evaluation.lessons import Course
    from dvg.evaluation.starter import Schooling

    schooling = Schooling(work or cache_dir("demonstrations"), rounds, scenes, images)
    course = Course(steps, batch, caution, blind, None if guide is Guide.NONE else guide.value)
    schooling.teach(out, variant.value, course, track)
    print(f"Bundle: {out}")
