"""How a policy is trained. The defaults are those of DVGFormer's authors, in the release that matches their paper."""

import math
from typing import Literal

from pydantic import Field

from dvg_geometry.strict import Strict

WARM_UP_SHARE = 0.03
GRADIENT_LIMIT = 0.3
VALUE_LIMIT = 5.0  # of normalised targets
HELD_OUT_SHARE = 0.1


class Recipe(Strict):
    epochs: int = Field(10, ge=1)
    batch: int = Field(256, ge=1)  # clips in a step, over all processes
    learning_rate: float = Field(5e-4, gt=0, le=1)
    dropout: float = Field(0.1, ge=0, lt=1)
    views: int | None = Field(None, ge=1, le=64)  # cached augmentations of each clip; with none, each is drawn afresh
    precision: Literal["fp32", "bf16"] = "fp32"
    seed: int = Field(0, ge=0, lt=2**31)

    def rate_at(self, step: int, steps: int) -> float:
        warm_up = math.ceil(WARM_UP_SHARE * steps)
        if step < warm_up:
            return self.learning_rate * (step + 1) / warm_up
        return self.learning_rate * (1 + math.cos(math.pi * (step - warm_up) / (steps - warm_up))) / 2
