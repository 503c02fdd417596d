"""The default finder, whose networks also give each hand's side and joints."""

from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass
from typing import Any, Self

import numpy as np

from ....core.arrays import Floats
from ....core.frames import Frame
from ....core.imaging.crop import HAND_CUBE, SEARCH_CUBE
from ....core.transforms import rotation_from_yz
from ....handmodel import skeleton as sk
from ...detection import Articulation, Detection, HandCrops
from ...members import FLOATS, Members, checked
from ...readings import Readings
from ...stages import Stages
from ..base import Finder
from .finding import Place, find_hands, read_hand, searches
from .networks import Networks
from .thresholds import Thresholds

SEARCH_EVERY = 10
"""While hands are tracked, every so many frames are also searched for a new one."""

_TRIED = 2  # blank crops


@dataclass(frozen=True)
class NetworkFinder(Finder):
    networks: Networks

    descriptor, rejection = "learned", "classifier"
    verifies = gives_joints = True

    def _detection(self, reading: Readings) -> Detection:
        joints, visible, holding = reading.joints[0], None, None
        if self.networks.reads_size:
            visible = reading.visible[0] > 0.5
            holding = bool(reading.holding[0] > self.networks.thresholds.holding)
        degrees = np.degrees(reading.angles[0].clip(*sk.LIMITS)).tolist()
        side = "left" if reading.left[0] > 0.5 else "right"
        return Detection(
            HandCrops(reading.crops, lambda: reading),
            sk.palm_centre(joints),
            rotation_from_yz(*reading.axes[0]),
            sk.crop_centre(joints),
            Articulation(
                side, joints, dict(zip(sk.ANGLES, degrees, strict=True)), visible, holding
            ),
        )

    def find(self, frame: Frame) -> list[Detection]:
        return list(map(self._detection, find_hands(self.networks, frame)))

    def find_at(self, frame: Frame, centre_mm: Floats) -> Detection | None:
        readings = find_hands(self.networks, frame, [Place(centre_mm)], search=False)
        return self._detection(readings[0]) if readings else None

    def read_at(self, frame: Frame, centre_mm: Floats) -> Detection | None:
        reading = read_hand(self.networks, frame, Place(centre_mm))
        return self._detection(reading) if reading else None

    def guesses(self, frame: Frame) -> list[Floats]:
        return list(searches(self.networks, frame)[1][0])

    def tracker(self) -> Callable[[Frame], list[Detection]]:
        """It looks first where the hands last were."""
        places, frames = list[Place](), 0

        def track(frame: Frame) -> list[Detection]:
            nonlocal places, frames
            search = not places or frames % SEARCH_EVERY == 0
            readings = find_hands(self.networks, frame, places, search=search)
            places, frames = list(map(Place.of, readings)), frames + 1
            return list(map(self._detection, readings))

        return track

    def blank(self) -> HandCrops:
        """This runs both networks, and checks the shapes of what they give."""
        place = np.zeros((_TRIED, 3)), np.tile(np.eye(3), (_TRIED, 1, 1))
        wide, close = (
            np.ones((_TRIED, c.pixels, c.pixels), "u1") for c in (SEARCH_CUBE, HAND_CUBE)
        )
        (odds, centres), read = (
            self.networks.search(wide, *place),
            self.networks.read(close, *place),
        )
        for outputs, shape in (
            ((odds, read.presence, read.left, read.holding, read.size), ()),
            ((centres,), (3,)),
            ((read.joints,), (len(sk.JOINTS), 3)),
            ((read.axes,), (2, 3)),
            ((read.uncertainty, read.visible), (len(sk.JOINTS),)),
            ((read.angles,), (len(sk.ANGLES),)),
            ((read.shape,), (None,)),
        ):
            for output in outputs:
                checked("a network", output, FLOATS, _TRIED, *shape)
        return HandCrops(close, lambda: read)

    def files(self) -> dict[str, bytes]:
        return {f"{name}.onnx": graph for name, graph in self.networks.graphs.items()}

    def header(self) -> dict[str, Any]:
        return {"thresholds": asdict(self.networks.thresholds)}

    @classmethod
    def load(cls, stages: Stages, members: Members, header: Mapping[str, Any]) -> Self:
        thresholds = Thresholds(**header["thresholds"] if header["version"] > 1 else {})
        graphs = members.files["finder.onnx"], members.files["descriptor.onnx"]
        return cls(Networks(*graphs, thresholds))
