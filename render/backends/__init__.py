"""The renderers, which turn posed meshes into depth images."""
