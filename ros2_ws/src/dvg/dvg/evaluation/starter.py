"""The recipe of the starter policy: collect demonstrations, imitate them, and export."""

from pathlib import Path

from dvg.evaluation.demonstrations import SCALES, collect
from dvg.evaluation.pool import in_parallel
from dvg_geometry.files import require_unused, written_whole
from dvg_geometry.progress import Track
from dvg_model.runtime.backbone import backbone_path
from dvg_model.runtime.description import Description, Network, Normalisation
from dvg_sim.scenes import STARTER_SCENES

NETWORK = Network(variant="B", width=192, layers=4, heads=3, context_images=2)
FIRST_SCENE_SEED = 1000  # evaluation uses other seeds


def make_starter(out: Path, work: Path, scenes: int, images: int, steps: int, blind: bool, track: Track) -> None:
    """Writes a bundle to `out`, with its checkpoint inside. Demonstrations already in `work` are used again."""
    from dvg_model.checkpoint import save_checkpoint
    from dvg_model.export import export_bundle
    from dvg_model.imitation import imitate

    require_unused(out)
    places = [(STARTER_SCENES[index % len(STARTER_SCENES)], FIRST_SCENE_SEED + index) for index in range(scenes)]
    shards = {place: work / f"{place[0]}-{place[1]}-{images}.npz" for place in places}
    _collect_missing(shards, images, track)
    counted = track(range(steps), "Training", steps)
    network, motion = imitate(NETWORK, list(shards.values()), counted, steps, blind, seed=0)
    description = Description(
        network=NETWORK,
        pose=Normalisation(mean=(0,) * 7, std=(1,) * 7),  # variant B has no pose token
        motion=motion,
        styles=SCALES,
        provenance=f"Learned in simulation only{', without its images' * blind}: {steps} steps of imitating a scripted "
        f"expert, on {scenes * images} rendered images of {scenes} scenes.",
    )
    with written_whole(out) as scratch:
        export_bundle(network, description, scratch, "int8")
        save_checkpoint(network, description, scratch / "checkpoint")


def _collect_missing(shards: dict[tuple[str, int], Path], images: int, track: Track) -> None:
    backbone_path(NETWORK.image_size, NETWORK.grid, "int8")
    jobs = [(*place, images, NETWORK, path) for place, path in shards.items() if not path.exists()]
    for _ in track(in_parallel(collect, jobs), "Collecting", len(jobs)):
        pass
