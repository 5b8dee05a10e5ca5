"""Trains CImTr on a dataset, and writes the reference that evaluations compare paths with."""

import tempfile
from pathlib import Path

import numpy as np
import torch

from dvg_data.dataset import Clip, Dataset
from dvg_geometry.arrays import Array
from dvg_geometry.files import cache_dir, require_unused, sha256_of, written_whole
from dvg_geometry.progress import Track
from dvg_geometry.threads import threaded
from dvg_model.cimtr import metrics, reference
from dvg_model.cimtr.network import CImTr
from dvg_model.cimtr.views import views_of
from dvg_model.export import to_onnx
from dvg_model.optimiser import optimiser
from dvg_model.runtime.backbone import FEATURE_WIDTH, Backbone
from dvg_model.runtime.quantise import quantise

HELD_OUT_SHARE = 0.15
BATCH = 48


def make_reference(dataset: Dataset, out: Path, steps: int, views: int, seed: int, track: Track) -> reference.Manifest:
    require_unused(out)
    training, held_out = dataset.split(HELD_OUT_SHARE, 2)
    torch.manual_seed(seed)
    backbone, network = Backbone(reference.IMAGE_SIZE, reference.GRID, "int8"), CImTr()
    tokens, paths = _extract(dataset, training, views, backbone, seed, track)
    motions, present = (
        torch.from_numpy(np.array(column)) for column in zip(*map(reference.padded, paths), strict=True)
    )
    hidden = {p for p in network.parameters() if p.ndim == 2 and min(p.shape) > 6 * reference.STEPS_PER_TOKEN}
    update = optimiser(network, hidden, steps)
    for step in track(range(steps), "Training", steps):
        chosen = torch.randint(len(paths), (min(BATCH, len(paths)),))
        seen = torch.from_numpy(tokens[chosen.numpy()]).float()
        update(network(seen, motions[chosen], present[chosen], chosen // views), step)

    with written_whole(out) as scratch:
        scratch.mkdir()
        examples = {"tokens": torch.from_numpy(tokens[:1]).float()}, {"motions": motions[:1], "present": present[:1]}
        graphs = reference.IMAGE_GRAPH, reference.PATH_GRAPH
        for encoder, inputs, name in zip((network.image, network.path), examples, graphs, strict=True):
            model = to_onnx(encoder, inputs, ["embedding"])
            matrices = {each.name for each in model.graph.initializer if len(each.dims) == 2 and min(each.dims) >= 256}
            quantise(model, matrices.__contains__)
            (scratch / name).write_bytes(model.SerializeToString())

        # The figures are those of the exported encoders.
        encoders, (tokens, paths) = reference.Encoders(scratch), _extract(dataset, held_out, 1, backbone, seed, track)
        images, embedded = np.array([*map(encoders.image, tokens)]), np.array([*map(encoders.path, paths)])
        np.savez(scratch / reference.FEATURES, kinetic=[*map(metrics.kinetic_feature, paths)], paths=embedded)
        manifest = reference.Manifest(
            dataset=dataset.name,
            training_clips=len(training),
            held_out_clips=len(held_out),
            steps=steps,
            score=metrics.score(images, embedded),
            shuffled_score=metrics.shuffled_score(images, embedded),
            diversity=metrics.diversity(embedded),
            image_to_path=metrics.retrieval(images, embedded),
            path_to_image=metrics.retrieval(embedded, images),
            sha256={name: sha256_of(scratch / name) for name in reference.FILES},
        )
        manifest.write(scratch / reference.MANIFEST)
    return manifest


def _extract(
    dataset: Dataset, clips: list[Clip], views: int, backbone: Backbone, seed: int, track: Track
) -> tuple[Array, list[Array]]:
    """Each view's tokens, in a file that is gone once they are, and its normalised motions."""
    cache_dir("").mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryFile(dir=cache_dir("")) as file:
        shape = len(clips) * views, 1 + reference.GRID[0] * reference.GRID[1], FEATURE_WIDTH
        tokens = np.memmap(file, np.float16, "w+", shape=shape)

    def extract(index: int) -> tuple[Array, ...]:
        seen, motions = zip(*views_of(dataset, clips[index], views, backbone, seed), strict=True)
        tokens[index * views : (index + 1) * views] = seen
        return motions

    done = track(threaded(extract, range(len(clips))), "Reading clips", len(clips))
    return tokens, [motions for of_clip in done for motions in of_clip]
