"""The postures of the small model that most tests use."""

OPEN = dict.fromkeys(("index", "middle", "ring", "little"), "straight")
POSTURES = {
    "fist": {},
    "five": OPEN | {"spread": "apart", "thumb": "out"},
    "up": {"thumb": "out", "pointing": "side", "palm": "away"},
    "down": {"thumb": "out", "pointing": "side", "palm": "away", "thumb_edge": "down"},
    "grüß": {"index": "straight", "middle": "straight", "spread": "apart"},
}
