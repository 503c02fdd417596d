"""What can be worked out from a corpus's basic arrays, for one that stores no more than those."""

from collections.abc import Callable

import numpy as np

from ...core.arrays import Array
from ...core.imaging.undistortion import undistorted
from ..labels import in_front, keypoints_of, labels_from_images
from ..optics import optics_of
from ..recipe import Recipe
from .layout import OF_A_HAND, ArraySpec

DERIVED = (
    *("instances", "keypoints", "visibility", "boxes", "hand_visibility", "person"),
    *(f"hand_{name}" for name in OF_A_HAND),
)
"""The labels that every corpus gives, whether it stores them or not."""


def derived_labels(read: Callable[[str], Array], recipe: Recipe) -> dict[str, Array]:
    """Labels for each image's one hand. Held things and any other hand count as scene."""
    own = {name: read(name) for name in OF_A_HAND}
    joints, lenses, optics = own["joints"], read("camera"), optics_of(recipe.settings.camera)
    keypoints = optics.project(in_front(joints)) if optics else keypoints_of(joints, lenses)
    labels = labels_from_images(read("depth"), read("parts"), joints, keypoints, lenses[:, 0])
    return labels | {f"hand_{name}": values[:, None] for name, values in own.items()}


def through_pinhole(array: ArraySpec, values: Array, recipe: Recipe) -> Array:
    """Images without their lens's distortion, as frames are read, or the camera of those images."""
    camera = recipe.settings.camera
    if (lens := camera.calibration) is None or not camera.distorts:
        return values
    image = np.zeros((camera.height, camera.width), np.float32)
    arguments = lens.pinhole, lens.distortion
    blank, pinhole = undistorted(image, *arguments, fisheye=lens.fisheye)
    if array.name == "camera":
        return np.tile(pinhole.lens, (len(values), 1)).astype(values.dtype)
    if not array.is_image:
        return values
    resampled = np.empty((len(values), *blank.shape), values.dtype)
    for new, old in zip(resampled, values, strict=True):
        new[:] = undistorted(old.astype(np.float32), *arguments, fisheye=lens.fisheye)[0]
    return resampled
