"""Prints the hands that MediaPipe finds in a webcam's frames, or a video's, as a joint stream.

MediaPipe brings its own OpenCV and needs NumPy 1, so give it an environment of its own:

    python -m venv webcam && webcam/bin/pip install mediapipe==0.10.21
    webcam/bin/python examples/webcam.py | handfarm rig run everyday.model -
"""

import argparse
import contextlib
import json
import sys
import time

import cv2
import mediapipe

# MediaPipe names sides as if the image were a mirror's, and the image that it gets here is not.
TRUE_SIDE = {"Left": "right", "Right": "left"}


def hands_in(image, tracker):
    height, width = image.shape[:2]
    found = tracker.process(cv2.cvtColor(image, cv2.COLOR_BGR2RGB))
    sides = found.multi_handedness or ()
    for hand, side in zip(found.multi_hand_landmarks or (), sides, strict=True):
        # Landmarks are fractions of the image, and z is on the scale of x.
        joints = [(joint.x * width, joint.y * height, joint.z * width) for joint in hand.landmark]
        yield {
            "joints_px": [[round(value, 1) for value in joint] for joint in joints],
            "side": TRUE_SIDE[side.classification[0].label],
        }


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("source", nargs="?", default="0", help="a camera's number, or a video")
    parser.add_argument("--mirrored", action="store_true", help="the image is like a mirror's")
    options = parser.parse_args()

    live = options.source.isdecimal()
    capture = cv2.VideoCapture(int(options.source) if live else options.source)
    if not capture.isOpened():
        sys.exit(f"error: {options.source} is not a camera or a video that OpenCV can open.")
    start_s = time.perf_counter()
    with mediapipe.solutions.hands.Hands(max_num_hands=2) as tracker:
        while (image := capture.read()[1]) is not None:
            now_s = time.perf_counter() - start_s
            time_s = now_s if live else capture.get(cv2.CAP_PROP_POS_MSEC) / 1000
            hands = list(hands_in(cv2.flip(image, 1) if options.mirrored else image, tracker))
            print(json.dumps({"time_s": round(time_s, 4), "hands": hands}), flush=True)


if __name__ == "__main__":
    with contextlib.suppress(KeyboardInterrupt, BrokenPipeError):
        main()
