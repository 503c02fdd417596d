"""handfarm's own datasets: a folder of frames a posture, with camera files and labels.jsonl."""

import re
from collections.abc import Iterator

from ...core.errors import HandfarmError
from ...core.frames.datasets import SIMULATED_MARK
from ...handmodel import skeleton as sk
from ..corpus.reader import Corpus
from ..labels import VISIBLE
from .batch import Batch, Entry, File, Format, Indexes, Section, lens_of, png, to_json

_NO_FOLDER = re.compile(r'^\.|[/\\:*?"<>|]|\.$')  # Hidden, or impossible on some system.


def _has_one_camera(corpus: Corpus) -> bool:
    camera = corpus.recipe.settings.camera
    return camera.frames == "whole" and camera.focal[0] == camera.focal[1]


def _shard(batch: Batch, samples: list[int], split: str) -> Iterator[File | Entry]:
    """A frame's camera file is in its folder, so a frame with its own camera has its own folder."""
    top, one_camera, lines = f"{split}/" * bool(split), _has_one_camera(batch.corpus), []
    centres = sk.palm_centre(batch["hand_joints"].astype(float)).round(2).tolist()
    for i in samples:
        folders = [batch.posture(i, 0), None if one_camera else batch.key(i)]
        folder = "".join(f"{name}/" for name in folders if name)
        file = f"{folder}{batch.key(i)}.png"
        if not one_camera:
            yield File(f"{top}{folder}camera.json", to_json(batch.camera(i)))
        yield File(top + file, png(batch["depth"][i]))
        for hand in batch.hands(i):
            tips = [
                state == VISIBLE for state in batch.listed("visibility")[i][hand][sk.FINGERTIPS]
            ]
            label = {"file": file, "centre_mm": centres[i][hand], "tips_visible": tips}
            label["person"] = batch.listed("person")[i]
            lines.append(to_json(label | batch.hand(i, hand)) + b"\n")
    yield Entry("labels", b"".join(lines))


def _indexes(corpus: Corpus, split: str) -> Indexes:
    if unfit := [name for name in corpus.names if _NO_FOLDER.search(name)]:
        raise HandfarmError(
            f'{corpus.path}: the posture "{unfit[0]}" cannot name a folder. '
            'Rename it, or use `format="coco"`.'
        )
    files: Indexes = {
        "labels.jsonl": [Section("labels")],
        SIMULATED_MARK: [b"handfarm generated these frames. They are not real captures.\n"],
    }
    if _has_one_camera(corpus):
        lens = corpus.read("camera", slice(1))[0].astype(float).round(4).tolist()
        values = *corpus.attributes["image"], *lens
        camera = dict(zip(("height", "width", "fx", "fy", "cx", "cy"), values, strict=True))
        files["camera.json"] = [to_json(camera | lens_of(corpus))]
    return {f"{split}/" * bool(split) + name: pieces for name, pieces in files.items()}


DATASET = Format(_shard, _indexes)
