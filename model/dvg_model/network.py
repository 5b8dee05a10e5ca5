"""DVGFormer, from pooled backbone features to normalised motions. Training and export both run this code."""

from collections.abc import Callable

import torch
from torch import Tensor, nn
from torch.nn import functional

from dvg_model.runtime.backbone import FEATURE_WIDTH
from dvg_model.runtime.description import MOTIONS_PER_IMAGE, STYLES, Network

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

    def forward(self, tokens: Tensor, attend: Attend, layer: int, kept: Tensor | slice) -> Tensor:
        attended = attend(layer, self.attention_in(self.attention_norm(tokens)))
        tokens = tokens[:, kept] + self.attention_out(attended[:, kept])
        return tokens + self.mlp_out(functional.gelu(self.mlp_in(self.mlp_norm(tokens)), approximate="tanh"))


class DVGFormer(nn.Module):
    """The sequence is style and noise, then for each image: [pose], its cells, begin-of-action, [five motions]."""

    def __init__(self, config: Network) -> None:
        super().__init__()
        self.config, width = config, config.width
        self.style_tokens = nn.Parameter(torch.randn(len(STYLES), width))
        self.begin_action = nn.Parameter(torch.randn(width))
        self.prefix_positions = nn.Parameter(0.5 * torch.randn(2, width))
        self.frame_positions = nn.Parameter(0.5 * torch.randn(config.context_images, width // 2))
        self.slot_positions = nn.Parameter(0.5 * torch.randn(config.tokens_per_image, width // 2))
        self.embed_image = stack(FEATURE_WIDTH, width, width)
        if config.variant == "C":
            self.embed_pose, self.embed_motion = stack(7, width, width, width), stack(6, width, width, width)
        self.embed_norm, self.final_norm = nn.LayerNorm(width), nn.LayerNorm(width)
        self.blocks = nn.ModuleList(Block(width) for _ in range(config.layers))
        self.predict = nn.Linear(width, 6 if config.variant == "C" else 6 * MOTIONS_PER_IMAGE)
        self.first_motion_slot = config.tokens_per_image - config.motion_tokens

    def forward(
        self, style: Tensor, noise: Tensor, features: Tensor, poses: Tensor | None = None, motions: Tensor | None = None
    ) -> Tensor:
        """Teacher-forced motions, (batch, images, 5, 6), for whole clips. B needs no poses or motions."""
        batch, images = features.shape[:2]
        frames = torch.arange(images, device=features.device)
        tokens = self.image_tokens(features, poses, frames)
        slots = torch.arange(max(self.config.motion_tokens, 1), device=features.device)
        if self.config.variant == "C":
            assert motions is not None
            tokens = torch.cat([tokens, self.motion_tokens(motions, frames, slots)], dim=2)
        predicting = 2 + frames[:, None] * self.config.tokens_per_image + self.first_motion_slot - 1 + slots
        sequence = torch.cat([self.prefix_tokens(style, noise), tokens.flatten(1, 2)], dim=1)
        return self.read(sequence, self._attend_causally, predicting.flatten()).reshape(batch, images, -1, 6)

    def prefix_tokens(self, style: Tensor, noise: Tensor) -> Tensor:
        return self.embed_norm(torch.stack([self.style_tokens[style], noise], dim=1)) + self.prefix_positions

    def image_tokens(self, features: Tensor, poses: Tensor | None, frames: Tensor) -> Tensor:
        """(batch, images, slots, width), up to and including begin-of-action."""
        parts = [self.embed_image(features), self.begin_action.expand(*features.shape[:2], 1, -1)]
        if self.config.variant == "C":
            parts.insert(0, self.embed_pose(poses)[:, :, None])
        return self._placed(torch.cat(parts, dim=2), frames, self.slot_positions[: self.first_motion_slot])

    def motion_tokens(self, motions: Tensor, frames: Tensor, steps: Tensor) -> Tensor:
        return self._placed(self.embed_motion(motions), frames, self.slot_positions[self.first_motion_slot + steps])

    def read(self, tokens: Tensor, attend: Attend, predicting: Tensor | slice) -> Tensor:
        """The predictions made at the chosen tokens. The last layer's MLP skips the others."""
        for layer, block in enumerate(self.blocks):
            tokens = block(tokens, attend, layer, predicting if layer == self.config.layers - 1 else slice(None))
        return self.predict(self.final_norm(tokens))

    def _placed(self, tokens: Tensor, frames: Tensor, slots: Tensor) -> Tensor:
        """Normalise, then add a position whose elements come in turn from the frame's vector and the slot's."""
        pair = torch.broadcast_tensors(self.frame_positions[frames][:, None], slots)  # type: ignore[no-untyped-call]
        return self.embed_norm(tokens) + torch.stack(pair, dim=-1).flatten(-2)

    def _attend_causally(self, _layer: int, packed: Tensor) -> Tensor:
        query, key, value = packed.reshape(*packed.shape[:2], 3, self.config.heads, -1).permute(2, 0, 3, 1, 4)
        return functional.scaled_dot_product_attention(query, key, value, is_causal=True).transpose(1, 2).flatten(2)
