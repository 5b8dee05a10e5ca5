"""What a policy is, apart from its weights. Checkpoints and bundles both carry it."""

import math
from typing import Annotated, Any, Literal, NamedTuple, get_args

import numpy as np
from pydantic import Field, PositiveFloat, PositiveInt, model_validator

from dvg_geometry.arrays import Array
from dvg_geometry.errors import DvgError
from dvg_geometry.strict import Strict

Style = Literal["steady", "fpv"]
STYLES: tuple[Style, ...] = get_args(Style)  # in the order of the style table's rows
MOTIONS_PER_IMAGE = 5
MOTION_RATE_HZ = 15
UNGUIDED = "this policy was trained without keyframes; leave them out, or fly the starter policy"

CameraForm = Literal["plucker", "extrinsics"]
ImageSide = Annotated[int, Field(gt=0, le=1036, multiple_of=14)]


class Design(NamedTuple):
    every_image: bool = True  # or only the first
    pose_token: bool = False
    motion_tokens: bool = False
    predicts_pose: bool = False  # that of the next image, in place of five motions


Variant = Literal["A", "B", "C", "V1", "V2", "V3", "V4", "V5", "V6"]
# The models of the paper's Table 2. V5 and V6 are B, with these defaults.
DESIGNS: dict[Variant, Design] = {
    "A": Design(every_image=False, pose_token=True, predicts_pose=True),
    "B": Design(),
    "C": Design(pose_token=True, motion_tokens=True),
    "V1": Design(predicts_pose=True),
    "V2": Design(pose_token=True, predicts_pose=True),
    "V3": Design(motion_tokens=True),
    "V4": Design(pose_token=True),
    "V5": Design(),
    "V6": Design(),
}
_DEFAULTS: dict[str, dict[str, object]] = {"V5": {"context_images": 6}, "V6": {"depth": "strided"}}


class Network(Strict):
    variant: Variant
    # The depth branch reads disparity at the grid's size, as in the authors' first release, or at four times that.
    depth: Literal["none", "pooled", "strided"] = "none"
    width: Annotated[int, Field(gt=0, le=2048, multiple_of=2)] = 384
    layers: Annotated[int, Field(gt=0, le=48)] = 12
    heads: PositiveInt = 6
    context_images: Annotated[int, Field(ge=2, le=120)] = 30
    image_size: tuple[ImageSide, ImageSide] = (168, 294)
    grid: tuple[PositiveInt, PositiveInt] = (5, 9)
    guide: CameraForm | None = None  # how it is given keyframes, if it has learned to steer for them

    @model_validator(mode="before")
    @classmethod
    def _variants_defaults(cls, given: Any) -> Any:
        return {**_DEFAULTS.get(str(given.get("variant")), {}), **given} if isinstance(given, dict) else given

    @model_validator(mode="after")
    def _heads_divide_width(self) -> "Network":
        if self.width % self.heads:
            raise ValueError(f"{self.heads} heads do not divide a width of {self.width}")
        return self

    @property
    def design(self) -> Design:
        return DESIGNS[self.variant]

    @property
    def tracks_pose(self) -> bool:
        return self.design.pose_token or self.design.predicts_pose

    @property
    def motion_tokens(self) -> int:
        return MOTIONS_PER_IMAGE * self.design.motion_tokens

    @property
    def prefix_tokens(self) -> int:
        return 2 + math.prod(self.grid) * (not self.design.every_image)

    @property
    def tokens_per_image(self) -> int:
        return self.design.pose_token + math.prod(self.grid) * self.design.every_image + 1 + self.motion_tokens

    @property
    def prediction_shape(self) -> tuple[int, int]:
        """Of what one token predicts."""
        return (1, 7) if self.design.predicts_pose else (1 if self.motion_tokens else MOTIONS_PER_IMAGE, 6)

    @property
    def depth_grid(self) -> tuple[int, int]:
        scale = 4 if self.depth == "strided" else 1
        return scale * self.grid[0], scale * self.grid[1]

    @property
    def cache_shape(self) -> tuple[int, int, int, int]:
        """Of one layer's keys or values. The fused attention needs heads padded to a multiple of eight."""
        tokens = self.prefix_tokens + self.context_images * self.tokens_per_image
        return 1, self.heads, tokens, -(-self.width // self.heads // 8) * 8


class Normalisation(Strict):
    mean: tuple[float, ...]
    std: tuple[PositiveFloat, ...]

    def apply(self, values: Array) -> Array:
        return ((values - self.mean) / self.std).astype(np.float32)

    def undo(self, values: Array) -> Array:
        return (values * self.std + self.mean).astype(np.float32)


class StyleScale(Strict):
    metres_per_unit: PositiveFloat
    units_per_step: PositiveFloat  # the usual speed

    @property
    def speed_mps(self) -> float:
        return self.metres_per_unit * self.units_per_step * MOTION_RATE_HZ

    def in_metres(self, motions: Array) -> Array:
        return motions * np.repeat([self.metres_per_unit, 1], 3)

    def in_units(self, motions: Array) -> Array:
        return motions / np.repeat([self.metres_per_unit, 1], 3)


class Description(Strict):
    network: Network
    pose: Normalisation
    motion: Normalisation
    styles: dict[Style, StyleScale]
    provenance: str

    def scale(self, style: Style) -> StyleScale:
        if style not in self.styles:
            raise DvgError(f"this policy has no style {style!r}; choose one of: {', '.join(self.styles)}")
        return self.styles[style]

    @model_validator(mode="after")
    def _sizes(self) -> "Description":
        if [len(values) for part in (self.pose, self.motion) for values in (part.mean, part.std)] != [7, 7, 6, 6]:
            raise ValueError("a pose has 7 means and deviations, and a motion 6")
        return self
