"""The two networks and what they are trained to do."""

import math

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from ...core.imaging.crop import CENTRE, EMPTY, HAND_CUBE, OUTSIDE
from ...handmodel import skeleton as sk
from ...recognize.finders.network.channels import STEEPEST, UNITS
from . import examples as ex

SHAPE_SIZE = 96
_UNIT_MM = 50.0
_UNIT_SIZE = 0.2
_BINS = 12


class Matrix(nn.Module):
    """A convolution with batch norm, its weights held as the matrix that Muon wants."""

    def __init__(self, inputs: int, outputs: int, size: int = 3, stride: int = 1) -> None:
        super().__init__()
        self.shape, self.stride = (outputs, size, size, inputs), (stride, stride)
        self.padding = (size - stride + 1) // 2
        self.weight = nn.Parameter(torch.randn(outputs, size * size * inputs))
        self.weight.data /= self.weight.shape[1] ** 0.5
        self.norm = nn.BatchNorm2d(outputs)

    def forward(self, x: Tensor) -> Tensor:
        kernel = self.weight.view(self.shape).permute(0, 3, 1, 2)
        out: Tensor = self.norm(functional.conv2d(x, kernel, None, self.stride, self.padding))
        return out

    def patches(self, x: Tensor, most: int) -> Tensor:
        """Up to so many of the rows that the matrix multiplies, from all over the input."""
        windows = functional.pad(x, [self.padding] * 4).unfold(2, self.shape[1], self.stride[0])
        windows = windows.unfold(3, self.shape[2], self.stride[1]).permute(0, 2, 3, 4, 5, 1)
        order = torch.randperm(windows.shape[:3].numel(), generator=torch.Generator())
        return windows[torch.unravel_index(order[:most], windows.shape[:3])].flatten(1)


class _Residual(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.first, self.second = Matrix(width, width), Matrix(width, width)
        nn.init.constant_(self.second.norm.weight, 0.3)

    def forward(self, x: Tensor) -> Tensor:
        return torch.relu(x + self.second(torch.relu(self.first(x))))


def _layer(inputs: int, outputs: int, size: int = 3, stride: int = 1) -> nn.Module:
    return nn.Sequential(Matrix(inputs, outputs, size, stride), nn.ReLU())


def _dense(inputs: int, outputs: int) -> nn.Module:
    return nn.Sequential(nn.Linear(inputs, outputs, bias=False), nn.BatchNorm1d(outputs), nn.ReLU())


def _small_trunk() -> list[list[nn.Module]]:
    return [
        [_layer(4, 32, 8, 6), _layer(32, 40), _layer(40, 64, 3, 2), _Residual(64)],
        [_layer(64, 96, 3, 2), _Residual(96)],
        [_layer(96, 32, 1), nn.Flatten(), _dense(512, 512)],
    ]


def _large_trunk() -> list[list[nn.Module]]:
    return [
        [_layer(4, 32, 6, 4), _layer(32, 48), _layer(48, 80, 3, 2), _Residual(80)],
        [_layer(80, 128, 3, 2), _Residual(128), _Residual(128)],
        [_layer(128, 192, 3, 2), nn.Flatten(), _dense(192 * 9, 512), _dense(512, 512)],
    ]


TRUNKS = {"small": (_small_trunk, 64, 96, 8), "large": (_large_trunk, 80, 128, 12)}
"""Stages that give a fine map, a coarse map and a vector; the maps' widths; the fine one's cells.

The small trunk gets further in the hours that a CPU allows, and the large one on a GPU.
"""


class _Votes(nn.Module):
    """Each cell of the fine map votes for each joint, which is quicker to learn than regression."""

    cells: Tensor

    def __init__(self, fine: int, coarse: int, cells: int, width: int = 96) -> None:
        super().__init__()
        self.fine, self.coarse = Matrix(fine, width, 1), Matrix(coarse, width, 1)
        self.context, self.out = nn.Linear(512, width), nn.Conv2d(width, 4 * 21, 1)
        line = ((torch.arange(cells) + 0.5) / cells - 0.5) * HAND_CUBE.side_mm
        x, y = torch.meshgrid(line, line, indexing="xy")
        self.register_buffer("cells", torch.stack([x, y, 0 * x]).flatten(1), False)

    def forward(self, fine: Tensor, coarse: Tensor, features: Tensor) -> Tensor:
        """A vote is linear in its cell's values, so those are averaged first, in less time."""
        assert self.out.bias is not None
        width, half = self.out.in_channels, math.isqrt(self.cells.shape[1]) // 2
        wide = self.coarse(coarse).permute(0, 2, 3, 1) + self.context(features)[:, None, None]
        own = self.fine(fine).permute(0, 2, 3, 1).reshape(-1, half, 2, half, 2, width)
        mixed = torch.relu(own + wide.reshape(-1, half, 1, half, 1, width))
        with torch.autocast(fine.device.type, enabled=False):
            mixed = mixed.float().reshape(-1, 4 * half**2, width)
            weights, bias = self.out.weight.view(21, 4, width), self.out.bias.view(21, 4)
            shares = (weights[:, 0] @ mixed.transpose(1, 2)).softmax(dim=-1)
            offsets = ((shares @ mixed)[:, :, None] * weights[:, 1:]).sum(dim=-1) + bias[:, 1:]
            votes: Tensor = shares @ self.cells.T + offsets * (_UNIT_MM / 2)
        return votes


class _Channels(nn.Module):
    """Depth, what is known, and the slopes, which bring out a fist's millimetres of relief."""

    def forward(self, codes: Tensor) -> Tensor:
        x = codes[:, None].float()
        known = x.clamp(OUTSIDE, EMPTY + 1) - EMPTY
        across = functional.pad(x[..., 1:] - x[..., :-1], (0, 1))
        down = functional.pad(x[..., 1:, :] - x[..., :-1, :], (0, 0, 0, 1))
        slopes = [slope.clamp(-STEEPEST, STEEPEST) / (STEEPEST / 2) for slope in (across, down)]
        channels = torch.cat([(x - CENTRE) / UNITS[0] * torch.relu(known), known, *slopes], dim=1)
        return channels.contiguous(memory_format=torch.channels_last)  # A fifth faster on a CPU.


def _mirrored(codes: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """Mirror every second crop. Also gives which those are, and (n, 1, 3) factors on vectors."""
    flipped = torch.arange(len(codes), device=codes.device) % 2 == 1
    signs = torch.ones(len(codes), 1, 3, device=codes.device)
    signs[1::2, :, 0] = -1
    return torch.where(flipped[:, None, None], codes.flip(2), codes), flipped, signs


def _length(vectors: Tensor) -> Tensor:
    return (vectors.square().sum(dim=-1) + 1e-4).sqrt()


def _mean_where(values: Tensor, weights: Tensor) -> Tensor:
    return (values * weights).sum() / weights.sum().clamp(min=1)


class Finder(nn.Module):
    """Search crops give a logit for "a hand is near" and the way to its centre, in mm."""

    OUTPUTS = ("presence", "offset")

    def __init__(self) -> None:
        super().__init__()
        self.channels: nn.Module = _Channels()
        self.trunk = nn.Sequential(
            _layer(4, 16, 4, 2), _layer(16, 32, 3, 2), _layer(32, 32), _layer(32, 48, 3, 2),
            _layer(48, 48), nn.Flatten(), _dense(48 * 16, 128),
        )  # fmt: skip
        self.head = nn.Linear(128, 4)

    def forward(self, codes: Tensor) -> tuple[Tensor, Tensor]:
        out = self.head(self.trunk(self.channels(codes))).float()
        return out[:, 0], out[:, 1:] * _UNIT_MM

    def loss(self, codes: Tensor, targets: Tensor) -> tuple[Tensor, Tensor]:
        """The loss, and the mean error of the centre in mm."""
        codes, _, signs = _mirrored(codes)
        presence, offset = self(codes)
        error = _mean_where(_length(offset - targets[:, 1:] * signs[:, 0]), targets[:, 0])
        entropy = functional.binary_cross_entropy_with_logits(presence, targets[:, 0])
        return 2 * entropy + error / _UNIT_MM, error


class Descriptor(nn.Module):
    """Hand crops give a hand's pose in the crop's view, and a shape vector that is free of it."""

    OUTPUTS = ("presence", "left", "joints", "axes", "doubt", "shape", "angles",
               "visible", "holding", "size")  # fmt: skip
    limits: Tensor
    emphasis: Tensor

    def __init__(self, size: str) -> None:
        super().__init__()
        stages, *maps = TRUNKS[size]
        self.channels: nn.Module = _Channels()
        self.trunk = nn.ModuleList(nn.Sequential(*stage) for stage in stages())
        self.votes = _Votes(*maps)
        self.head = nn.Linear(512, 2 + 63 + 6 + 21)
        self.vector = nn.Sequential(
            nn.Linear(512, SHAPE_SIZE), nn.BatchNorm1d(SHAPE_SIZE, affine=False)
        )
        self.decoder = _dense(SHAPE_SIZE, 256)
        self.angles = nn.Linear(256, len(sk.ANGLES) - 2)
        self.wrist = nn.Linear(512, 2)
        # Which joints are visible, whether something is held, and the hand's size.
        self.state = nn.Sequential(_dense(512, 128), last := nn.Linear(128, len(sk.JOINTS) + 2))
        nn.init.zeros_(last.weight)  # Added to trained weights, it disturbs none.
        # Used in training alone. Sorting into bins makes the vector keep what is ambiguous.
        self.local = nn.Linear(256, 63)
        self.bins = nn.Linear(SHAPE_SIZE, _BINS * (len(sk.ANGLES) - 2 + 9))
        self.register_buffer("limits", torch.tensor(sk.LIMITS, dtype=torch.float32), False)
        emphasis = np.ones(21)
        emphasis[sk.FINGERTIPS], emphasis[3:5] = 2, (2, 3)
        self.register_buffer("emphasis", torch.tensor(emphasis / emphasis.mean()).float(), False)

    def _all(self, codes: Tensor) -> tuple[Tensor, ...]:
        fine = self.trunk[0](self.channels(codes))
        coarse = self.trunk[1](fine)
        features = self.trunk[2](coarse)
        joints = self.votes(fine, coarse, features)
        with torch.autocast(codes.device.type, enabled=False):
            features = features.float()
            out, shape = self.head(features), self.vector(features)
            decoded, state = self.decoder(shape), self.state(features)
            angles = torch.cat([self.wrist(features), self.angles(decoded)], dim=1)
        rough, axes = out[:, 2:65].reshape(-1, 21, 3) * _UNIT_MM, out[:, 65:71].reshape(-1, 2, 3)
        pose = out[:, 0], out[:, 1], joints, axes, out[:, 71:], shape, angles
        return *pose, state[:, :-2], state[:, -2], state[:, -1] * _UNIT_SIZE, decoded, rough

    def forward(self, codes: Tensor) -> tuple[Tensor, ...]:
        return self._all(codes)[: len(self.OUTPUTS)]

    def _binned(self, shape: Tensor, local: Tensor, angles: Tensor) -> Tensor:
        low, high = self.limits
        thumb = local[:, 3:5] - local[:, 9:10] / 1.2
        gaps = local[:, 8:20:4, 0] - local[:, 12::4, 0]
        shares = [
            ((angles - low) / (high - low))[:, 2:],
            thumb.flatten(1) / 130 + 0.4,
            gaps / 70 + 0.2,
        ]
        place = torch.cat(shares, dim=1).clamp(0, 1) * (_BINS - 1)
        wanted = torch.relu(1 - (place[..., None] - torch.arange(_BINS, device=place.device)).abs())
        logits = self.bins(shape).float().reshape(wanted.shape)
        entropy: Tensor = -(wanted * logits.log_softmax(dim=-1)).sum(dim=-1)
        return (entropy.sum(dim=1) + entropy[:, -9:].sum(dim=1)) / (entropy.shape[1] + 9)

    def loss(self, codes: Tensor, targets: Tensor) -> tuple[Tensor, Tensor]:
        """The loss, and the mean error of the joints in mm."""
        codes, flipped, signs = _mirrored(codes)
        presence, left, joints, axes, uncertainty, shape, angles, *rest = self._all(codes)
        visible, holding, size, decoded, rough = rest
        holds = targets[:, ex.HOLDING]
        present, local = targets[:, ex.PRESENT], targets[:, ex.LOCAL].reshape(-1, 21, 3)
        wanted = targets[:, ex.JOINTS].reshape(-1, 21, 3) * signs
        error, rough_error = _length(joints - wanted), _length(rough - wanted)
        local_error = _length(self.local(decoded).float().view_as(local) * _UNIT_MM - local)
        side = (targets[:, ex.LEFT] - flipped.float()).abs()
        entropy = functional.binary_cross_entropy_with_logits
        # That is the log of each joint's expected error over 10 mm, by a Laplace likelihood.
        likelihood = error / 10 * torch.exp(-uncertainty.clamp(-3, 3)) + uncertainty.clamp(-3, 3)
        each = (
            ((error / 20 + 0.5 * likelihood + local_error / 15) * self.emphasis).mean(dim=1)
            + rough_error.mean(dim=1) / 50
            + _length(axes - targets[:, ex.AXES].reshape(-1, 2, 3) * signs).mean(dim=1)
            + 2 * (angles - targets[:, ex.ANGLES]).abs().mean(dim=1)
            + self._binned(shape, local, targets[:, ex.ANGLES])
            + 0.5 * entropy(left, side, reduction="none")
            + entropy(visible, targets[:, ex.VISIBLE], reduction="none").mean(dim=1)
            + 5 * (size - targets[:, ex.SIZE]).abs()
        )
        # A holding hand shows no posture, so its pose matters less than that it holds.
        each = each * (1 - 0.3 * holds) + 1.5 * (holds != 0.5) * entropy(
            holding, holds, reduction="none"
        )
        loss = _mean_where(each, present) + 2 * entropy(presence, present)
        return loss, _mean_where(error.mean(dim=1), present)
