"""A policy bundle: a folder with `bundle.json`, the ONNX graphs, their shared weights and a reference input."""

import shutil
from pathlib import Path

from dvg_geometry.errors import DvgError
from dvg_geometry.files import require_unused, sha256_of, written_whole
from dvg_geometry.stored import Stored, read_stored
from dvg_model.runtime.backbone import Precision, backbone_path
from dvg_model.runtime.description import Description, Network

MANIFEST = "bundle.json"
WEIGHTS = "weights.bin"
REFERENCE = "reference.png"
BACKBONE, DEPTH, GUIDE = "backbone.onnx", "depth.onnx", "guide.onnx"
REPAIR = "copy the bundle again, or remake it with `dvg model export`"

_SHIPPED = Path(__file__).parents[1] / "policies"


class Manifest(Stored):
    description: Description
    precision: Precision
    sha256: dict[str, str]
    reference_motions: list[float]  # the second chunk after the reference image is shown twice

    @property
    def is_packed(self) -> bool:
        """Whether the backbone is inside, so that the bundle needs no network and no cache."""
        return BACKBONE in self.sha256


def graph_names(network: Network) -> list[str]:
    """`start` takes a shot's first image, `image` each later one, and `motion` one motion, where motions are tokens."""
    return ["start", "image", "motion"] if network.motion_tokens else ["start", "image"]


def hash_files(folder: Path, network: Network, packed: bool = False) -> dict[str, str]:
    names = [f"{graph}.onnx" for graph in graph_names(network)] + [WEIGHTS, REFERENCE]
    names += [BACKBONE] * packed + [DEPTH] * (network.depth != "none") + [GUIDE] * bool(network.guide)
    return {name: sha256_of(folder / name) for name in names}


def shipped_policies() -> list[str]:
    return sorted(folder.name for folder in _SHIPPED.iterdir())


def find_bundle(policy: str | Path) -> Path:
    """The folder of a shipped policy's name, or of a path."""
    shipped = shipped_policies()
    folder = _SHIPPED / policy if policy in shipped else Path(policy).expanduser()
    if not folder.is_dir():
        raise DvgError(f"unknown policy {str(policy)!r}; give a bundle's folder or one of: {', '.join(shipped)}")
    if not (folder / MANIFEST).exists():
        raise DvgError(f"{folder} is not a policy bundle: it has no {MANIFEST}; make one with `dvg model export`")
    return folder


def read_manifest(folder: Path) -> Manifest:
    """The manifest, once every file has matched its hash."""
    manifest = read_stored(Manifest, folder / MANIFEST, REPAIR)
    try:
        found = hash_files(folder, manifest.description.network, manifest.is_packed)
    except OSError as error:
        raise DvgError(f"the bundle {folder} is damaged ({error.strerror}: {error.filename}); {REPAIR}") from error
    for name, digest in found.items():
        if manifest.sha256.get(name) != digest:
            raise DvgError(f"the bundle {folder} is damaged ({name} does not match its hash); {REPAIR}")
    return manifest


def backbone_of(folder: Path, manifest: Manifest) -> Path:
    network = manifest.description.network
    return (
        folder / BACKBONE if manifest.is_packed else backbone_path(network.image_size, network.grid, manifest.precision)
    )


def pack_bundle(folder: Path, out: Path) -> None:
    require_unused(out)
    manifest = read_manifest(folder)
    sources = {name: folder / name for name in hash_files(folder, manifest.description.network)}
    with written_whole(out) as scratch:
        scratch.mkdir()
        for name, source in (sources | {BACKBONE: backbone_of(folder, manifest)}).items():
            shutil.copyfile(source, scratch / name)
        hashes = hash_files(scratch, manifest.description.network, packed=True)
        manifest.model_copy(update={"sha256": hashes}).write(scratch / MANIFEST)
