"""Causal attention over whole clips, for training."""

import torch
from torch import Tensor
from torch.nn import functional

BLOCK = 192  # queries at a time


def attend_causally(query: Tensor, key: Tensor, value: Tensor, dropout: float) -> Tensor:
    """Each is (batch, heads, tokens, size).

    On a CPU, torch has no fused kernel with dropout: it scores the future too, and draws a number for each score. This
    skips the future, and makes four draws of each number, which is four times as fast. It also beats the fused
    kernel in bf16.
    """
    if query.device.type != "cpu" or not (dropout or query.dtype == torch.bfloat16):
        return functional.scaled_dot_product_attention(query, key, value, None, dropout, True)
    query, future, attended = query * query.shape[-1] ** -0.5, torch.full((BLOCK, BLOCK), -torch.inf).triu(1), []
    for first in range(0, query.shape[2], BLOCK):
        scores = query[:, :, first : first + BLOCK] @ key[:, :, : first + BLOCK].mT
        scores[..., first:] += future[: scores.shape[2], : scores.shape[2]]
        weights = scores.softmax(-1)
        if dropout:
            draws = torch.empty(scores.numel() // 4 + 1, dtype=torch.int64).random_(-(2**63), None).view(torch.int16)
            weights = weights * (draws[: scores.numel()].view(scores.shape) >= int((dropout - 0.5) * 2**16))
        attended.append(weights @ value[:, :, : first + BLOCK])
    return torch.cat(attended, dim=2) / (1 - dropout)
