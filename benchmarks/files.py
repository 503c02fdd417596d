"""Files as users have them: real ones against their known readings, and letters in every form.

    python benchmarks/files.py ASL_MODEL DATA

DATA holds `files/` and the dataset `asl-letters/`. The exit status tells whether all is well.
"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

import cv2
import numpy as np
import yaml

from handfarm.core.frames.cameras.file import read_camera_file
from handfarm.core.frames.listing import find_frames
from handfarm.core.frames.reader import FrameReader
from handfarm.core.frames.recordings import read_recording

EVERY, FOCAL = 25, 580
FOCALS = {"ros.yaml": 1168.68, "opencv.yaml": 366.95, "open3d.json": 525, "matrix.txt": 585}


def recognize(*arguments):
    command = ["handfarm", "recognize", *map(str, arguments), "--json"]
    done = subprocess.run(command, capture_output=True, text=True)
    return [json.loads(line) for line in done.stdout.splitlines()], done.stderr, done.returncode


def readings(model, folder):
    """Yields each file's name, and whether it is read or refused as it should be."""
    camera = folder / "camera-matrix.txt"
    for name in "d435.bag", "d435.db3":
        frames = [timed.frame for timed in read_recording(folder / name)]
        sums = [frame.depth.sum(dtype=float) for frame in frames]
        lens = np.allclose(frames[0].camera.lens, [390.431, 390.431, 331.388, 242.187], atol=1e-3)
        yield name, lens and sums == [357542766, 358061319]
    for name, focal in FOCALS.items():
        yield f"camera-{name}", abs(read_camera_file(folder / f"camera-{name}").fx - focal) < 0.01
    for name, unit, median in ("tum-fifths-of-mm.png", 0.2, 2415), ("kinect-mm.tiff", None, 878):
        depth = FrameReader(camera, unit).read(folder / name).depth
        yield name, abs(np.median(depth[depth > 0]) - median) < 1
    raw = cv2.imread(str(path := folder / "invalid-65535.png"), cv2.IMREAD_UNCHANGED)
    yield path.name, np.array_equal(FrameReader(camera).read(path).depth, raw * (raw != 65535))
    answers, errors, status = recognize(
        model, *[folder / "tum-fifths-of-mm.png"] * 2, "--camera", camera
    )
    empty = [answer["hands"] for answer in answers] == [[], []]
    yield "tum, as millimetres", empty and errors.count("--depth-unit") == 1 and not status
    _, errors, status = recognize(model, folder / "colourised.png", "--camera", camera)
    yield "colourised.png", status == 1 and "holds no distances" in errors


def metres(depth):
    return np.where(depth > 0, depth / 1000, np.nan).astype(np.float32)


def forms(depth):
    """By form: the frame's file name and values, and its camera file's name and text."""
    height, width = depth.shape
    matrix = np.array([[FOCAL, 0, (width - 1) / 2], [0, FOCAL, (height - 1) / 2], [0, 0, 1]])
    ours = {"fx": FOCAL, "fy": FOCAL}
    frames = {
        "16-bit PNG": ("a.png", depth),
        "PGM": ("a.pgm", depth),
        "16-bit TIFF": ("a.tif", depth),
        "float TIFF, NaN": ("a.tiff", metres(depth)),
        ".npy, NaN": ("a.npy", metres(depth)),
        ".npy, trailing axis": ("a.npy", (depth / 1000)[..., None]),
        "65535 for no reading": ("a.png", np.where(depth > 0, depth, 65535).astype(np.uint16)),
        "upper case, non-ASCII": ("größe 手 1.PNG", depth),
        "mirrored": ("a.png", depth[:, ::-1]),
    }
    made = {form: (*frame, "camera.json", json.dumps(ours)) for form, frame in frames.items()}
    for unit in 0.125, 0.2:
        steps = np.minimum(np.rint(depth / unit), 65535).astype(np.uint16)
        text = json.dumps(ours | {"depth_unit_mm": unit})
        made[f"units of {unit} mm"] = "a.png", steps, "camera.json", text
    ros = {
        "image_width": width,
        "image_height": height,
        "camera_matrix": {"data": matrix.ravel().tolist()},
    }
    open3d = {"width": width, "height": height, "intrinsic_matrix": matrix.T.ravel().tolist()}
    cameras = {
        "ROS": ("camera.yaml", yaml.dump(ros)),
        "Open3D": ("camera.json", json.dumps(open3d)),
        "matrix": ("camera.txt", "\r\n".join(" ".join(map(str, row)) for row in matrix)),
    }
    for suffix in "yml", "xml":
        storage = cv2.FileStorage(f".{suffix}", cv2.FILE_STORAGE_WRITE | cv2.FILE_STORAGE_MEMORY)
        storage.write("camera_matrix", matrix)
        cameras[f"OpenCV .{suffix}"] = f"camera.{suffix}", storage.releaseAndGetString()
    return made | {form: ("a.png", depth, *camera) for form, camera in cameras.items()}


def letters(model, dataset, scratch):
    """Yields each form, and the share of frames that keep their first candidate in it."""
    originals = find_frames([dataset])[::EVERY]
    for number, path in enumerate(originals):
        made = forms(cv2.imread(str(path), cv2.IMREAD_UNCHANGED))
        for form, (name, pixels, camera, text) in made.items():
            (folder := scratch / form.lstrip(".") / f"frame{number}").mkdir(parents=True)
            (folder / camera).write_text(text)
            for stray in "Thumbs.db", f"._{name}":
                (folder / stray).write_text("stray")
            if name.endswith(".npy"):
                np.save(folder / name, pixels)
            else:
                (folder / name).write_bytes(cv2.imencode(Path(name).suffix, pixels)[1])
    answers, errors, _ = recognize(
        model, *originals, *(scratch / form.lstrip(".") for form in made)
    )
    assert not errors, errors
    firsts = [a["hands"][0]["candidates"][0]["posture"] if a["hands"] else "" for a in answers]
    expected, *rest = np.reshape(firsts, (-1, len(originals)))
    yield from zip(made, (np.mean(own == expected) for own in rest), strict=True)


if __name__ == "__main__":
    model, data, passed = sys.argv[1], Path(sys.argv[2]), []
    for name, right in readings(model, data / "files"):
        print(f"{name:28}{'right' if right else 'WRONG'}")
        passed.append(right)
    with tempfile.TemporaryDirectory() as scratch:
        for form, share in letters(model, data / "asl-letters", Path(scratch)):
            print(f"{form:28}{share:.1%}")
            passed.append(share >= (0.99 if form == "mirrored" else 1))
    sys.exit(not all(passed))
