"""How DVGFormer's authors store a checkpoint, in their first release and in the one that matches their paper."""

import json
import re
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from dvg_geometry.errors import DvgError
from dvg_geometry.strict import describe_invalid
from dvg_model.runtime.description import (
    MOTIONS_PER_IMAGE,
    Description,
    Network,
    Normalisation,
    Style,
    StyleScale,
    Variant,
)

CONFIG = "config.json"

# Their checkpoints do not hold these constants.
POSE = Normalisation(mean=(0.30, -3.6, 25, 0.91, 0.033, -0.023, -0.0058), std=(24, 19, 33, 0.22, 0.11, 0.27, 0.11))
MOTION = Normalisation(
    mean=(0.034, -0.024, 0.43, 0.0020, -0.0013, -0.00039), std=(0.40, 0.31, 0.48, 0.0062, 0.014, 0.0079)
)

STYLES: dict[Style, StyleScale] = {
    "fpv": StyleScale(metres_per_unit=1, units_per_step=1),
    "steady": StyleScale(metres_per_unit=1, units_per_step=0.5),
}
_FIRST_RELEASE = {
    "pose": Normalisation(mean=(0, 0, 0, 0.8, 0, 0, 0), std=(30, 30, 30, 0.3, 0.3, 0.3, 0.3)),
    "motion": Normalisation(mean=(0,) * 6, std=(0.5, 0.5, 0.5, 0.01, 0.02, 0.01)),
    "styles": STYLES | {"steady": StyleScale(metres_per_unit=0.5, units_per_step=1)},
}
_UNUSED = (
    *("transformer.wte.", "transformer.wpe.", "pad_token_embed", "embed_quality.", "embed_state.", "embed_action."),
    *("predict_stop.", "predict_next_state.", "predict_future_action.", "predict_drone_type."),
)

# Each is also the default when its key is absent.
_SUPPORTED = {
    "vision_backbone": "dinov2_vits14_reg",
    "fps": 3,
    "action_fps": 15,
    "action_option": "dense",
    "motion_option": "local",
    "execute_option": "action",
    "image_option": "all",
    "n_token_boa": 1,
    "n_token_noise": 1,
    "n_token_drone_type": 1,
    "n_token_quality": 0,
}
_VARIANTS: dict[tuple[int, int], Variant] = {
    (0, 0): "B",
    (1, 1): "C",
    (0, 1): "V3",
    (1, 0): "V4",
}  # by pose and motion tokens
_THEIR_NAMES = {
    "style_tokens": "embed_drone_type.weight",
    "begin_action": "boa_token_embed",
    "prefix_positions": "prepend_pe",
    "frame_positions": "cross_frame_pe.weight",
    "slot_positions": "in_frame_pe.weight",
    "embed_image.0": "embed_img.bottleneck.1",
    "embed_image.2": "embed_img.bottleneck.3",
    "embed_depth.0": "embed_img.depth_feat.1",
    "embed_depth.2": "embed_img.depth_feat.3",
    "embed_depth.4": "embed_img.depth_feat.5",
    "embed_pose": "embed_state",
    "embed_motion": "embed_action",
    "embed_norm": "embed_ln",
    "final_norm": "transformer.ln_f",
    "predict": "predict_action",
    "blocks": "transformer.h",
    "attention_norm": "ln_1",
    "attention_in": "attn.c_attn",
    "attention_out": "attn.c_proj",
    "mlp_norm": "ln_2",
    "mlp_in": "mlp.c_fc",
    "mlp_out": "mlp.c_proj",
}


def source_of(name: str) -> str:
    """Their name for one of our tensors."""
    return re.sub("|".join(map(re.escape, _THEIR_NAMES)), lambda found: _THEIR_NAMES[found[0]], name)


def as_ours(name: str, tensor: Any) -> Any:
    """Their blocks' matrices are transposed, their image layers are 1x1 convolutions, and a prefix row may be spare."""
    if name == "prefix_positions" and tensor.ndim == 2 and len(tensor) == 3:
        return tensor[:2]
    if name.startswith("embed_image.") and tensor.ndim == 4:
        return tensor.flatten(1)
    return tensor.t() if name.startswith("blocks.") and tensor.ndim == 2 else tensor


def is_unused(name: str) -> bool:
    """Whether they store a tensor that a model may never read."""
    return name.startswith(_UNUSED)


def read_description(folder: Path) -> Description:
    path = folder / CONFIG
    try:
        network = _network(config := json.loads(path.read_bytes()))
    except ValidationError as error:
        raise DvgError(f"{path}: {describe_invalid(error)}; use the file that training wrote") from error
    except NotImplementedError as error:
        raise DvgError(f"{path}: dvg cannot run {error}; use one that predicts motions from every image") from error
    except (OSError, ValueError, TypeError, AttributeError) as error:
        raise DvgError(f"{path} cannot be read ({error}); use the file that training wrote") from error
    constants = _FIRST_RELEASE if "n_token_frame" in config else {"pose": POSE, "motion": MOTION, "styles": STYLES}
    provenance = "Imported from a checkpoint in the layout of DVGFormer's authors."
    return Description.model_validate({"network": network, "provenance": provenance, **constants})


def _network(config: dict[str, Any]) -> Network:
    if config.get("model_type") != "dvgformer":
        raise NotImplementedError(f"model_type {config.get('model_type')!r}")
    first_release = "n_token_frame" in config
    for key, value in _SUPPORTED.items():
        if config.get(key, value) != value:
            raise NotImplementedError(f"{key} {config[key]!r}")
    feedback = config.get("n_token_state", int(first_release)), config.get("n_token_action", 1)
    one_shot = config.get("prediction_option", "iterative") != "iterative"
    if feedback not in _VARIANTS or (feedback[1] and one_shot):
        raise NotImplementedError("this mix of n_token_state, n_token_action and prediction_option")
    transformer = config.get("gpt2_config", {})
    return Network(
        variant=_VARIANTS[feedback],
        depth=("pooled" if first_release else "strided") if config.get("use_depth", True) else "none",
        width=config.get("hidden_size", 384),
        layers=transformer.get("n_layer", 12),
        heads=transformer.get("n_head", 6),
        context_images=config.get("max_model_frames", 150) // MOTIONS_PER_IMAGE,
        image_size=config.get("image_resolution", (168, 294)),
        grid=config.get("image_featmap_shape", (5, 9)),
    )
