"""Every command and its Python function, on a small input and on one ten times as large.

    python benchmarks/commands.py [NAME...] [--small]

A command's time is that of the whole process. The function runs in this process, after one call to
warm it. `learn` runs for as long as it is told, and `rig capture` for as long as the user holds up
boards, so those two are left out. `watch` is timed until its first event. Each run starts with an
empty cache of samples. `--small` leaves out the large inputs.
"""

import itertools
import os
import subprocess
import sys
import tempfile
import time
from contextlib import chdir
from functools import cache, partial
from pathlib import Path

import cv2
import numpy as np

from handfarm import api
from handfarm.cli.demo import demo
from handfarm.core.camera import Camera
from handfarm.render.recipe import load_recipe
from handfarm.render.samples import Sampler
from handfarm.rig.calibration import calibrate
from handfarm.rig.calibration.graycode import Board, gray_pictures
from handfarm.rig.flashes import write_edges
from handfarm.rig.optics.devices import Device, Rig
from handfarm.rig.record import record
from handfarm.rig.rig_file import write_rig
from handfarm.rig.simulator.flashes import photograph_flashes
from handfarm.rig.simulator.stills import stills
from handfarm.rig.simulator.stripes import photograph_stripes, simulated_rig
from handfarm.rig.stripes.files import decode_file, write_pattern
from handfarm.train.isosom.pictures import draw_map

sys.path.append(str(Path(__file__).absolute().parents[1] / "tests"))
from support.bags import Ros
from support.streams import as_lines, posed

TEN = """
fist = {}
one = { index = "straight" }
two = { index = "straight", middle = "straight" }
pinky = { little = "straight" }
gun = { index = "straight", thumb = "out", pointing = "side" }
hook = { index = "hooked", middle = "hooked" }
pinch = { index = "curved", thumb = { touches = "index" }, palm = "side" }
roof = { index = "bent", middle = "bent", ring = "bent", little = "bent", thumb = "out" }
cup = { index = "curved", middle = "curved", ring = "curved", little = "curved", thumb = "opposed" }
up = { thumb = "out", pointing = "side", palm = "away" }
"""
NUMBERS = itertools.count()


def written(name, text):
    Path(name).write_text(text)
    return name


@cache
def recipe(postures=10):
    rows = TEN.strip().splitlines()
    shapes = itertools.product(("straight", "curled", "hooked"), repeat=4)
    for i, words in enumerate(itertools.islice(shapes, max(postures - 10, 0))):
        rows.append(
            'p{} = {{index = "{}", middle = "{}", ring = "{}", little = "{}"}}'.format(i, *words)
        )
    return written(f"{postures}.toml", "\n".join(["[postures]", *rows[:postures]]))


@cache
def corpus(samples):
    return str(api.generate(recipe(), f"{samples}.zarr", samples=samples).path)


@cache
def model(samples=2000, method="eigenspace"):
    api.train(corpus(samples), name := f"{samples}-{method}.model", method=method)
    return name


@cache
def model_of(name):
    api.train(name, file := f"{Path(name).stem}.model")
    return file


@cache
def kiosk():
    """A rig folder with a gesture, a zone and a cursor."""
    Path("kiosk").mkdir()
    written("kiosk/control.toml", "[zone]\nz_mm = [300, 1200]\n\n[cursor]\n")
    api.deploy(model_of(gestures(1)), "kiosk")
    return "kiosk"


@cache
def frames(count):
    """A dataset of whole 640x480 frames."""
    seen = {"camera": {"frames": "whole", "focal": 525}, "views": {"distance_mm": [500, 900]}}
    known = api.Recipe.from_dict(load_recipe(recipe()).to_dict() | seen)
    for i in range(count):
        (folder := Path(f"frames{count}", known.names[i % 10])).mkdir(parents=True, exist_ok=True)
        cv2.imwrite(str(folder / f"{i}.png"), Sampler(known, 1).draw([i]).depth[0])
    written(f"frames{count}/camera.json", '{"fx": 525, "fy": 525}')
    return f"frames{count}"


@cache
def fists(count):
    """Those frames' fists, as a folder of their own."""
    (folder := Path(f"fists{count}")).mkdir()
    source = Path(frames(300))
    for path in source / "camera.json", *sorted(source.glob("fist/*.png"))[:count]:
        (folder / path.name).write_bytes(path.read_bytes())
    return folder


@cache
def bag(count):
    """Those frames as a ROS 1 bag."""
    ros, paths = Ros(1), sorted(Path(frames(count)).glob("*/*.png"))
    info = "/depth/camera_info", ros.info((525, 525, 319.5, 239.5), (640, 480))
    images = (("/depth/image_raw", ros.image(cv2.imread(path, -1))) for path in paths)
    return ros.write(Path(f"{count}.bag"), (each for image in images for each in (info, image)))


@cache
def stream(count):
    """A tracker's joints. A fist and a pointing hand take turns, for a second each."""
    hands = posed(count // 30, {"fist": {}, "one": {"index": "straight"}})
    return written(f"{count}.jsonl", "\n".join(as_lines(hands.joints.repeat(30, axis=0))) + "\n")


@cache
def gestures(count):
    strokes = "left", "right", "up", "down", "forward"
    paths = [[stroke] for stroke in strokes] + [*map(list, itertools.pairwise(strokes * 2))]
    tables = (f"[gestures.g{i}]\npath = {path}" for i, path in enumerate(paths[:count]))
    return written(f"gestures{count}.toml", "\n".join(tables))


@cache
def optics(pixels):
    """A folder with a RIG of so many pixels, a striped shot, and the flashes' pictures."""
    usual, zoom = simulated_rig(), (pixels / (768 * 576)) ** 0.5
    size = round(768 * zoom), round(576 * zoom)
    camera = Device(*size, Camera.centred(1000 * zoom, *size))
    rig = Rig(camera, usual.projector, usual.projector_from_camera, usual.pattern)
    (folder := Path(f"optics{pixels}")).joinpath("flashes").mkdir(parents=True)
    layers = next(stills(load_recipe(recipe()), 1, 750, seed=3))[0]
    write_rig(folder / "rig.json", rig)
    cv2.imwrite(str(folder / "shot.png"), photograph_stripes(rig, layers))
    for name, picture in photograph_flashes(usual.camera, layers).items():
        cv2.imwrite(str(folder / f"flashes/{name}.png"), cv2.resize(picture, size))
    return folder


@cache
def boards(poses):
    """Gray codes on a 7x5 board of 40 mm squares, from a 320x240 projector."""
    camera, projector = (
        np.array([[f, 0, x], [0, f, 190], [0, 0, 1]]) for f, x in ((700, 240), (420, 160))
    )
    squares = np.pad(np.indices((6, 8)).sum(axis=0) % 2 * 0.7 + 0.2, 2, constant_values=0.9)
    printed = cv2.GaussianBlur(np.kron(squares, np.ones((40, 40))), (0, 0), 1.2)
    for pose in range(poses):
        turn = cv2.Rodrigues(0.5 * np.array([np.cos(2.4 * pose), np.sin(2.4 * pose), 0]))[0]
        plane = np.c_[turn[:, :2], [0, 0, 850] - turn[:, :2] @ [240, 200]]
        moved = cv2.Rodrigues(np.array([0.18, 0.2, 0]))[0] @ plane + np.outer(
            [-170, 0, 30], [0, 0, 1]
        )
        albedo = cv2.warpPerspective(printed, camera @ plane, (480, 360), borderValue=0.9)
        cast = camera @ plane @ np.linalg.inv(projector @ moved)
        (folder := Path(f"boards{poses}/{pose}")).mkdir(parents=True)
        for i, slide in enumerate(gray_pictures((320, 240))):
            lit = albedo * (20 + 0.9 * cv2.warpPerspective(slide, cast, (480, 360)))
            cv2.imwrite(str(folder / f"{i}.png"), lit.astype(np.uint8))
    return folder.parent


def grid(trials):
    settings = f"samples = 600\n[train]\ncomponents = {list(range(20, 20 + trials))}"
    return written("grid.toml", f'recipe = "{recipe(3)}"\n{settings}\n[score]\nsamples = 150')


@cache
def rigdir(samples):
    for each in samples, 1000:
        api.deploy(model(each), f"rig{samples}")
    return f"rig{samples}"


def cases(n, out):
    """For each command, what makes its words and the same job as a call. `n` is 1 or 10."""
    png, samples, pixels = Path(f"{out}.png"), 2000 * n, 768 * 576 * n

    def case(words, function, *arguments, **options):
        return words.format(*arguments).split(), partial(function, *arguments, **options)

    def recognize(model, folder):
        return list(api.recognize_files(model, [folder]))

    def stop(event):
        raise KeyboardInterrupt

    def exporting(form):
        words = f"{{}} -o {{}} --format {form}"
        return lambda: case(words, api.export, corpus(samples), out, format=form)

    calibrating = "{} -o {} --board 7x5 --square 40 --projector 320x240"
    return {
        ("check", "4 postures"): lambda: case("{}", api.check, recipe(4 * n)),
        ("preview", "4 postures"): lambda: case("{} -o {}", api.preview, recipe(4 * n), png),
        ("teach", "3 frames"): lambda: case("{} --name {}", api.teach, fists(3 * n), "mine"),
        ("watch", "4 postures"): lambda: case("{} {}", api.watch, recipe(4 * n), stream(300), stop),
        ("generate", "2,000 samples"): lambda: case(
            f"{{}} -o {{}} --samples {samples}", api.generate, recipe(), out, samples=samples
        ),
        ("verify", "2,000 samples"): lambda: case("{}", api.verify, corpus(samples)),
        ("export", "2,000 samples, to COCO"): exporting("coco"),
        ("export", "2,000 samples, to WebDataset"): exporting("webdataset"),
        ("export", "2,000 samples, to a dataset"): exporting("dataset"),
        ("train", "2,000 samples"): lambda: case("{} -o {}", api.train, corpus(samples), out),
        ("train", "a recipe of 4 postures"): lambda: case(
            "{} -o {}", api.train, recipe(4 * n), out
        ),
        ("train", "a recipe of 1 gesture"): lambda: case("{} -o {}", api.train, gestures(n), out),
        ("map", "600 samples"): lambda: case("{} -o {}", draw_map, model(600 * n, "isosom"), png),
        ("recognize", "30 frames"): lambda: case("{} {}", recognize, model(), frames(30 * n)),
        ("recognize", "30 frames, with pairs"): lambda: case(
            "{} {}", recognize, model_of("two-hands"), frames(30 * n)
        ),
        ("recognize", "a bag of 30 frames"): lambda: case("{} {}", recognize, model(), bag(30 * n)),
        ("recognize", "900 lines of joints"): lambda: case(
            "{} {}", recognize, model(), stream(900 * n)
        ),
        ("diagnose", "30 frames"): lambda: case("{} {}", api.diagnose, model(), frames(30 * n)),
        ("evaluate", "30 frames"): lambda: case("{} {}", api.evaluate, model(), frames(30 * n)),
        ("sweep", "1 trial"): lambda: case("{} -o {}", api.sweep, grid(n), out),
        ("rig calibrate", "4 poses"): lambda: case(
            calibrating, calibrate, boards(4 * n), Path(f"{out}.json"), Board(7, 5), 40, (320, 240)
        ),
        ("rig pattern", "768x576"): lambda: case(
            "{} -o {}", write_pattern, optics(pixels) / "rig.json", png
        ),
        ("rig decode", "768x576"): lambda: case(
            "{} {} -o {}",
            decode_file,
            optics(pixels) / "rig.json",
            optics(pixels) / "shot.png",
            png,
        ),
        ("rig edges", "768x576"): lambda: case(
            "{} -o {}", write_edges, optics(pixels) / "flashes", png
        ),
        ("rig record", "30 frames"): lambda: case(
            "{} -o {} --postures fist", record, frames(30 * n), out, ["fist"]
        ),
        ("rig deploy", "2,000 samples"): lambda: case("{} {}", api.deploy, model(samples), out),
        ("rig rollback", "2,000 samples"): lambda: case("{}", api.rollback, rigdir(samples)),
        ("rig run", "30 frames"): lambda: case("{} {}", api.run, model(), frames(30 * n)),
        ("rig run", "a bag of 30 frames"): lambda: case("{} {}", api.run, model(), bag(30 * n)),
        ("rig run", "900 lines of joints"): lambda: case(
            "{} {}", api.run, model(), stream(900 * n)
        ),
        ("rig run", "the same, with a gesture and a cursor"): lambda: case(
            "{} {}", api.run, kiosk(), stream(900 * n)
        ),
        ("rig run", "`sim:` of 2 postures"): lambda: case(
            "{} {}", api.run, model(), "sim:" + ",".join(["fist,one"] * n)
        ),
        ("demo", "one size"): lambda: case("-o {}", demo, Path(out)),
    }


def timed_command(words):
    start = time.perf_counter()
    done = subprocess.run(["handfarm", *words], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return f"{time.perf_counter() - start:.2f} s"


def timed_watch(words):
    start = time.perf_counter()
    with subprocess.Popen(["handfarm", *words], stdout=subprocess.PIPE) as process:
        event, seconds = process.stdout.readline(), time.perf_counter() - start
        process.terminate()
        process.communicate()
    assert event
    return f"{seconds:.2f} s"


def timed_call(call):
    start = time.perf_counter()
    call()
    return f"{time.perf_counter() - start:.2f} s"


def main(names, sizes):
    def new(key, n):
        made = cases(n, f"out{next(NUMBERS)}")[key]()
        os.environ["HANDFARM_CACHE"] = str(Path(f"cache{next(NUMBERS)}").absolute())
        return made

    os.environ["HANDFARM_CACHE"] = str(Path("cache").absolute())
    one = next(Path(frames(30)).glob("one/*.png"))
    list(api.recognize_files(model(), [one]))  # Compiles.
    print("--help:", timed_command(["--help"]))
    print("recognize, one frame:", timed_command(["recognize", model(), one]))
    print("\n| | small | command | function | 10x, command | function |\n" + "|---" * 6 + "|")
    for name, small in (key for key in cases(1, "") if not names or key[0] in names):
        cells, key = [], (name, small)
        if name != "demo":
            new(key, 1)[1]()
        timed = timed_watch if name == "watch" else timed_command
        for n in (1,) if name == "demo" else sizes:
            cells += timed(name.split() + new(key, n)[0]), timed_call(new(key, n)[1])
        print(f"| `{name}` | {small} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch, chdir(scratch):
        main(set(sys.argv[1:]) - {"--small"}, (1,) if "--small" in sys.argv else (1, 10))
