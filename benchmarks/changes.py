"""Changes to a real frame that should not change its answer. `invariance.py` applies them.

Each takes (depth, lens, random) and gives (depth, lens). The hand is taken to be the nearest thing.
None uses the generator's code, whose faults the networks have seen.
"""

import cv2
import numpy as np

HAND_MM = 130  # how deep a hand and its wrist reach


def nearest(depth):
    return np.percentile(depth[depth > 0], 2)


def hand_of(depth):
    return (depth > 0) & (depth < nearest(depth) + HAND_MM)


def padded(depth, lens, _, px=60):
    return np.pad(depth, px), lens + [0, 0, px, px]


def masked(depth, lens, random):
    return padded(depth * hand_of(depth), lens, random)


def scaled(factor):
    return lambda depth, lens, _: (depth * factor, lens)


def stepped(mm):
    def change(depth, lens, random):
        phase = random.uniform(0, mm)
        return (np.rint((depth - phase) / mm) * mm + phase) * (depth > 0), lens

    return change


def blurred(image, where, px):
    total, weight = (cv2.GaussianBlur(np.float32(a), (0, 0), px) for a in (image * where, where))
    return total / np.maximum(weight, 1e-6)


def smoothed(depth, lens, _):
    hand = hand_of(depth)
    return np.where(hand, blurred(depth, hand, 3 * lens[0] / nearest(depth)), depth), lens


def grain(random, shape, px):
    noise = cv2.GaussianBlur(random.normal(size=shape), (0, 0), px)
    return noise / noise.std()


def noisy(mm, px):
    return lambda depth, lens, random: (
        (depth + mm * grain(random, depth.shape, px)) * (depth > 0),
        lens,
    )


def holed(above, px):
    return lambda depth, lens, random: (depth * (grain(random, depth.shape, px) < above), lens)


def halved(depth, lens, _):
    return depth[::2, ::2], lens / 2


def doubled(depth, lens, _):
    return depth.repeat(2, 0).repeat(2, 1), 2 * lens + [0, 0, 0.5, 0.5]


def in_a_corner(depth, lens, random):
    """The same pixels, anywhere up to 15 degrees off the axis of a whole frame."""
    whole, (height, width) = np.zeros((480, 640), np.float32), depth.shape
    left, top = (
        [320 - width / 2, 240 - height / 2] + random.uniform(-1, 1, 2) * [155, 110]
    ).astype(int)
    whole[top : top + height, left : left + width] = depth
    return whole, np.array([*lens[:2], 319.5, 239.5])


def before_a_wall(depth, lens, random):
    hand, (depth, lens) = hand_of(depth), padded(depth, lens, random)
    rows, columns = np.indices(depth.shape) - np.array(depth.shape)[:, None, None] / 2
    slope = random.uniform(-0.3, 0.3, 2)
    wall = nearest(depth) + HAND_MM + slope[0] * rows + slope[1] * columns
    return np.where(np.pad(hand, 60), np.minimum(depth, wall), wall), lens


def among_speckle(depth, lens, random):
    depth, lens = masked(depth, lens, random)
    false = nearest(depth) + random.uniform(-150, 600, depth.shape)
    return np.where((depth == 0) & (random.random(depth.shape) < 0.08), false, depth), lens


def cut_below(depth, lens, _):
    return depth[: int(0.8 * len(depth))], lens


def cut_beside(depth, lens, random):
    px = depth.shape[1] // 10
    return (
        (depth[:, px:], lens - [0, 0, px, 0]) if random.random() < 0.5 else (depth[:, :-px], lens)
    )


def rolled(depth, lens, random):
    depth, lens = padded(depth, lens, random, 30)
    turn = cv2.getRotationMatrix2D(lens[2:].tolist(), random.choice([-12, 12]), 1)
    return cv2.warpAffine(depth, turn, depth.shape[::-1], flags=cv2.INTER_NEAREST), lens


def outline(px):
    def change(depth, lens, _):
        far, grow = np.where(depth > 0, depth, 9e3), cv2.erode if px > 0 else cv2.dilate
        moved = grow(far, cv2.getStructuringElement(cv2.MORPH_CROSS, (3, 3)), iterations=abs(px))
        moved = np.where(abs(moved - far) > 25, moved, far)
        return moved * (moved < 9e3), lens

    return change


def relief(factor):
    return lambda depth, lens, _: (
        (nearest(depth) + factor * (depth - nearest(depth))) * (depth > 0),
        lens,
    )


def flying(depth, lens, _):
    """Pixels that straddle an edge read a mix of both sides."""
    return cv2.GaussianBlur(np.where(depth > 0, depth, nearest(depth) + 400), (3, 3), 0.45), lens


def wrong_focal(factor):
    return lambda depth, lens, _: (depth, lens * [factor, factor, 1, 1])


CHANGES = {
    "unchanged": lambda depth, lens, _: (depth, lens),
    "padded with 60 empty pixels": padded,
    "all but the hand masked": masked,
    "0.72 of the size": scaled(0.72),
    "1.2 times the size": scaled(1.2),
    "steps of 10 mm": stepped(10),
    "steps of 20 mm": stepped(20),
    "smoothed by 3 mm": smoothed,
    "noise of 4 mm": noisy(4, 0.3),
    "ripples of 2 mm": noisy(2, 3),
    "20% of pixels lost": holed(0.84, 0.3),
    "5% lost in holes": holed(1.64, 2),
    "half the resolution": halved,
    "twice the resolution": doubled,
    "elsewhere in a whole frame": in_a_corner,
    "a wall close behind": before_a_wall,
    "speckle all around": among_speckle,
    "the lowest fifth cut off": cut_below,
    "a tenth cut off one side": cut_beside,
    "rolled by 12 degrees": rolled,
    "a pixel fatter": outline(1),
    "a pixel thinner": outline(-1),
    "0.8 of the relief": relief(0.8),
    "flying pixels": flying,
    "focal length 15% too long": wrong_focal(1.15),
}
