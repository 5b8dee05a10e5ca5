"""The recipe of the starter policy: demonstrations, rounds of the learner's own flights, and imitation of them all."""

from dataclasses import dataclass
from pathlib import Path

from dvg.evaluation.demonstrations import LONGEST_FLIGHT, SCALES, collect
from dvg.evaluation.lessons import Lessons
from dvg.evaluation.pool import in_parallel
from dvg_geometry.errors import DvgError
from dvg_geometry.files import require_unused, written_whole
from dvg_geometry.progress import Track
from dvg_model.runtime.backbone import backbone_path
from dvg_model.runtime.bundle import read_manifest
from dvg_model.runtime.description import DESIGNS, Description, Network, Variant
from dvg_sim.scenes import SCENES

FIRST_SCENE_SEED = 1000  # evaluation uses other seeds
LEARNER_SHARE = 0.2  # of the steps, for a policy that only flies the next round


def network_of(variant: Variant) -> Network:
    """A variant that sees only a shot's first image keeps it for the whole shot."""
    context = 2 if DESIGNS[variant].every_image else LONGEST_FLIGHT
    return Network(
        variant=variant, width=192, layers=4, heads=3, context_images=context, image_size=(126, 224), grid=(4, 8)
    )


@dataclass(frozen=True)
class Schooling:
    work: Path  # what is already there is used again
    rounds: int
    scenes: int  # new ones in each round
    images: int  # in each scene
    steps: int
    caution: float
    init: Path | None  # a policy to go on from, which also flies the rounds that are missing

    def teach(self, out: Path, variant: Variant, blind: bool, track: Track) -> None:
        """Writes a bundle, with its checkpoint inside. B flies the rounds, so all variants learn from the same."""
        require_unused(out)
        if self.init and (
            blind or {read_manifest(self.init).description.network, network_of(variant)} != {network_of("B")}
        ):
            raise DvgError("--init goes on from a B that this command made; give one, without --variant or --blind")
        network, shards, folder = network_of("B"), list[Path](), self.work / str(self.images)
        backbone_path(network.image_size, network.grid, "int8")
        for number in range(self.rounds):
            indices = range(number * self.scenes, (number + 1) * self.scenes)
            places = [(SCENES[index % len(SCENES)], FIRST_SCENE_SEED + index // len(SCENES)) for index in indices]
            paths = [folder / f"{scene}-{seed}.npz" for scene, seed in places]
            missing = [(place, path) for place, path in zip(places, paths, strict=True) if not path.exists()]
            learner = self.init or (folder / f"learner-{len(shards)}" if shards else None)
            if missing and learner and not learner.exists():
                self._imitate(learner, network, shards, max(int(LEARNER_SHARE * self.steps), 1), False, track)
            jobs = [(*place, self.images, network, learner, path) for place, path in missing]
            list(track(in_parallel(collect, jobs), f"Flying round {number + 1}", len(jobs)))
            shards += paths
        self._imitate(out, network_of(variant), shards, self.steps, blind, track)

    def _imitate(self, out: Path, network: Network, shards: list[Path], steps: int, blind: bool, track: Track) -> None:
        from dvg.evaluation.imitation import Imitation
        from dvg_model.checkpoint import load_checkpoint, save_checkpoint
        from dvg_model.export import export_bundle

        imitation, story = Imitation(network, lessons := Lessons(shards, network), blind, self.caution), ""
        if self.init:
            earlier, description = load_checkpoint(self.init / "checkpoint")
            imitation.go_on_from(earlier, description.motion)
            story = f"{description.provenance} Then: "
        trained = imitation.train(track(range(steps), "Training", steps), steps)
        story = story or f"Learned in simulation only{', without its images' * blind}: "
        story += (
            f"{steps} steps of imitating a scripted expert, on {len(lessons)} rendered images of {len(shards)} scenes."
        )
        description = Description(
            network=network, pose=imitation.pose, motion=imitation.motion, styles=SCALES, provenance=story
        )
        with written_whole(out) as scratch:
            export_bundle(trained, description, scratch, "int8")
            save_checkpoint(trained, description, scratch / "checkpoint")
