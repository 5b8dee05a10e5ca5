"""`dvg model train`."""

from pathlib import Path
from typing import Annotated

import typer

from dvg.cli.progress import track
from dvg_geometry.errors import DvgError

DEPTH_MODEL = "depth-anything/Depth-Anything-V2-Small-hf"
SIZES = {"full": {"width": 384, "layers": 12, "heads": 6}, "small": {"width": 192, "layers": 4, "heads": 3}}

DepthModel = Annotated[str, typer.Option(help="For a depth branch: Depth Anything's Hugging Face name, or its folder.")]


def train(
    dataset: Annotated[Path, typer.Argument(help="A dataset's folder.")],
    out: Annotated[Path, typer.Option(help="A new folder, or that of this same run, to resume it.")],
    variant: Annotated[str | None, typer.Option(help="A, B, C (the default), or V1 to V6.")] = None,
    size: Annotated[str | None, typer.Option(help="full (the default) or small.")] = None,
    init: Annotated[str | None, typer.Option(help="Fine-tune this policy, checkpoint or Hugging Face model.")] = None,
    epochs: Annotated[int | None, typer.Option(help="10.")] = None,
    batch: Annotated[int | None, typer.Option(help="Clips in a step, over all processes: 256.")] = None,
    learning_rate: Annotated[float | None, typer.Option(help="At its peak: 0.0005.")] = None,
    dropout: Annotated[float | None, typer.Option(help="0.1.")] = None,
    views: Annotated[
        int | None, typer.Option(help="Cache the features of this many augmentations of each clip.")
    ] = None,
    precision: Annotated[str | None, typer.Option(help="bf16 on a GPU that has it, and otherwise fp32.")] = None,
    seed: int = 0,
    depth_model: DepthModel = DEPTH_MODEL,
) -> None:
    """Train a policy on a dataset. After an interruption, the same command resumes."""
    if init and (variant or size):
        raise DvgError("a fine-tuned policy keeps its network; leave out --variant and --size, or --init")
    if size not in (None, *SIZES):
        raise DvgError(f"unknown size {size!r}; choose {' or '.join(SIZES)}")
    import torch
    from pydantic import ValidationError

    from dvg_data.dataset import Dataset
    from dvg_geometry.strict import describe_invalid
    from dvg_model.checkpoint import load_checkpoint
    from dvg_model.export import export_policy
    from dvg_model.hub import find_checkpoint
    from dvg_model.network import DVGFormer
    from dvg_model.runtime.description import Network
    from dvg_model.training.describe import describe_new
    from dvg_model.training.recipe import Recipe
    from dvg_model.training.trainer import Trainer

    precision = precision or ("bf16" if torch.cuda.is_available() and torch.cuda.is_bf16_supported() else "fp32")
    given = {"epochs": epochs, "batch": batch, "learning_rate": learning_rate, "dropout": dropout, "views": views}
    try:
        recipe = Recipe.model_validate(
            {k: v for k, v in given.items() if v is not None} | {"precision": precision, "seed": seed}
        )
        config = Network.model_validate({"variant": (variant or "C").upper(), **SIZES[size or "full"]})
    except ValidationError as error:
        raise DvgError(f"{describe_invalid(error)}; see `dvg model train --help`") from error
    clips = Dataset(dataset)
    torch.manual_seed(seed)
    network, description = (
        load_checkpoint(find_checkpoint(init)) if init else (DVGFormer(config), describe_new(config, clips))
    )
    if network.guide:
        print("The fine-tuned policy will take no keyframes: its guide would no longer fit it", flush=True)
        network.set_guide(None, None)
        description = description.model_copy(update={"network": network.config})
    trainer = Trainer(network, description, clips, recipe, depth_model)
    curves = trainer.run(out, track)
    if trainer.is_main:
        loss = curves.validation[-1][1]
        story = f"Trained for {recipe.epochs} epochs on {clips.name}, to a validation loss of {loss:.4f}."
        description = description.model_copy(update={"provenance": f"{description.provenance} {story}".strip()})
        if not (out / "policy").exists():
            export_policy(network.cpu(), description, out / "policy", depth_model)
        print(f"Curves: {out / 'curves.png'}\nPolicy: {out / 'policy'}")
