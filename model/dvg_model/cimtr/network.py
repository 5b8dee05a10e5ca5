"""CImTr: an encoder of first frames, an encoder of camera paths, and a decoder that rebuilds the path."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from dvg_model.cimtr.reference import MAX_TOKENS, STEPS_PER_TOKEN
from dvg_model.network import stack
from dvg_model.runtime.backbone import FEATURE_WIDTH

WIDTH, LAYERS, HEADS, HIDDEN, DROPOUT = 256, 4, 4, 1024, 0.1
CONTRAST_WEIGHT, TEMPERATURE, LOOK_ALIKE_COSINE = 0.1, 0.1, 0.6


class _Layer(nn.Module):
    """Post-norm. A decoder's memory is one token, so its cross-attention comes down to a linear map of that."""

    def __init__(self, decodes: bool) -> None:
        super().__init__()
        self.attention_in, self.attention_out = nn.Linear(WIDTH, 3 * WIDTH), nn.Linear(WIDTH, WIDTH)
        self.recall = nn.Linear(WIDTH, WIDTH) if decodes else None
        self.mlp, self.dropout = stack(WIDTH, HIDDEN, WIDTH), nn.Dropout(DROPOUT)
        self.norms = nn.ModuleList(nn.LayerNorm(WIDTH) for _ in range(2 + decodes))

    def forward(self, tokens: Tensor, present: Tensor | None, memory: Tensor | None, kept: slice) -> Tensor:
        query, key, value = self.attention_in(tokens).unflatten(2, (3, HEADS, -1)).permute(2, 0, 3, 1, 4)
        mask = None if present is None else present[:, None, None]
        attended = functional.scaled_dot_product_attention(query[:, :, kept], key, value, mask)
        tokens = self.norms[0](tokens[:, kept] + self.dropout(self.attention_out(attended.transpose(1, 2).flatten(2))))
        if self.recall is not None:
            tokens = self.norms[2](tokens + self.dropout(self.recall(memory)[:, None]))
        return self.norms[1](tokens + self.dropout(self.mlp(tokens)))


def _positions(count: int) -> Tensor:
    angles = torch.arange(count)[:, None] * 1e4 ** (-torch.arange(0, WIDTH, 2) / WIDTH)
    return torch.stack([angles.sin(), angles.cos()], dim=-1).flatten(1)


class _Summary(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.token, self.layers = (
            nn.Parameter(torch.randn(1, 1, WIDTH)),
            nn.ModuleList(_Layer(False) for _ in range(LAYERS)),
        )

    def forward(self, tokens: Tensor, present: Tensor | None) -> Tensor:
        tokens = torch.cat([self.token.expand(len(tokens), 1, -1), tokens], dim=1) + _positions(tokens.shape[1] + 1)
        present = None if present is None else torch.cat([present[:, :1], present], dim=1)
        for index, layer in enumerate(self.layers):
            tokens = layer(tokens, present, None, slice(1 if index == LAYERS - 1 else None))
        return functional.normalize(tokens[:, 0], dim=-1)


class _Temporal(nn.Module):
    """Two convolutions of kernel 3 along the tokens, as matrix products, each after a GELU."""

    def __init__(self) -> None:
        super().__init__()
        self.kernels = nn.ModuleList(nn.Linear(3 * WIDTH, WIDTH) for _ in range(2))

    def forward(self, tokens: Tensor, present: Tensor) -> Tensor:
        for kernel in self.kernels:
            spread = functional.pad(functional.gelu(tokens) * present[..., None], (0, 0, 1, 1))
            tokens = kernel(torch.cat([spread[:, :-2], spread[:, 1:-1], spread[:, 2:]], dim=-1))
        return tokens


class ImageEncoder(nn.Module):
    """From the backbone's class token and pooled cells."""

    def __init__(self) -> None:
        super().__init__()
        self.project, self.summary = stack(FEATURE_WIDTH, WIDTH, WIDTH), _Summary()

    def forward(self, tokens: Tensor) -> Tensor:
        return self.summary(self.project(tokens), None)


class PathEncoder(nn.Module):
    """From normalised motions."""

    def __init__(self) -> None:
        super().__init__()
        self.group, self.temporal, self.summary = nn.Linear(6 * STEPS_PER_TOKEN, WIDTH), _Temporal(), _Summary()

    def forward(self, motions: Tensor, present: Tensor) -> Tensor:
        return self.summary(self.temporal(self.group(motions.reshape(len(motions), MAX_TOKENS, -1)), present), present)


class CImTr(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.image, self.path = ImageEncoder(), PathEncoder()
        self.decoder = nn.ModuleList(_Layer(True) for _ in range(LAYERS))
        self.temporal, self.ungroup = _Temporal(), nn.Linear(WIDTH, 6 * STEPS_PER_TOKEN)

    def forward(self, tokens: Tensor, motions: Tensor, present: Tensor, clips: Tensor) -> Tensor:
        """The loss. Views of one clip, and first frames that look alike, are no negatives for each other."""
        images, paths = self.image(tokens), self.path(motions, present)
        rebuilt = _positions(MAX_TOKENS).expand(len(paths), -1, -1)
        for layer in self.decoder:
            rebuilt = layer(rebuilt, present, paths * WIDTH**0.5, slice(None))
        rebuilt = self.ungroup(functional.gelu(self.temporal(rebuilt, present)))
        reconstruction = functional.smooth_l1_loss(rebuilt[present], motions.reshape(rebuilt.shape)[present])

        looks, pairs = functional.normalize(tokens[:, 0], dim=-1), torch.arange(len(paths))
        alike = ((looks @ looks.T > LOOK_ALIKE_COSINE) | (clips == clips[:, None])) & (pairs != pairs[:, None])
        logits = (images @ paths.T / TEMPERATURE).masked_fill(alike, -torch.inf)
        contrast = (functional.cross_entropy(logits, pairs) + functional.cross_entropy(logits.T, pairs)) / 2
        return reconstruction + CONTRAST_WEIGHT * contrast
