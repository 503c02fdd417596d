"""One network, its pool of recent examples and its optimisers."""

import torch
from torch import Tensor

from ...core.arrays import Bytes, Floats
from .muon import Muon, has_bfloat16
from .networks import Descriptor, Finder


class Trainer:
    def __init__(self, network: Finder | Descriptor, device: str, batch: int, room: int) -> None:
        """`room` is how many of the latest examples batches are drawn from."""
        self.network, self.device, self.batch, self.room = network.to(device), device, batch, room
        self.on_gpu = device == "cuda"
        hidden = (
            p for name, p in network.named_parameters() if name.startswith(("trunk", "votes"))
        )
        inner = [p for p in hidden if p.ndim == 2]
        rest = [p for p in network.parameters() if not any(p is q for q in inner)]
        self.rate = torch.zeros((), device=device)
        self.muon = Muon(inner, self.rate)
        self.adam = torch.optim.AdamW(
            rest, self.rate, weight_decay=0, fused=True, capturable=self.on_gpu
        )
        self.pool: list[Tensor] = []
        self.added = 0
        self.filled, self.error = torch.zeros(2, device=device)
        self._graph: torch.cuda.CUDAGraph | None = None

    def add(self, crops: Bytes, targets: Floats) -> None:
        fresh = [torch.from_numpy(array).to(self.device) for array in (crops, targets)]
        self.pool = self.pool or [part.new_empty((self.room, *part.shape[1:])) for part in fresh]
        rows = torch.arange(self.added, self.added + len(crops), device=self.device) % self.room
        for store, part in zip(self.pool, fresh, strict=True):
            store[rows] = part
        self.added += len(crops)
        self.filled.fill_(min(self.added, self.room))

    def _step(self) -> None:
        rows = (torch.rand(self.batch, device=self.device) * (self.filled - 1)).round().long()
        with torch.autocast(
            self.device, torch.bfloat16, has_bfloat16(self.device), cache_enabled=False
        ):
            loss, error = self.network.loss(self.pool[0][rows], self.pool[1][rows])
        self.network.zero_grad()
        torch.autograd.backward(loss)
        torch.nn.utils.clip_grad_norm_(self.network.parameters(), 5.0)
        self.muon.step()
        self.adam.step()
        self.error.lerp_(error.detach(), 0.05)

    def step(self, rate: float) -> None:
        """Learn from one batch. Python cannot keep a GPU busy, so there a recording is replayed."""
        self.rate.fill_(rate)
        if not self.on_gpu:
            self._step()
            return
        if self._graph is None:
            torch.cuda.synchronize()
            with torch.cuda.stream(torch.cuda.Stream()):  # type: ignore[no-untyped-call]
                for _ in range(3):
                    self._step()
            self._graph = torch.cuda.CUDAGraph()
            with torch.cuda.graph(self._graph):
                self._step()
        self._graph.replay()
