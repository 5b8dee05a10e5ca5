"""The layers that steer for keyframes. They read the transformer's last token, which they leave as it is."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from dvg_model.runtime.description import MOTIONS_PER_IMAGE, CameraForm
from dvg_model.runtime.guidance import condition_width

WIDTH, LAYERS = 160, 4
MOTION_UNIT = (0.5, 0.5, 0.5, 0.02, 0.02, 0.02)


class GuideLayers(nn.Module):
    """Gated, since a way's risk is a product of what is seen and where it leads."""

    def __init__(self, thought_width: int, form: CameraForm) -> None:
        super().__init__()
        self.embed = nn.Linear(condition_width(form), WIDTH)
        self.see = nn.Linear(thought_width, WIDTH)
        self.gates = nn.ModuleList(nn.Linear(2 * WIDTH, 2 * WIDTH) for _ in range(LAYERS))
        self.outs = nn.ModuleList(nn.Linear(WIDTH, WIDTH) for _ in range(LAYERS))
        self.predict = nn.Linear(WIDTH, 6 * MOTIONS_PER_IMAGE)

    def forward(self, thought: Tensor, condition: Tensor) -> Tensor:
        """(batch, 5, 6) in model units and radians."""
        state, seen = self.embed(condition), self.see(thought)
        for gate, out in zip(self.gates, self.outs, strict=True):
            opening, value = gate(torch.cat([state, seen], dim=1)).chunk(2, dim=1)
            state = state + out(functional.silu(opening) * value)
        return self.predict(state).reshape(len(state), -1, 6) * state.new_tensor(MOTION_UNIT)
