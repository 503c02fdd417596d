"""Draw docs/words.png, a picture of each of a recipe's words: words.py OUTPUT.png"""

import sys
from pathlib import Path

import numpy as np

from handfarm.core.imaging.pictures import write_picture
from handfarm.core.imaging.shading import caption
from handfarm.core.transforms import rotation_about
from handfarm.handmodel.skeleton import FINGERS
from handfarm.render.portraits import from_the_front, lit_hands, plain_sampler, turned, typical_hand
from handfarm.render.recipe import Recipe

PIXELS = 150
OPEN = dict.fromkeys(FINGERS, "straight")
TWO = {"index": "straight", "middle": "straight"}
CUPPED = {"index": "curved", "middle": "curved"}
THUMB = {"thumb": "out", "palm": "away"}
FLAT = OPEN | {"thumb": "out"}
SIDE = FLAT | {"pointing": "side", "palm": "away"}


def touching(at):
    return OPEN | {"index": "curved", "spread": "apart", "thumb": {"touches": "index", "at": at}}


# Each row's title, and its tiles: the word, the posture, and degrees to turn it by for a good view.
WAYS = ("up", "left", "right", "down")
SHAPES = ("straight", "bent", "curved", "hooked", "curled")
ROWS = {
    "fingers": [(word, dict.fromkeys(FINGERS, word) | {"thumb": "out"}, 70) for word in SHAPES],
    "thumb": [(word, OPEN | {"thumb": word}, 0) for word in ("across", "out", "alongside")]
    + [("opposed", OPEN | {"thumb": "opposed"}, 60), ("across, on a fist", {}, 0)],
    "touches at": [(at, touching(at), 60) for at in ("tip", "nail", "middle", "first", "base")],
    "touches": [
        ("two fingers", CUPPED | {"thumb": {"touches": ["index", "middle"]}}, 60),
        ("all four", dict.fromkeys(FINGERS, "curved") | {"thumb": {"touches": FINGERS}}, 60),
        ("gap_mm = 30", touching("tip") | {"thumb": {"touches": "index", "gap_mm": [28, 32]}}, 60),
    ],
    "spread,\ntucked": [
        (word, TWO | {"spread": word}, 0) for word in ("together", "apart", "crossed")
    ]
    + [(f"tucked {word}", {"thumb": {"tucked": word}}, 0) for word in FINGERS[:3]],
    "palm": [(word, FLAT | {"palm": word}, 0) for word in ("camera", "away", "side", "up", "down")],
    "pointing": [(word, FLAT | {"pointing": word, "palm": "camera"}, 0) for word in WAYS]
    + [(word, FLAT | {"pointing": word, "palm": "down"}, 0) for word in ("camera", "away")],
    "thumb_edge": [(word, SIDE | {"thumb_edge": word}, 0) for word in ("up", "down")],
    "thumb_\npointing": [(word, THUMB | {"thumb_pointing": word}, 0) for word in WAYS],
}


def tile(word, table, turn_deg):
    """The most typical of some right hands in this posture."""
    hand = typical_hand(plain_sampler(Recipe.from_dict({"postures": {"a": table}})), 0)
    shown = from_the_front(turned(hand, rotation_about(1, np.radians(turn_deg))))
    picture = lit_hands(shown, PIXELS)[0]
    caption(picture, word, 0, 0)
    return picture


def row(title, tiles, width):
    heading = np.zeros((PIXELS, 110), np.uint8)
    for k, line in enumerate(title.split("\n")):
        caption(heading, line, 2, 20 * k)
    strip = np.hstack([heading, *(tile(*each) for each in tiles)])
    return np.pad(strip, ((3, 3), (0, (width - len(tiles)) * PIXELS)))


if __name__ == "__main__":
    most = max(map(len, ROWS.values()))
    write_picture(Path(sys.argv[1]), np.vstack([row(*each, most) for each in ROWS.items()]))
