"""The stripe decoder: its error and speed in simulation, and on real captures.

    python benchmarks/stripes.py [DATA]

DATA holds `stripes-sphere`, `stripes-hand` and `gray-code`. The peer in the timing is OpenCV's
block matcher, which gets the picture and the pattern's view of a wall as its stereo pair. Times
are CPU time.
"""

import itertools
import sys
import tempfile
import time
from pathlib import Path

import cv2
import numpy as np
import trimesh

from handfarm.core.camera import unproject
from handfarm.handmodel.mesh import PALM_PART
from handfarm.render.recipe import load_recipe
from handfarm.rig.calibration import calibrate
from handfarm.rig.calibration.graycode import Board
from handfarm.rig.optics.photos import read_photo
from handfarm.rig.rig_file import read_rig
from handfarm.rig.simulator.lighting import SLEEVE_PART, Studio, draw
from handfarm.rig.simulator.stills import backdrop, solid, stills
from handfarm.rig.simulator.stripes import photograph_stripes, simulated_rig
from handfarm.rig.stripes.decoder import Decoder
from handfarm.rig.stripes.reader import StripeReader

RIG, HANDS, GROSS_MM = simulated_rig(), 48, 10
SPHERE_MM, RADIUS_MM = np.array([7.1, -22.0, 859.7]), 97.0
# The striped skin of hand.jpg, outlined by a model, in a picture 1270 pixels wide.
SKIN = [
    *(85, 255, 290, 255, 350, 222, 440, 208, 740, 208, 783, 245, 775, 285, 840, 325, 835, 380),
    *(805, 400, 842, 440, 825, 495, 800, 508, 826, 540, 810, 595, 680, 640, 620, 618, 400, 598),
    *(230, 550, 125, 540, 95, 440),
]
STUDIOS = {
    "dark skin": Studio(skin=(0.06, 0.09, 0.18)),
    "a blue room": Studio(scene=(0.7, 0.4, 0.15)),
    "6 times the room's light": Studio(ambient=0.5),
    "30% crosstalk": Studio(crosstalk=0.3),
    "3 times the lamp": Studio(lamp=4.5),
    "a fifth of the exposure": Studio(lamp=0.3, ambient=0.016),
    "blur of 1.1 px": Studio(blur_px=1.1),
}


def rms(values):
    return np.sqrt(np.mean(np.square(values)))


def errors(name, scenes, studio, rim_rows=0):
    decoder, found = Decoder(RIG), []
    for seed, layers in enumerate(scenes):
        depth = decoder.depth(
            decoder.identify(photograph_stripes(RIG, layers, seed, studio)), rim_rows
        )
        true, parts = draw(layers, RIG.camera)
        found.append(
            np.where(depth, depth - true, np.nan)[(parts >= PALM_PART) & (parts < SLEEVE_PART)]
        )
    given = (every := np.concatenate(found))[np.isfinite(every)]
    gross = abs(given) > GROSS_MM
    print(
        f"{name}: read {len(given) / len(every):.3f}, rms {rms(given):.2f} mm, off by over "
        f"{GROSS_MM} mm {gross.mean():.4f}, rms of the rest {rms(given[~gross]):.2f} mm"
    )


def milliseconds(function, *arguments):
    times = []
    for _ in range(21):
        start = time.process_time()
        function(*arguments)
        times.append(time.process_time() - start)
    return 1000 * np.median(times)


def speed(hands):
    cv2.setNumThreads(1)
    decoder, matcher = Decoder(RIG), cv2.StereoBM.create(numDisparities=192, blockSize=9)
    wall = photograph_stripes(RIG, [backdrop(1000)])[..., 1].copy()
    for name, layers in (
        ("an arm alone", hands[0][1:]),
        ("before a wall", [*hands[0], backdrop(1300)]),
    ):
        picture = photograph_stripes(RIG, layers)
        ours = milliseconds(decoder.decode, picture)
        peer = milliseconds(matcher.compute, picture[..., 1].copy(), wall)
        print(f"{name}: {ours:.1f} ms on one core, {peer / ours:.1f} times StereoBM's speed")
        print(f"  for recognition: {milliseconds(StripeReader(RIG), picture):.1f} ms")


def sphere(folder):
    decoder, picture = Decoder(read_rig(folder / "rig.json")), read_photo(folder / "capture.png")

    def points(picture):
        frame = decoder.decode(picture)
        y, x = np.nonzero(frame.depth)
        found = unproject(frame.camera.lens, np.column_stack([x, y]), frame.depth[y, x])
        return found, abs(np.linalg.norm(found - SPHERE_MM, axis=1) - RADIUS_MM) <= 3

    found, near = points(picture)
    fit = np.linalg.lstsq(np.c_[2 * found, np.ones(len(found))], (found**2).sum(axis=1))[0]
    radius = np.sqrt(fit[3] + fit[:3] @ fit[:3])
    print(
        f"sphere: radius {radius:.2f} mm, rms "
        f"{rms(np.linalg.norm(found - fit[:3], axis=1) - radius):.2f} mm, {near.sum()} within 3 mm "
        f"({near.mean():.4f}), {milliseconds(decoder.decode, picture):.1f} ms"
    )
    spoilt = []
    for gains in itertools.product((0.5, 0.75, 1), repeat=3):
        scaled = np.rint(picture * gains).astype(np.uint8)
        jpeg = cv2.imencode(".jpg", scaled, [cv2.IMWRITE_JPEG_QUALITY, 95])[1]
        spoilt.append(points(cv2.imdecode(jpeg, cv2.IMREAD_COLOR))[1])
    print(f"  scaled, JPEG: at least {min(map(np.sum, spoilt))} ({min(map(np.mean, spoilt)):.4f})")


def hand(folder):
    decoder = Decoder(read_rig(folder / "rig.json"))
    starts, _, places, *_ = decoder.identify(read_photo(folder / "wall.jpg"))
    rows = [row for row in np.split(places, starts[1:-1]) if len(row) > 62]
    print(
        f"wall: {len(np.unique(places))} edges; of {len(rows)} rows, "
        f"{np.mean([np.all(np.diff(row) > 0) for row in rows]):.3f} are in order and "
        f"{np.mean([len(row) == 124 for row in rows]):.3f} have all; a mean of "
        f"{np.mean(list(map(len, rows))):.1f} a row"
    )
    picture = read_photo(folder / "hand.jpg")
    columns, skin = decoder.columns(decoder.identify(picture)), np.zeros(picture.shape[:2], "u1")
    cv2.fillPoly(skin, [(np.reshape(SKIN, (-1, 2)) * skin.shape[1] / 1270).astype(np.int32)], 1)
    read = np.isfinite(columns) & (skin > 0)
    disordered = sum(np.any(np.diff(row[ok]) < 0) for row, ok in zip(columns, read, strict=True))
    print(
        f"fist: {read.sum() / skin.sum():.3f} of the skin, {disordered} rows out of order, "
        f"{milliseconds(decoder.decode, picture):.0f} ms"
    )
    for gain in (1.5, 2.5):
        bright = decoder.columns(decoder.identify(cv2.convertScaleAbs(picture, alpha=gain)))
        shifts = abs(bright - columns)[np.isfinite(bright + columns)]
        print(
            f"  {gain} times as bright: {len(shifts) / np.isfinite(columns).sum():.3f} are kept, "
            f"{np.mean(shifts > decoder.rig.pattern.pitch / 2):.4f} of them half a stripe off"
        )


if __name__ == "__main__":
    hands = [layers for layers, _ in stills(load_recipe("asl"), HANDS, 1000)]
    speed(hands)
    slab = trimesh.creation.box(bounds=[[-300, -250, 1000], [300, 250, 1001]])
    ball = trimesh.creation.icosphere(5, 100).apply_translation([0, 0, 1100])
    errors("a board", [[solid(slab, PALM_PART)]], Studio())
    errors("a ball", [[solid(ball, PALM_PART)]], Studio())
    for name, scenes in (("alone", [layers[1:] for layers in hands]), ("in rooms", hands)):
        errors(f"hands {name}", scenes, Studio())
        errors("  without two rows of rim", scenes, Studio(), rim_rows=2)
    for name, studio in STUDIOS.items():
        errors(f"  with {name}", hands[: HANDS // 2], studio)
    for data in map(Path, sys.argv[1:]):
        sphere(data / "stripes-sphere")
        hand(data / "stripes-hand")
        with tempfile.TemporaryDirectory() as scratch:
            print(calibrate(data / "gray-code", Path(scratch, "rig"), Board(9, 7), 75, (1024, 768)))
