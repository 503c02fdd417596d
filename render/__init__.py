"""From a recipe to a corpus: views, scenes, renderers and sensor models."""
