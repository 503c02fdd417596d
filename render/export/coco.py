"""COCO: a 16-bit PNG a frame, and one JSON file a split."""

from collections.abc import Iterator

import cv2
import numpy as np

from ...core.arrays import Bytes, kernel
from ...handmodel import skeleton as sk
from ..corpus.reader import Corpus
from ..labels import HAND, HELD
from .batch import Batch, Entry, File, Format, Indexes, Json, Section, description, png, to_json

_IDS_A_SAMPLE = 10
_CATEGORY = {
    "id": 1,
    "name": "hand",
    "supercategory": "person",
    "keypoints": sk.JOINTS,
    "skeleton": [[a + 1, b + 1] for a, b in sk.BONES],
}


@kernel
def _encode_runs(image: Bytes, value: int, left: int, right: int, text: Bytes) -> tuple[int, int]:
    """Write the runs of `value`, which lies between two columns. Gives their length and the area.

    Runs go down the columns, and begin outside the mask. From the fourth on, each is stored less
    the one two before it, in groups of five bits from the lowest. A group is a character from "0",
    32 further on if another follows.
    """
    height, width = image.shape
    length = area = runs = start = before = last = 0
    inside = False
    for x in range(left, right + 1):
        for y in range(height if x < right else 2):
            # Two places past the last column end any run of the mask, and then the image.
            at = x * height + y if x < right else (right if y == 0 else width) * height
            if x < right and (image[y, x] == value) == inside:
                continue
            if x == right and (at == start or (y == 0 and not inside)):
                continue
            run = at - start
            number, more = run - before if runs > 2 else run, True
            while more:
                group, number = number & 31, number >> 5
                more = number != (-1 if group & 16 else 0)
                text[length] = 48 + group + 32 * more
                length += 1
            area += run * inside
            before, last, runs, start, inside = last, run, runs + 1, at, not inside
    return length, area


def run_lengths(image: Bytes, value: int, box: list[int]) -> tuple[Json, int]:
    """COCO's compressed form of the mask where `image` is `value`, and its area."""
    left, _, width, height = box
    text = np.empty(6 * (width * (height + 2) + 2), np.uint8)
    length, area = _encode_runs(image, value, left, left + width, text)
    return {"size": image.shape, "counts": text[:length].tobytes().decode()}, area


def _annotation(batch: Batch, i: int, hand: int) -> Json:
    instances, box = batch["instances"][i], batch.listed("boxes")[i][hand]
    mask, area = run_lengths(instances, HAND + hand, box)
    points, states = batch.listed("keypoints")[i][hand], batch.listed("visibility")[i][hand]
    keypoints: list[float] = []
    for point, state in zip(points, states, strict=True):
        keypoints += (*point, state) if state else (0, 0, 0)
    annotation = {
        "id": _IDS_A_SAMPLE * batch.rows[i] + hand + 1,  # COCO's tools take 0 for "no match".
        "image_id": batch.rows[i] + 1,
        "category_id": _CATEGORY["id"],
        "iscrowd": 0,
        "bbox": box,
        "area": area,
        "segmentation": mask,
        "keypoints": keypoints,
        "num_keypoints": len(states) - states.count(0),
    } | batch.hand(i, hand)
    if annotation.get("holds"):
        box = list(cv2.boundingRect((instances == HELD + hand).view(np.uint8)))
        if any(box):
            mask, area = run_lengths(instances, HELD + hand, box)
            annotation["held"] = {"bbox": box, "area": area, "segmentation": mask}
    return annotation


def _shard(batch: Batch, samples: list[int], _split: str) -> Iterator[File | Entry]:
    images, (height, width) = [], batch["depth"].shape[1:]
    for i in samples:
        image: Json = {"id": batch.rows[i] + 1, "width": width, "height": height}
        for depth in batch.depths:
            folder, key = ("images", "file_name") if depth == "depth" else (depth, depth)
            image[key] = f"{folder}/{batch.shard:06d}/{batch.key(i)}.png"
            yield File(image[key], png(batch[depth][i]))
        images.append(image | batch.sample(i))
    annotations = [_annotation(batch, i, hand) for i in samples for hand in batch.hands(i)]
    yield Entry("images", to_json(images)[1:-1])
    yield Entry("annotations", to_json(annotations)[1:-1])


def _indexes(corpus: Corpus, split: str) -> Indexes:
    head = to_json({"info": description(corpus), "licenses": [], "categories": [_CATEGORY]})
    pieces: list[bytes | Section] = [
        *(head[:-1], b',"images":[', Section("images", b",")),
        *(b'],"annotations":[', Section("annotations", b","), b"]}\n"),
    ]
    return {f"{split or 'annotations'}.json": pieces}


COCO = Format(_shard, _indexes)
