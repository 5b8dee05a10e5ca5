"""The recipe of the starter policy: demonstrations, rounds of the learner's own flights, and imitation of them all."""

from dataclasses import dataclass, replace
from pathlib import Path

from dvg.evaluation.demonstrations import LONGEST_FLIGHT, SCALES, collect
from dvg.evaluation.lessons import Course, Lessons
from dvg.evaluation.pool import in_parallel
from dvg_geometry.files import require_unused, written_whole
from dvg_geometry.progress import Track
from dvg_model.runtime.backbone import backbone_path
from dvg_model.runtime.description import DESIGNS, Description, Network, Variant
from dvg_sim.scenes import SCENES

FIRST_SCENE_SEED = 1000  # evaluation uses other seeds
LEARNER_SHARE = 0.25  # of the steps, for a policy that only flies the next round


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

    def teach(self, out: Path, variant: Variant, course: Course, track: Track) -> None:
        """Writes a bundle, with its checkpoint inside. B flies the rounds, so all variants learn from the same."""
        require_unused(out)
        network, shards = network_of("B"), list[Path]()
        backbone_path(network.image_size, network.grid, "int8")
        folder = self.work / f"{self.scenes}x{self.images}"
        for number in range(self.rounds):
            indices = range(number * self.scenes, (number + 1) * self.scenes)
            places = [(SCENES[index % len(SCENES)], FIRST_SCENE_SEED + index // len(SCENES)) for index in indices]
            paths = [folder / f"{scene}-{seed}.npz" for scene, seed in places]
            missing = [(place, path) for place, path in zip(places, paths, strict=True) if not path.exists()]
            learner = folder / f"learner-{number}" if number else None
            if missing and learner and not learner.exists():
                steps = max(int(LEARNER_SHARE * course.steps), 1)
                _imitate(learner, network, shards, replace(course, steps=steps, blind=False, guide=None), track)
            jobs = [(*place, self.images, network, learner, path) for place, path in missing]
            list(track(in_parallel(collect, jobs), f"Flying round {number + 1}", len(jobs)))
            shards += paths
        _imitate(out, network_of(variant), shards, course, track)


def _imitate(out: Path, network: Network, shards: list[Path], course: Course, track: Track) -> None:
    from dvg.evaluation.guide_training import train_guide, views_of
    from dvg.evaluation.imitation import Imitation
    from dvg_model.checkpoint import save_checkpoint
    from dvg_model.export import export_bundle

    imitation = Imitation(network, lessons := Lessons(shards, network), course)
    trained = imitation.train(track)
    story = (
        f"Learned in simulation only{', without its images' * course.blind}: {course.steps} steps of imitating a "
        f"scripted expert, on {len(lessons)} rendered images of {len(shards)} scenes."
    )
    description = Description(
        network=network, pose=imitation.pose, motion=imitation.motion, styles=SCALES, provenance=story
    )
    if course.guide and network.design.every_image and not course.blind:
        views, metres_per_unit = views_of(trained, description, lessons), SCALES["fpv"].metres_per_unit
        trained.set_guide(train_guide(views, course.guide, metres_per_unit, course, track), course.guide)
        description = description.model_copy(update={"network": trained.config})
    with written_whole(out) as scratch:
        export_bundle(trained, description, scratch, "int8")
        save_checkpoint(trained, description, scratch / "checkpoint")
