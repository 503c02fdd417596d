"""Folders of labelled frames."""

import json

import cv2


def write_dataset(folder, frames_by_name):
    for name, frames in frames_by_name.items():
        (folder / name).mkdir(parents=True)
        for i, frame in enumerate(frames):
            (folder / name / f"{i}.png").write_bytes(
                cv2.imencode(".png", frame.depth.astype("u2"))[1]
            )
    (folder / "camera.json").write_text(json.dumps({"fx": 480, "fy": 480}))
    return folder
