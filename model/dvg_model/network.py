"""DVGFormer, from pooled backbone features to normalised motions. Training and export both run this code."""

import math
from collections.abc import Callable

import torch
from torch import Tensor, nn
from torch.nn import functional

from dvg_model.attention import attend_causally
from dvg_model.guide import GuideLayers
from dvg_model.runtime.backbone import FEATURE_WIDTH
from dvg_model.runtime.description import STYLES, CameraForm, Network

# Takes a layer's number and its queries, keys and values, packed as (batch, tokens, 3 x width).
Attend = Callable[[int, Tensor], Tensor]


def stack(*widths: int) -> nn.Sequential:
    layers: list[nn.Module] = []
    for index in range(len(widths) - 1):
        layers += [nn.Linear(widths[index], widths[index + 1]), nn.GELU()]
    return nn.Sequential(*layers[:-1])


class Block(nn.Module):
    """A pre-norm GPT-2 block."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.attention_norm, self.mlp_norm = nn.LayerNorm(width), nn.LayerNorm(width)
        self.attention_in, self.attention_out = nn.Linear(width, 3 * width), nn.Linear(width, width)
        self.mlp_in, self.mlp_out = nn.Linear(width, 4 * width), nn.Linear(4 * width, width)
        self.dropout = nn.Dropout(0)

    def forward(self, tokens: Tensor, attend: Attend, layer: int, kept: Tensor | slice) -> Tensor:
        attended = attend(layer, self.attention_in(self.attention_norm(tokens)))
        tokens = tokens[:, kept] + self.dropout(self.attention_out(attended[:, kept]))
        return tokens + self.dropout(
            self.mlp_out(functional.gelu(self.mlp_in(self.mlp_norm(tokens)), approximate="tanh"))
        )


class DVGFormer(nn.Module):
    """The sequence is style and noise, then for each image: [pose], its cells, begin-of-action, [five motions].

    Where only the first image is seen, its cells come before style instead.
    """

    def __init__(self, config: Network) -> None:
        super().__init__()
        self.config, width = config, config.width
        self.style_tokens = nn.Parameter(torch.randn(len(STYLES), width))
        self.begin_action = nn.Parameter(torch.randn(width))
        self.prefix_positions = nn.Parameter(0.5 * torch.randn(config.prefix_tokens, width))
        self.frame_positions = nn.Parameter(0.5 * torch.randn(config.context_images, width // 2))
        self.slot_positions = nn.Parameter(0.5 * torch.randn(config.tokens_per_image, width // 2))
        self.embed_image = stack(FEATURE_WIDTH, width, width)
        if config.depth != "none":
            stride = 2 if config.depth == "strided" else 1
            self.embed_depth = nn.Sequential(
                *(nn.Conv2d(1, width, 3, stride, 1), nn.GELU()),
                *(nn.Conv2d(width, width, 3, stride, 1), nn.GELU()),
                nn.Conv2d(width, width, 3, 1, 1),
            )
        if config.design.pose_token:
            self.embed_pose = stack(7, width, width, width)
        if config.motion_tokens:
            self.embed_motion = stack(6, width, width, width)
        self.embed_norm, self.final_norm, self.dropout = nn.LayerNorm(width), nn.LayerNorm(width), nn.Dropout(0)
        self.blocks = nn.ModuleList(Block(width) for _ in range(config.layers))
        self.predict = nn.Linear(width, math.prod(config.prediction_shape))
        self.first_motion_slot = config.tokens_per_image - config.motion_tokens
        self.guide = GuideLayers(width, config.guide) if config.guide else None

    def set_guide(self, guide: GuideLayers | None, form: CameraForm | None) -> None:
        self.guide, self.config = guide, self.config.model_copy(update={"guide": form})

    def set_dropout(self, share: float) -> None:
        """As GPT-2 has it: on the tokens, on attention, and on what each block adds."""
        for module in self.modules():
            if isinstance(module, nn.Dropout):
                module.p = share

    def forward(self, *inputs: Tensor | None, **named: Tensor | None) -> Tensor:
        """From the inputs of `thoughts`: (batch, images, 5, 6) motions, or (batch, images, 1, 7) next poses."""
        return self.motions(self.thoughts(*inputs, **named))  # type: ignore[arg-type]

    def motions(self, thoughts: Tensor) -> Tensor:
        return self.predict(thoughts).reshape(*thoughts.shape[:2], -1, self.config.prediction_shape[1])

    def thoughts(
        self,
        style: Tensor,
        noise: Tensor,
        features: Tensor,
        poses: Tensor | None = None,
        motions: Tensor | None = None,
        disparity: Tensor | None = None,
    ) -> Tensor:
        """Teacher-forced, for whole clips: the tokens that predict, as (batch, images, 5 or 1, width).

        A variant ignores the inputs that it has no tokens for.
        """
        config, (batch, images) = self.config, features.shape[:2]
        seen = slice(None if config.design.every_image else 1)
        cells = self.cells(features[:, seen], None if disparity is None else disparity[:, seen])
        frames, slots = (
            torch.arange(count, device=features.device) for count in (images, max(config.motion_tokens, 1))
        )
        tokens = self.image_tokens(cells, poses, frames)
        if config.motion_tokens:
            assert motions is not None
            tokens = torch.cat([tokens, self.motion_tokens(motions, frames, slots)], dim=2)
        predicting = (
            config.prefix_tokens + frames[:, None] * config.tokens_per_image + self.first_motion_slot - 1 + slots
        )
        sequence = self.dropout(torch.cat([self.prefix_tokens(style, noise, cells), tokens.flatten(1, 2)], dim=1))
        return self.read(sequence, self._attend_causally, predicting.flatten()).reshape(batch, images, -1, config.width)

    def cells(self, features: Tensor, disparity: Tensor | None) -> Tensor:
        """(batch, images, cells, width)."""
        cells = self.embed_image(features)
        if self.config.depth != "none":
            assert disparity is not None
            cells = cells + self.embed_depth(disparity.flatten(0, 1)[:, None]).flatten(2).transpose(1, 2).reshape(
                cells.shape
            )
        return cells

    def prefix_tokens(self, style: Tensor, noise: Tensor, cells: Tensor | None = None) -> Tensor:
        tokens = torch.stack([self.style_tokens[style], noise], dim=1)
        if not self.config.design.every_image:
            assert cells is not None
            tokens = torch.cat([cells[:, 0], tokens], dim=1)
        return self.embed_norm(tokens) + self.prefix_positions

    def image_tokens(self, cells: Tensor | None, poses: Tensor | None, frames: Tensor) -> Tensor:
        """(batch, images, slots, width), up to and including begin-of-action."""
        parts = [self.embed_pose(poses)[:, :, None]] if self.config.design.pose_token else []
        parts += [cells] if self.config.design.every_image else []
        parts.append(self.begin_action.expand(*parts[0].shape[:2], 1, -1))
        return self._placed(torch.cat(parts, dim=2), frames, self.slot_positions[: self.first_motion_slot])

    def motion_tokens(self, motions: Tensor, frames: Tensor, steps: Tensor) -> Tensor:
        return self._placed(self.embed_motion(motions), frames, self.slot_positions[self.first_motion_slot + steps])

    def read(self, tokens: Tensor, attend: Attend, predicting: Tensor | slice) -> Tensor:
        """The chosen tokens, after the last layer. That layer's MLP skips the others."""
        for layer, block in enumerate(self.blocks):
            tokens = block(tokens, attend, layer, predicting if layer == self.config.layers - 1 else slice(None))
        return self.final_norm(tokens)

    def _placed(self, tokens: Tensor, frames: Tensor, slots: Tensor) -> Tensor:
        """Normalise, then add a position whose elements come in turn from the frame's vector and the slot's."""
        pair = torch.broadcast_tensors(self.frame_positions[frames][:, None], slots)  # type: ignore[no-untyped-call]
        return self.embed_norm(tokens) + torch.stack(pair, dim=-1).flatten(-2)

    def _attend_causally(self, _layer: int, packed: Tensor) -> Tensor:
        query, key, value = packed.reshape(*packed.shape[:2], 3, self.config.heads, -1).permute(2, 0, 3, 1, 4)
        return attend_causally(query, key, value, self.dropout.p * self.training).transpose(1, 2).flatten(2)
