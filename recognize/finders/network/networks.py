"""Running the two ONNX networks: the finder, and the descriptor that reads a hand's pose."""

import json
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
from scipy.special import expit

from ....core.arrays import Array, Bytes, Floats, stacked
from ....core.errors import HandfarmError
from ....core.transforms import MIRROR, rotate
from ...readings import Readings
from .channels import channels_of
from .outside_weights import has_outside_weights
from .thresholds import Thresholds

SHIPPED = Path(__file__).parents[2] / "weights"
RECORD = "networks.json"
_BATCH = 16  # Larger batches fall out of the processor's cache.
_FATAL = 4


@lru_cache(maxsize=8)
def _shared(graph: bytes) -> bytes:
    """The first equal copy. With a later one, each look-up of a session would compare megabytes."""
    return graph


@lru_cache(maxsize=8)
def _session(graph: bytes) -> Any:
    if has_outside_weights(graph):
        raise ValueError("a network keeps weights in another file")
    onnxruntime.disable_telemetry_events()  # On Windows, which passes over ORT_DISABLE_TELEMETRY.
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1  # No pool, so none spins.
    options.log_severity_level = _FATAL  # It would print each error that it also raises.
    return onnxruntime.InferenceSession(
        graph, options, ["CPUExecutionProvider"], read_config_from_model=False
    )


def _run(graph: bytes, crops: Bytes) -> tuple[Array, ...]:
    if len(crops) > _BATCH:
        return stacked(_run(graph, crops[i : i + _BATCH]) for i in range(0, len(crops), _BATCH))
    name = (session := _session(graph)).get_inputs()[0].name
    # A graph that takes the crops themselves makes their channels itself.
    return tuple(session.run(None, {name: crops if name == "crops" else channels_of(crops)}))


@dataclass(frozen=True)
class Networks:
    """The two ONNX graphs. Both take one or more crops, with the centres and turns of `crop`."""

    finder: bytes = field(repr=False)
    descriptor: bytes = field(repr=False)
    thresholds: Thresholds = field(default_factory=Thresholds)

    def __post_init__(self) -> None:
        vars(self).update({name: _shared(graph) for name, graph in self.graphs.items()})

    @property
    def graphs(self) -> dict[str, bytes]:
        return {"finder": self.finder, "descriptor": self.descriptor}

    @cached_property
    def reads_size(self) -> bool:
        """Whether the descriptor tells a hand's size, its visible joints and if it holds."""
        return any(output.name == "size" for output in _session(self.descriptor).get_outputs())

    @classmethod
    def load(cls, folder: str | Path | None = None) -> "Networks":
        """Those in a folder that `handfarm learn` wrote; by default, those that ship."""
        folder = Path(folder or SHIPPED)
        graphs = []
        try:
            for name in "finder", "descriptor":
                graphs.append(_shared((path := folder / f"{name}.onnx").read_bytes()))
                _session(graphs[-1])
            # Two graphs that were copied alone do as well as a run of format 1.
            record = json.loads(path.read_bytes()) if (path := folder / RECORD).exists() else {}
            networks = cls(graphs[0], graphs[1], Thresholds(**record.get("thresholds", {})))
            if networks.reads_size and "thresholds" not in record:
                raise ValueError("it has no thresholds")
        except Exception as error:  # ONNX Runtime's errors share no narrower base.
            raise HandfarmError(
                f"{path}: this is missing or damaged. Give a folder from `handfarm learn`."
            ) from error
        return networks

    def search(self, crops: Bytes, centres: Floats, turns: Floats) -> tuple[Floats, Floats]:
        """The log odds of a hand near each search crop, and that hand's crop centre."""
        presence, offset = _run(self.finder, crops)
        return presence, centres + rotate(turns, offset)

    def read(self, crops: Bytes, centres: Floats, turns: Floats, zoom: float = 1.0) -> Readings:
        presence, left, joints, axes, uncertainty, shape, angles, *more = _run(
            self.descriptor, crops
        )
        visible, holding, size = more or (0 * uncertainty, 0 * left, 0 * left)
        back = turns.swapaxes(1, 2)
        pose = expit(left), joints @ back / zoom + centres[:, None], axes @ back, uncertainty
        return Readings(
            crops, presence, *pose, shape, angles, expit(visible), holding, np.exp(size) / zoom
        )

    def read_mirrored(
        self, crops: Bytes, centres: Floats, turns: Floats, zoom: float = 1.0
    ) -> Readings:
        """The same readings by way of the crops' mirror images, in which the errors differ."""
        readings = self.read(np.ascontiguousarray(crops[..., ::-1]), centres, turns * MIRROR, zoom)
        return readings._replace(crops=crops, left=1 - readings.left)
