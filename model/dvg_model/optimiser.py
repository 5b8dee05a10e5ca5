"""The optimiser of the small networks that dvg ships."""

from collections.abc import Callable

import torch
from torch import Tensor, nn


def has_bf16(device: torch.device) -> bool:
    """With it, products of matrices are about three times as fast as in fp32. Without, they are far slower."""
    return torch.cuda.is_bf16_supported(False) if device.type == "cuda" else torch.cpu._is_avx512_bf16_supported()


def optimiser(
    network: nn.Module, hidden: set[nn.Parameter], step_count: int, peak_rate: float = 1e-3
) -> Callable[[Tensor, int], None]:
    """Muon on the hidden matrices and Adam on the rest, with a short warm-up and linear decay."""
    shapes = {p.shape for p in hidden}
    groups = [[p for p in network.parameters() if p in hidden and p.shape == shape] for shape in shapes]
    momenta = [torch.zeros_like(torch.stack([p.data for p in group])) for group in groups]
    adam = torch.optim.Adam([p for p in network.parameters() if p not in hidden])

    def update(loss: Tensor, step: int) -> None:
        network.zero_grad()
        loss.backward()  # type: ignore[no-untyped-call]
        nn.utils.clip_grad_norm_(network.parameters(), 1.0)
        rate = adam.param_groups[0]["lr"] = peak_rate * min((step + 1) / 50, 1 - step / step_count)
        adam.step()
        for group, momentum in zip(groups, momenta, strict=True):
            slopes = torch.stack([matrix.grad for matrix in group if matrix.grad is not None])
            directions = _orthogonal(slopes.lerp(momentum.lerp_(slopes, 0.05), 0.95))
            for matrix, direction in zip(group, directions, strict=True):
                matrix.data.mul_(1 - 0.05 * rate).sub_(direction, alpha=0.2 * rate * max(matrix.shape) ** 0.5)

    return update


def _orthogonal(matrices: Tensor) -> Tensor:
    """Singular values pushed towards 1 by Newton-Schulz steps.

    torch.optim.Muon does this in bfloat16 even on a CPU that has none, which is twenty times slower.
    """
    if matrices.shape[1] > matrices.shape[2]:
        return _orthogonal(matrices.mT).mT
    matrices = matrices / matrices.square().sum((1, 2), keepdim=True).sqrt().clamp(min=1e-7)
    matrices = matrices.bfloat16() if has_bf16(matrices.device) else matrices
    for _ in range(5):
        gram = matrices @ matrices.mT
        matrices = torch.baddbmm(
            matrices, torch.baddbmm(gram, gram, gram, beta=-4.775, alpha=2.0315), matrices, beta=3.4445
        )
    return matrices.float()
