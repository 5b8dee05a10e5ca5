"""What a policy is, apart from its weights. Checkpoints and bundles both carry it."""

from typing import Annotated, Literal, get_args

import numpy as np
from pydantic import Field, PositiveFloat, PositiveInt, model_validator

from dvg_geometry.arrays import Array
from dvg_geometry.errors import DvgError
from dvg_geometry.strict import Strict

Style = Literal["steady", "fpv"]
STYLES: tuple[Style, ...] = get_args(Style)  # in the order of the style table's rows
MOTIONS_PER_IMAGE = 5
MOTION_RATE_HZ = 15

ImageSide = Annotated[int, Field(gt=0, le=1036, multiple_of=14)]


class Network(Strict):
    """Variant B sees images alone. C also has a pose token and five motion tokens for each image."""

    variant: Literal["B", "C"]
    width: Annotated[int, Field(gt=0, le=2048, multiple_of=2)] = 384
    layers: Annotated[int, Field(gt=0, le=48)] = 12
    heads: PositiveInt = 6
    context_images: Annotated[int, Field(ge=2, le=120)] = 30
    image_size: tuple[ImageSide, ImageSide] = (168, 294)
    grid: tuple[PositiveInt, PositiveInt] = (5, 9)

    @model_validator(mode="after")
    def _heads_divide_width(self) -> "Network":
        if self.width % self.heads:
            raise ValueError(f"{self.heads} heads do not divide a width of {self.width}")
        return self

    @property
    def motion_tokens(self) -> int:
        return MOTIONS_PER_IMAGE if self.variant == "C" else 0

    @property
    def tokens_per_image(self) -> int:
        return (self.variant == "C") + self.grid[0] * self.grid[1] + 1 + self.motion_tokens

    @property
    def cache_shape(self) -> tuple[int, int, int, int]:
        """Of one layer's keys or values. The fused attention needs heads padded to a multiple of eight."""
        return 1, self.heads, 2 + self.context_images * self.tokens_per_image, -(-self.width // self.heads // 8) * 8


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
