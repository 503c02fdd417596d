"""Draw docs/words.png, a picture of each of a recipe's words: words.py OUTPUT.png"""

import sys
from pathlib import Path

import numpy as np

from handfarm.core.draws import Draws
from handfarm.core.imaging.pictures import write_picture
from handfarm.core.imaging.shading import caption
from handfarm.core.transforms import rotation_about
from handfarm.handmodel.population import Shapes
from handfarm.handmodel.skeleton import FINGERS
from handfarm.render.hands import Hands, HandSampler
from handfarm.render.preview import PORTRAIT_CENTRE, lit_hands
from handfarm.render.recipe import Recipe

PIXELS, DRAWN = 150, 60
OPEN = dict.fromkeys(FINGERS, "straight")
TWO = {"index": "straight", "middle": "straight"}
FLAT = OPEN | {"thumb": "out"}
SIDE = FLAT | {"pointing": "side", "palm": "away"}


def touching(at):
    return OPEN | {"index": "curved", "spread": "apart", "thumb": {"touches": "index", "at": at}}


# Each row's title, and its tiles: the word, the posture, and degrees to turn it by for a good view.
SHAPES = ("straight", "bent", "curved", "hooked", "curled")
ROWS = {
    "fingers": [(word, dict.fromkeys(FINGERS, word) | {"thumb": "out"}, 70) for word in SHAPES],
    "thumb": [(word, OPEN | {"thumb": word}, 0) for word in ("across", "out", "alongside")]
    + [("opposed", OPEN | {"thumb": "opposed"}, 60), ("across, on a fist", {}, 0)],
    "touches at": [(at, touching(at), 60) for at in ("tip", "nail", "middle", "first", "base")],
    "spread,\ntucked": [
        (word, TWO | {"spread": word}, 0) for word in ("together", "apart", "crossed")
    ]
    + [(f"tucked {word}", {"thumb": {"tucked": word}}, 0) for word in FINGERS[:3]],
    "palm": [(word, FLAT | {"palm": word}, 0) for word in ("camera", "away", "side", "up", "down")],
    "pointing": [(word, FLAT | {"pointing": word}, 0) for word in ("up", "side", "down")]
    + [(word, FLAT | {"pointing": word, "palm": "down"}, 0) for word in ("camera", "away")],
    "thumb_edge": [(word, SIDE | {"thumb_edge": word}, 0) for word in ("up", "down")],
}


def tile(word, table, turn_deg):
    """The most typical of some right hands in this posture."""
    recipe = Recipe.from_dict({"postures": {"a": table}, "hands": {"side": "right", "vary": False}})
    indices, centres = np.arange(DRAWN), np.tile(PORTRAIT_CENTRE, (DRAWN, 1))
    hands = HandSampler(recipe).draw(Draws.of(0, indices), indices, centres, posed_for_show=True)
    one = [np.abs(hands.angles - np.median(hands.angles, axis=0)).sum(axis=1).argmin()]
    square = hands.camera_from_hand[one, :, :3]
    from_above = rotation_about(0, np.radians([40.0]) * abs(square[:, 2, 1]))  # if it is end on
    turn = from_above @ rotation_about(1, np.radians([turn_deg])) @ square
    shapes = Shapes.reference(1)
    shown = Hands.at(indices[:1], shapes, hands.angles[one], hands.left[one], turn, centres[one])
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
