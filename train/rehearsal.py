"""A run of the kernels that training comes to last, so that a second process can compile them."""

import numpy as np

from ..core.frames import Frame
from ..handmodel import skeleton as sk
from ..recognize.finders.network.finding import searches
from ..recognize.finders.network.networks import Networks
from ..recognize.index.search import Boxes, as_exemplars
from ..recognize.joints.features import describe_joints
from ..render.sensors.artefacts import rehearse_sensor


def rehearse_training() -> None:
    rehearse_sensor()
    patch = np.pad(np.full((32, 32), 600, np.float32), 48)
    searches(Networks.load(), Frame.of(patch, np.array([250.0, 250, 64, 64])))
    points = np.eye(2, dtype=np.float32)
    Boxes.of(as_exemplars(points)).nearest(points[0], 1)
    describe_joints(sk.POINTS_MM[None, : len(sk.JOINTS)], np.zeros(1, bool), np.ones(1))
