"""Rounding weights so that each layer's output moves least (Frantar and others 2023, GPTQ).

Each weight's rounding error is made up for by the weights that are yet to be rounded.
"""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from .networks import Matrix

STEPS = 64
"""On either side of 0. Full 8-bit weights overflow on processors without VNNI."""

_ROWS = 4096  # of a layer's inputs, from which their covariance is taken
_DAMPING = 0.05  # of their mean square


def rounded(weights: Tensor, inputs: Tensor) -> Tensor:
    """(outputs, D) weights for (n, D) inputs, in steps of each output's largest over `STEPS`."""
    products = inputs.T @ inputs
    products.diagonal().add_(_DAMPING * products.diagonal().mean() + 1e-12)
    factor = torch.linalg.cholesky(products.flip(0, 1)).flip(0, 1)  # upper, times its transpose
    shares = (factor / factor.diagonal()).T.contiguous()
    steps = weights.abs().amax(dim=1).clamp(min=1e-20) / STEPS
    exact = (weights.T / steps).contiguous()
    largest, errors = exact.abs() > STEPS - 1e-3, torch.empty_like(exact)
    for i, own in enumerate(exact):
        whole = (own + shares[i, :i] @ errors[:i]).round().clamp(-STEPS, STEPS)
        errors[i] = own - torch.where(largest[i], own, whole)  # The largest sets the step.
    return ((exact - errors) * steps).T


@torch.no_grad()
def round_layers(network: nn.Module, layers: Sequence[nn.Module], inputs: Tensor) -> None:
    """Round these layers' weights in place, each for what the earlier ones make of the inputs."""

    def on_input(layer: nn.Module, given: tuple[Tensor]) -> None:
        assert isinstance(layer, Matrix | nn.Linear)
        rows = layer.patches(given[0], _ROWS) if isinstance(layer, Matrix) else given[0]
        layer.weight.copy_(rounded(layer.weight, rows))

    hooks = [layer.register_forward_pre_hook(on_input) for layer in layers]
    network(inputs)
    for hook in hooks:
        hook.remove()
