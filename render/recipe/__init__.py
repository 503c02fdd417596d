"""Recipes: the postures to recognise, and the cameras, hands, views and scenes to expect."""

from .format_1 import from_format_1
from .loading import BUILT_IN, Recipe, Settings, load_recipe
from .settings import (
    SENSORS,
    CameraSettings,
    HandSettings,
    SceneSettings,
    SensorSettings,
    ViewSettings,
)

__all__ = [
    "BUILT_IN",
    "SENSORS",
    "CameraSettings",
    "HandSettings",
    "Recipe",
    "SceneSettings",
    "SensorSettings",
    "Settings",
    "ViewSettings",
    "from_format_1",
    "load_recipe",
]
