"""A checkpoint: a folder with `checkpoint.json` and the network's weights in `model.safetensors`."""

from pathlib import Path

from safetensors import SafetensorError
from safetensors.torch import load_file, save
from torch import Tensor

from dvg_geometry.errors import DvgError
from dvg_geometry.files import require_unused, written_whole
from dvg_geometry.stored import Stored, read_stored
from dvg_model import authors_layout
from dvg_model.network import DVGFormer
from dvg_model.runtime.description import Description

HEADER = "checkpoint.json"
WEIGHTS = "model.safetensors"


class _Header(Stored):
    description: Description


def save_checkpoint(network: DVGFormer, description: Description, folder: Path) -> None:
    require_unused(folder)
    with written_whole(folder) as scratch:
        scratch.mkdir()
        write_checkpoint(network, description, scratch)


def write_checkpoint(network: DVGFormer, description: Description, folder: Path) -> None:
    (folder / WEIGHTS).write_bytes(save(network.state_dict()))
    _Header(description=description).write(folder / HEADER)


def load_checkpoint(folder: Path) -> tuple[DVGFormer, Description]:
    """Reads dvg's own layout, or that of DVGFormer's authors."""
    ours = (folder / HEADER).exists()
    if ours:
        description = read_stored(_Header, folder / HEADER, "copy the checkpoint again").description
    elif (folder / authors_layout.CONFIG).exists():
        description = authors_layout.read_description(folder)
    else:
        raise DvgError(
            f"{folder} is not a checkpoint; give a folder with {WEIGHTS} and either {HEADER} or {authors_layout.CONFIG}"
        )
    try:
        stored = load_file(folder / WEIGHTS)
    except (OSError, SafetensorError) as error:
        raise DvgError(f"{folder / WEIGHTS} cannot be read ({error}); copy the checkpoint again") from error

    network = DVGFormer(description.network)
    tensors: dict[str, Tensor] = {}
    for name, wanted in network.state_dict().items():
        source = name if ours else authors_layout.source_of(name)
        tensor = stored.pop(source, None)
        if tensor is None:
            raise _mismatch(folder, f"{source} is missing")
        tensors[name] = tensor if ours else authors_layout.as_ours(name, tensor)
        if tensors[name].shape != wanted.shape:
            raise _mismatch(folder, f"{source} has the wrong shape, {tuple(tensor.shape)}")
        if not tensor.isfinite().all():
            raise _mismatch(folder, f"{source} is not finite")
    if extra := [name for name in stored if ours or not authors_layout.is_unused(name)]:
        raise _mismatch(folder, f"{extra[0]} belongs to no layer")
    network.load_state_dict(tensors)
    return network.eval(), description


def _mismatch(folder: Path, fault: str) -> DvgError:
    return DvgError(f"{folder / WEIGHTS} does not fit its configuration: {fault}; use the two files of one checkpoint")
