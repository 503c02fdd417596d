"""WebDataset: tar files in which the members of a sample share the start of their names."""

import io
import tarfile
from collections.abc import Iterator

from ..corpus.reader import Corpus
from ..labels import VISIBLE
from .batch import Batch, File, Format, Indexes, description, png, to_json


def _members(batch: Batch, i: int) -> dict[str, bytes]:
    hands = [
        batch.hand(i, k)
        | {
            "visible": batch.listed("hand_visibility")[i][k] == VISIBLE,
            "keypoints": batch.listed("keypoints")[i][k],
            "visibility": batch.listed("visibility")[i][k],
            "box": batch.listed("boxes")[i][k],
        }
        for k in batch.hands(i, hidden_too=True)
    ]
    images = {f"{name}.png": png(batch[name][i]) for name in (*batch.depths, "parts", "instances")}
    return images | {"json": to_json(batch.sample(i) | {"hands": hands})}


def _shard(batch: Batch, samples: list[int], split: str) -> Iterator[File]:
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w", format=tarfile.USTAR_FORMAT) as archive:
        for i in samples:
            for suffix, content in _members(batch, i).items():
                member = tarfile.TarInfo(f"{batch.key(i)}.{suffix}")
                member.size = len(content)
                archive.addfile(member, io.BytesIO(content))
    yield File(f"{split or 'shard'}-{batch.shard:06d}.tar", buffer.getvalue())


def _indexes(corpus: Corpus, _split: str) -> Indexes:
    return {"about.json": [to_json(description(corpus))]}


WEBDATASET = Format(_shard, _indexes)
