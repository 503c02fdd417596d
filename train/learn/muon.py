"""The Muon optimiser (Jordan et al. 2024): momentum whose singular values are set to about 1.

PyTorch's own works in bfloat16, which many processors emulate a hundred times slower, and takes
its rate as a number, which a recorded GPU graph cannot change.
"""

import torch
from torch import Tensor

_MOMENTUM, _DECAY = 0.95, 0.03
_QUINTIC = 3.4445, -4.7750, 2.0315


def has_bfloat16(device: str) -> bool:
    """Whether the processor itself multiplies them. Emulation is far slower than float32."""
    return device == "cuda" or torch.cpu._is_avx512_bf16_supported()


def _orthogonal(matrix: Tensor) -> Tensor:
    """Five Newton-Schulz steps."""
    if matrix.shape[0] > matrix.shape[1]:
        return _orthogonal(matrix.T).T
    x: Tensor = matrix / (torch.linalg.norm(matrix) + 1e-7)
    x = x.bfloat16() if has_bfloat16(x.device.type) else x
    a, b, c = _QUINTIC
    for _ in range(5):
        gram = x @ x.T
        x = torch.addmm(x, torch.addmm(gram, gram, gram, beta=b, alpha=c), x, beta=a)
    return x


class Muon:
    def __init__(self, matrices: list[torch.nn.Parameter], rate: Tensor) -> None:
        self.matrices, self.rate = matrices, rate
        self.momenta = [torch.zeros_like(matrix) for matrix in matrices]

    def step(self) -> None:
        for matrix, momentum in zip(self.matrices, self.momenta, strict=True):
            assert matrix.grad is not None
            momentum.lerp_(matrix.grad, 1 - _MOMENTUM)
            update = _orthogonal(matrix.grad.lerp(momentum, _MOMENTUM))
            # Scaled to the size of a typical AdamW step, so that the two share a rate.
            size = 0.2 * max(matrix.shape) ** 0.5
            matrix.data.sub_(self.rate * torch.add(_DECAY * matrix.data, update, alpha=size))
