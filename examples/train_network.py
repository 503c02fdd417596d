"""Train a small PyTorch network to find a hand's 21 joints, on a handfarm corpus of crops.

    handfarm generate free -o hands.zarr --samples 200000
    python train_network.py hands.zarr --minutes 10 --real my-frames

The last batches of the corpus are kept back to test on. `--real` is a folder of real depth frames
with a labels.jsonl that gives `joints_mm` and `tips_visible`.
"""

import argparse
import itertools
import json
import math
import time
from pathlib import Path

import cv2
import numpy as np
import torch
from torch import nn
from torch.nn import functional

from handfarm.api import Batches
from handfarm.core.frames import FrameReader

CROP_PX, CROP_MM = 128, 300.0  # as the corpus has them
INPUT_PX, CELLS, JOINTS = 64, 16, 21
REACH_MM = 120.0  # The network sees so far to each side of a hand's centre, and before and behind.
TIPS = slice(4, None, 4)
ARRAYS = ("depth", "joints", "camera")


def layer(inputs, outputs, stride=1):
    convolution = nn.Conv2d(inputs, outputs, 3, stride, 1, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True))


class Network(nn.Module):
    """Each cell of a grid votes on where each joint is, and says how much its vote should count."""

    def __init__(self):
        super().__init__()
        self.fine = nn.Sequential(layer(1, 16, 2), layer(16, 32, 2), layer(32, 32))
        self.middle = nn.Sequential(layer(32, 64, 2), layer(64, 64))
        self.coarse = nn.Sequential(layer(64, 128, 2), layer(128, 128), layer(128, 64))
        self.joined = nn.Sequential(layer(64, 64), layer(64, 32))
        self.votes = nn.Sequential(layer(32, 48), nn.Conv2d(48, 4 * JOINTS, 1))
        steps = torch.linspace(-1, 1, CELLS)
        cells = torch.stack(
            [*torch.meshgrid(steps, steps, indexing="xy"), torch.zeros(CELLS, CELLS)]
        )
        self.register_buffer("cells", cells.flatten(1))

    def forward(self, images):
        middle = self.middle(fine := self.fine(images))
        middle = self.joined(middle + functional.interpolate(self.coarse(middle), scale_factor=2))
        votes = self.votes(fine + functional.interpolate(middle, scale_factor=2))
        votes = votes.reshape(len(images), JOINTS, 4, -1)
        return (votes[:, :, :1].softmax(-1) * (self.cells + 0.25 * votes[:, :, 1:])).sum(-1)


class View:
    """A square around each hand. In it, x, y and depth all run from -1 to 1.

    While training it is shifted, turned and scaled at random, as a real hand is never centred well.
    """

    def __init__(self, batch, jitter=0.0):
        self.batch, count = batch, len(batch["depth"])
        self.depth = batch["joints"][..., 2].mean(1) + 12 * jitter * torch.randn(count)
        self.reach = REACH_MM * torch.exp(0.1 * jitter * torch.randn(count))
        turn = 0.3 * jitter * torch.randn(count)
        turns = torch.stack([turn.cos(), -turn.sin(), turn.sin(), turn.cos()], 1).view(-1, 2, 2)
        self.linear = turns * (2 * self.reach / CROP_MM).view(-1, 1, 1)
        self.shift = 0.07 * jitter * torch.randn(count, 1, 2)

    def images(self):
        size = len(self.depth), 1, INPUT_PX, INPUT_PX
        grid = functional.affine_grid(torch.cat([self.linear, self.shift.mT], 2), size, False)
        depth = functional.grid_sample(
            self.batch["depth"][:, None], grid, "nearest", "zeros", False
        )
        scaled = (depth - self.depth.view(-1, 1, 1, 1)) / self.reach.view(-1, 1, 1, 1)
        return torch.where(depth > 0, 1 - scaled.clamp(-1, 1), 0)

    def targets(self):
        joints, camera = self.batch["joints"], self.batch["camera"][:, None]
        pixels = camera[..., :2] * joints[..., :2] / joints[..., 2:] + camera[..., 2:]
        across = ((2 * pixels + 1) / CROP_PX - 1 - self.shift) @ self.linear.inverse().mT
        deep = (joints[..., 2] - self.depth[:, None]) / self.reach[:, None]
        return torch.cat([across, deep[..., None]], 2)

    def millimetres(self, answers):
        camera = self.batch["camera"][:, None]
        pixels = ((answers[..., :2] @ self.linear.mT + self.shift + 1) * CROP_PX - 1) / 2
        z = (answers[..., 2] * self.reach[:, None] + self.depth[:, None])[..., None]
        return torch.cat([(pixels - camera[..., 2:]) / camera[..., :2] * z, z], 2)


def train(network, batches, minutes, steps):
    """For so many steps if they are given, and else for so many minutes."""
    loader = torch.utils.data.DataLoader(batches, batch_size=None, shuffle=True)
    optimiser, start = torch.optim.AdamW(network.parameters(), weight_decay=0.05), time.monotonic()
    for step, batch in enumerate(itertools.chain.from_iterable(itertools.repeat(loader))):
        done = step / steps if steps else (time.monotonic() - start) / (60 * minutes)
        if done >= 1:
            return step
        optimiser.param_groups[0]["lr"] = 5e-3 * min(
            20 * done + 0.02, math.cos(done * math.pi / 2) ** 2
        )
        for rows in torch.arange(len(batch["depth"])).split(64):
            view = View({name: values[rows] for name, values in batch.items()}, jitter=1)
            loss = functional.smooth_l1_loss(network(view.images()), view.targets(), beta=0.02)
            optimiser.zero_grad()
            loss.backward()
            optimiser.step()


@torch.no_grad()
def errors_mm(network, batch):
    view = View({name: torch.as_tensor(batch[name], dtype=torch.float32) for name in ARRAYS})
    return (view.millimetres(network.eval()(view.images())) - view.batch["joints"]).norm(dim=2)


def real_crops(folder):
    """Real frames, cropped around their labelled joints as the corpus's are."""
    reader, samples = FrameReader(), []
    for label in map(json.loads, (folder / "labels.jsonl").read_text().splitlines()):
        frame, joints = reader.read(folder / label["file"]), np.array(label["joints_mm"])
        centre, lens = joints.mean(axis=0), frame.camera.lens
        focal = CROP_PX * centre[2] / CROP_MM
        principal = (CROP_PX - 1) / 2 - focal * centre[:2] / centre[2]
        zoom = focal / lens[:2]
        warp = np.column_stack([np.diag(zoom), principal - zoom * lens[2:]])
        depth = cv2.warpAffine(frame.depth, warp, (CROP_PX, CROP_PX), flags=cv2.INTER_NEAREST)
        samples.append((depth, joints, [focal, focal, *principal], label["tips_visible"]))
    return dict(
        zip((*ARRAYS, "tips_visible"), map(np.array, zip(*samples, strict=True)), strict=True)
    )


def main(arguments=None):
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("corpus")
    parser.add_argument("--minutes", type=float, default=10)
    parser.add_argument("--steps", type=int, help="train on so many batches, however long it takes")
    parser.add_argument("--real", type=Path, help="a folder of labelled frames to test on")
    parser.add_argument("--save", type=Path, help="a new file for the network's weights")
    options = parser.parse_args(arguments)
    if options.save and options.save.exists():
        parser.error(f"{options.save} exists. Choose another name.")

    torch.manual_seed(0)
    batches, network = (
        Batches(options.corpus, 128, ARRAYS),
        Network().to(memory_format=torch.channels_last),
    )
    if len(batches) < 2:
        parser.error("The corpus needs over 128 samples.")
    first_test = len(batches) - min(8, len(batches) // 2)
    steps = train(
        network, torch.utils.data.Subset(batches, range(first_test)), options.minutes, options.steps
    )
    errors = torch.cat([errors_mm(network, batches[i]) for i in range(first_test, len(batches))])
    figures = {"batches": steps, "joint_mm": errors.mean(), "fingertip_mm": errors[:, TIPS].mean()}
    if options.real:
        real = real_crops(options.real)
        tips = errors_mm(network, real)[:, TIPS][torch.from_numpy(real["tips_visible"])]
        figures["real_fingertip_mm"] = tips.clamp(max=100).mean()
    if options.save:
        torch.save(network.state_dict(), options.save)
    print(json.dumps({name: round(float(value), 1) for name, value in figures.items()}))


if __name__ == "__main__":
    main()
