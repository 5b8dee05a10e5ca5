"""The optimiser of the small networks that are trained on a CPU."""

from collections.abc import Callable

import torch
from torch import Tensor, nn


def cpu_has_bf16() -> bool:
    """With it, products of matrices are about three times as fast as in fp32. Without, they are far slower."""
    return torch.cpu._is_avx512_bf16_supported()


def optimiser(
    network: nn.Module, hidden: set[nn.Parameter], step_count: int, peak_rate: float = 1e-3
) -> Callable[[Tensor, int], None]:
    """Muon on the hidden matrices and Adam on the rest, with a short warm-up and linear decay."""
    momenta = {p: torch.zeros_like(p) for p in hidden}
    adam = torch.optim.Adam([p for p in network.parameters() if p not in hidden])

    def update(loss: Tensor, step: int) -> None:
        network.zero_grad()
        loss.backward()  # type: ignore[no-untyped-call]
        nn.utils.clip_grad_norm_(network.parameters(), 1.0)
        rate = adam.param_groups[0]["lr"] = peak_rate * min((step + 1) / 50, 1 - step / step_count)
        adam.step()
        for matrix, momentum in momenta.items():
            assert matrix.grad is not None
            direction = _orthogonal(matrix.grad.lerp(momentum.lerp_(matrix.grad, 0.05), 0.95))
            matrix.data.mul_(1 - 0.05 * rate).sub_(direction, alpha=0.2 * rate * max(matrix.shape) ** 0.5)

    return update


def _orthogonal(matrix: Tensor) -> Tensor:
    """Singular values pushed towards 1 by Newton-Schulz steps.

    torch.optim.Muon does this in bfloat16 even on a CPU that has none, which is twenty times slower.
    """
    if len(matrix) > matrix.shape[1]:
        return _orthogonal(matrix.T).T
    matrix = matrix / matrix.square().sum().sqrt().clamp(min=1e-7)
    matrix = matrix.bfloat16() if cpu_has_bf16() else matrix
    for _ in range(5):
        gram = matrix @ matrix.T
        matrix = 3.4445 * matrix + (2.0315 * gram @ gram - 4.775 * gram) @ matrix
    return matrix.float()
