"""Plain circumstances: an adult's empty hand on its forearm, touching nothing."""

PLAIN = {
    "sensor": dict.fromkeys(
        ("lost_forearm", "cleared", "multipath", "smoothing", "whole_disparities", "filled_holes"),
        0,
    ),
    "hands": {"children": 0, "holding": 0, "length_mm": [150, 220]},
    "scene": dict.fromkeys(("resting", "joined_arms", "face", "other_hand", "second_person"), 0),
}


def plainly(recipe):
    """The recipe in plain circumstances, but for those that it states."""
    return recipe | {name: table | recipe.get(name, {}) for name, table in PLAIN.items()}
