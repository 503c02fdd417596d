"""Users' frames and camera files against their known readings, and mounts against controls.

    python benchmarks/layouts.py ASL_MODEL EVERYDAY_MODEL CASES

CASES is the folder of users' set-ups. The exit status tells whether all is well.
"""

import json
import sys
import tempfile
from pathlib import Path

import numpy as np

from handfarm.core.errors import HandfarmError
from handfarm.core.frames import FrameReader
from handfarm.core.frames.cameras.file import read_camera_file
from handfarm.core.frames.formats import decode
from handfarm.recognize.recognizer import Recognizer

LENS = np.array([476.007, 476.007, 313.683, 242.755])
WHOLE, HALF = (52431803, LENS), (13102864, LENS / 2)
DIALECTS = (
    "bop.json control.json four-by-four.txt orbbec-ros2.yaml orbbec.json record3d.json "
    "realsense-depth-scale.json realsense-sdk.json realsense-viewer.json"
)
ARRAYS = "control.png float-mm.npy frame.npz stack.npy three-equal-channels.png"
OPEN_HANDS = [  # frames, their camera file, and the first frame's sum and lens
    *(("camera-files/hand.png", f"camera-files/{name}", *WHOLE) for name in DIALECTS.split()),
    *((f"arrays/{name}", None, *HALF) for name in ARRAYS.split()),
    ("arrays/cloud.ply", None, 3171370, LENS / 2),  # the control's readings under 700 mm
    ("stated-unit", None, *WHOLE),
    ("decimated/half.png", "decimated/binned.yaml", *HALF),
    ("mixed-streams/with-ir", None, *HALF),
    ("mixed-streams/with-colour", None, *HALF),
]
REAL = [
    ("exr", None, 334636948, [921, 921, 642, 359]),
    ("organised-pcd", None, 269271272, [525, 525, 320, 240]),
    ("text-depth/hand.txt", None, 69209730, [241.42, 241.42, 160, 120]),
    # Less the values over 32 m, which are no reading.
    ("viewer-snapshot", None, 834296979, [600.863, 600.863, 319.606, 244.781]),
]
REFUSED = [
    ("camera-files/hand.png", "camera-files/orbbec-ros2-empty.yaml", "matrix is empty"),
    ("decimated/third.png", "decimated/full-size.yaml", "is for 640x480"),
    ("decimated/quarter.png", "decimated/unsized.txt", "another resolution"),
    ("byte-swapped-pgm", None, "byte order"),
    ("viewer-snapshot/1_Depth.png", None, "1_Depth.raw"),
    ("exr", "camera-files/real/depthai.json", "#right"),
]


def first_frame(cases, frames, camera):
    reader = FrameReader(camera and cases / camera)
    return reader.read(reader.find(cases / frames)[0])


def readings(cases, recognizer):
    """Yields each case, and whether it is read or refused as it should be."""
    for case in OPEN_HANDS + REAL:
        frames, camera, total, lens = case
        frame = first_frame(cases, frames, camera)
        right = np.isclose(frame.depth.sum(dtype=float), total, rtol=2e-6)
        right &= np.allclose(frame.camera.lens, lens, atol=0.01)
        if any(case is known for known in OPEN_HANDS):
            right &= [(h.posture, h.side) for h in recognizer.recognize(frame)] == [
                ("five", "right")
            ]
        yield camera or frames, right
    for frames, camera, cause in REFUSED:
        try:
            first_frame(cases, frames, camera)
            yield camera or frames, False
        except HandfarmError as error:
            yield f"{camera or frames}, refused", cause in str(error)
    yield (
        "1_Depth.raw, stored",
        decode(cases / "viewer-snapshot/1_Depth.raw").pixels.sum() == 904517232,
    )
    azure = read_camera_file(cases / "azure-mkv/extracted/calibration.json", (640, 576))
    known = read_camera_file(cases / "azure-mkv/extracted/by-hand.json")
    same = np.allclose(azure.camera(640, 576).lens, known.camera(640, 576).lens, atol=1e-3)
    yield "calibration.json", same and azure.distortion == known.distortion
    l515 = read_camera_file(cases / "camera-files/real/realsense-l515.json")
    yield (
        "realsense-l515.json",
        (round(l515.fx, 2), l515.width, l515.depth_unit_mm) == (676.81, 960, 0.25),
    )
    oak = read_camera_file(cases / "camera-files/real/depthai.json#right", (1280, 720))
    yield "depthai.json#right", round(oak.fx, 2) == 573.71


def against_control(recognizer, folder, mount):
    """Whether all postures and sides agree with the control's, and how far the centres move."""
    with tempfile.TemporaryDirectory() as scratch:
        camera = Path(scratch, "camera.json")
        camera.write_text(json.dumps(json.loads((folder / "camera.json").read_text()) | mount))
        reader = FrameReader(camera)
    same, furthest = True, 0.0
    for path in reader.find(folder):
        ours = recognizer.recognize(reader.read(path))
        known = recognizer.recognize(FrameReader().read(folder.parent / "control" / path.name))
        same &= [(h.posture, h.side) for h in ours] == [(h.posture, h.side) for h in known]
        moves = (
            np.linalg.norm(a.centre_mm - b.centre_mm) for a, b in zip(ours, known, strict=False)
        )
        furthest = max([furthest, *moves])
    return same, furthest


def main(asl, everyday, cases):
    cases, letters, signs = Path(cases), Recognizer(asl), Recognizer(everyday)
    results = list(readings(cases, signs))
    for recognizer, folder, mount in (
        (letters, "upside-down/frames", {"rotation": 180}),
        (letters, "upside-down/on-its-side", {"rotation": 90}),
        (signs, "range-not-z/frames", {"range": True}),
    ):
        same, furthest = against_control(recognizer, cases / folder, mount)
        results.append((f"{folder}, centres within {furthest:.1f} mm", same))
    for name, right in results:
        print(f"{name:60}{'right' if right else 'WRONG'}")
    return not all(right for _, right in results)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
