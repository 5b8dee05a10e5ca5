"""Teaches a trained policy to steer for keyframes. Its own layers stay as they are, and so does how it improvises."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from dvg.evaluation.imitation import Batch, as_tensors, batches_on, best_device, risk_at
from dvg.evaluation.keyframe_lessons import lesson, random_keyframes
from dvg.evaluation.lessons import Course, Lessons
from dvg_geometry.arrays import Array
from dvg_geometry.progress import Track
from dvg_model.guide import MOTION_UNIT, GuideLayers
from dvg_model.network import DVGFormer
from dvg_model.optimiser import optimiser
from dvg_model.runtime.description import CameraForm, Description
from dvg_model.runtime.guidance import condition
from dvg_sim.outlook import SIDESTEP_M

LEARNING_RATE = 2e-3
BATCHES = 4  # of the policy's, in one of the guide's


@dataclass(frozen=True)
class Views:
    """What the policy thought of each image, and what the expert knew there."""

    thoughts: Array
    risk: Array
    tilt_rad: Array


@torch.no_grad()
def views_of(network: DVGFormer, description: Description, lessons: Lessons) -> Views:
    device, rng, rows, thoughts = best_device(), np.random.default_rng(2), [], []
    network.to(device)
    for _ in range(0, len(lessons), 256):
        arrays = lessons.batch(rng, 256)
        arrays |= {"motions": description.motion.apply(arrays["motions"]), "seen": lessons.features[arrays["images"]]}
        arrays |= {"poses": description.pose.apply(arrays["poses"])} if "poses" in arrays else {}
        batch = {name: each.to(device) for name, each in as_tensors(arrays).items()}
        found = network.thoughts(batch["style"], batch["noise"], batch["seen"], batch.get("poses"), batch["motions"])
        thoughts.append(found[:, :, 0][batch["present"]].cpu().numpy())
        rows.append(arrays["images"][arrays["present"]])
    network.cpu()
    outlooks = lessons.outlooks[np.concatenate(rows)]
    return Views(np.concatenate(thoughts), outlooks["risk"], outlooks["tilt_rad"])


def train_guide(views: Views, form: CameraForm, metres_per_unit: float, course: Course, track: Track) -> GuideLayers:
    torch.manual_seed(0)
    guide = GuideLayers(views.thoughts.shape[1], form).to(device := best_device())
    hidden = {p for part in (guide.gates, guide.outs) for p in part.parameters() if p.ndim == 2}
    update = optimiser(guide, hidden, course.steps, LEARNING_RATE)

    def batch_of(step: int) -> Batch:
        rng = np.random.default_rng([3, step])
        rows = rng.integers(len(views.thoughts), size=BATCHES * course.batch)
        keyframes = random_keyframes(views.tilt_rad[rows], rng)
        given = {"thoughts": views.thoughts[rows], "condition": condition(form, keyframes)}
        return as_tensors(given | lesson(keyframes, views.tilt_rad[rows], views.risk[rows], metres_per_unit))

    for step, batch in enumerate(track(batches_on(device, batch_of, course.steps), "Training the guide", course.steps)):
        update(_loss(guide(batch["thoughts"], batch["condition"]), batch, course.caution), step)
    return guide.cpu().eval()


def _loss(motions: Tensor, batch: Batch, caution: float) -> Tensor:
    """Errors count against the size of the motion asked for, so that a slow approach is exact too."""
    unit = motions.new_tensor(MOTION_UNIT)
    found, wanted = (torch.unflatten(each / unit, -1, (2, 3)) for each in (motions, batch["targets"]))
    error = ((found - wanted).abs().sum(-1) / (wanted.norm(dim=-1) + 0.3)).sum(-1).mean(-1)
    way = batch["level_from_camera"] @ motions[:, 0, :3, None]
    ahead, left, up = (way[..., 0] / (batch["targets"][:, 0, :3].norm(dim=-1, keepdim=True) + 1e-3)).unbind(-1)
    ahead = ahead.detach().clamp(min=0.3)
    risk = risk_at(
        torch.atan2(left, ahead) / SIDESTEP_M, torch.atan2(up, torch.hypot(ahead, left.detach())), batch["risk"]
    )
    return (error + caution * risk).mean()
