"""The arrays of a corpus, and how one shard of each becomes a file of zarr 3.

zarr describes the arrays. Its codecs are called directly, which spares a third of the time that
zarr takes to write a shard and two thirds of the time to read one.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import xxhash
from numcodecs import CRC32C, Blosc, Zstd, blosc

from ...core.arrays import Array
from ...handmodel import skeleton as sk
from ...handmodel.mesh import PARTS
from ...handmodel.population import SHAPE
from ..recipe import SENSORS
from ..samples import CROP_PX, Samples

FORMAT, VERSION = "handfarm-corpus", 2
METADATA = "zarr.json"
IMAGES = ("depth", "edges", "parts")
ARRAYS = {
    "depth": "<u2", "edges": "u1", "parts": "u1", "posture": "<i2", "angles": "<f4",
    "joints": "<f4", "shape": "<f4", "side": "u1", "camera": "<f4", "rotation": "<f4",
    "sensor": "u1",
}  # fmt: skip
"""Each array's type, in the order in which the digest takes them."""
COLUMNS = {
    "parts": PARTS,
    "angles": sk.ANGLES,
    "joints": sk.JOINTS,
    "shape": SHAPE,
    "side": ("right", "left"),
    "camera": ("fx", "fy", "cx", "cy"),
    "sensor": SENSORS,
}
"""What an array's columns, or its values, stand for."""
HASH_BYTES = 16

_ROWS = {
    "angles": (len(sk.ANGLES),), "joints": (len(sk.JOINTS), 3), "shape": (len(SHAPE),),
    "camera": (4,), "rotation": (3, 3),
}  # fmt: skip
_CHUNK_PIXELS, _CHUNKS_A_SHARD = 128 * CROP_PX**2, 8
_ABSENT = 2**64 - 1  # in a shard's index, a chunk that lies beyond the last sample
_CRC = CRC32C()
# On noisy depth, zstd takes twice as long as LZ4 to save a quarter of the bytes.
_LZ4: dict[str, Any] = {"cname": "lz4", "clevel": 5, "blocksize": 0}
_DEPTH_CODEC, _OTHER_CODEC = Blosc(**_LZ4, shuffle=Blosc.SHUFFLE), Zstd(level=1)
blosc.use_threads = False  # Threads would order a file's blocks by chance.


def split(rows: slice, step: int) -> list[slice]:
    return [slice(i, min(i + step, rows.stop)) for i in range(rows.start, rows.stop, step)]


def shard_key(name: str, shard: int) -> str:
    """Where in the corpus one shard of an array lies."""
    return f"{name}/c/{shard}" + "/0" * (2 if name in IMAGES else len(_ROWS.get(name, ())))


def arrays_of(samples: Samples) -> dict[str, Array]:
    hands = samples.hands[0]
    arrays = {
        "depth": samples.depth, "edges": samples.edges, "parts": samples.parts,
        "posture": hands.posture, "angles": hands.angles, "joints": hands.joints,
        "shape": hands.shapes.values, "side": hands.left, "camera": samples.lenses,
        "rotation": hands.rotation, "sensor": samples.sensor,
    }  # fmt: skip
    return {name: np.ascontiguousarray(arrays[name], kind) for name, kind in ARRAYS.items()}


def sample_hashes(arrays: Mapping[str, Array]) -> bytes:
    """A hash of each sample's rows, so that a digest knows nothing of shards or codecs."""
    hashes = [xxhash.xxh3_128() for _ in arrays["depth"]]
    for name in ARRAYS:
        for sample, row in zip(hashes, arrays[name].reshape(len(hashes), -1), strict=True):
            sample.update(row.data)
    return b"".join(sample.digest() for sample in hashes)


@dataclass(frozen=True)
class Layout:
    image: tuple[int, int]  # height and width
    shard_samples: int

    @classmethod
    def of(cls, image: tuple[int, int]) -> "Layout":
        return cls(image, max(1, _CHUNK_PIXELS // math.prod(image)) * _CHUNKS_A_SHARD)

    def row(self, name: str) -> tuple[int, ...]:
        """The shape of one sample of an array."""
        return self.image if name in IMAGES else _ROWS.get(name, ())

    def _chunk(self, name: str) -> tuple[int, ...]:
        return (self.shard_samples // (_CHUNKS_A_SHARD if name in IMAGES else 1), *self.row(name))

    def metadata(self, name: str, samples: int) -> bytes:
        """An array's zarr.json."""
        import zarr  # Workers need not wait for it.
        from zarr.codecs import BloscCodec, Crc32cCodec, ZstdCodec

        files: dict[str, Any] = {}
        codec = BloscCodec(**_LZ4, shuffle="shuffle") if name == "depth" else ZstdCodec(level=1)
        zarr.create_array(
            files,
            zarr_format=3,  # whatever the user's configuration of zarr says
            shape=(samples, *self.row(name)),
            dtype=ARRAYS[name],
            chunks=self._chunk(name),
            shards=(self.shard_samples, *self.image) if name in IMAGES else None,
            compressors=[codec, Crc32cCodec()],
            attributes={"format": FORMAT},
        )
        return bytes(files[METADATA].to_bytes())

    def encode(self, name: str, values: Array) -> bytes:
        """The file of a shard that begins with these samples."""
        shape, chunks = self._chunk(name), []
        for rows in split(slice(0, len(values)), shape[0]):
            if len(chunk := values[rows]) < shape[0]:
                chunk = np.zeros(shape, values.dtype)
                chunk[: rows.stop - rows.start] = values[rows]
            chunks.append(_CRC.encode(_codec(name).encode(chunk)))
        if name in IMAGES:
            sizes, index = list(map(len, chunks)), np.full((_CHUNKS_A_SHARD, 2), _ABSENT, "<u8")
            index[: len(sizes)] = np.column_stack([np.cumsum(sizes) - sizes, sizes])
            chunks.append(_CRC.encode(index))
        return b"".join(chunks)

    def decode(self, name: str, content: bytes, rows: slice) -> Array:
        """These rows, counted from its first, of a shard's file that is known to be whole."""
        shape, crc = self._chunk(name), 4
        spans = [[0, len(content)]]
        if name in IMAGES:
            spans = np.frombuffer(content[-16 * _CHUNKS_A_SHARD - crc : -crc], "(2,)<u8").tolist()
        first = rows.start // shape[0]
        spans = spans[first : -(-rows.stop // shape[0])]
        chunks = np.empty((len(spans), *shape), ARRAYS[name])
        for (start, size), chunk in zip(spans, chunks, strict=True):
            _codec(name).decode(content[start : start + size - crc], chunk)
        skipped = first * shape[0]
        return chunks.reshape(-1, *shape[1:])[rows.start - skipped : rows.stop - skipped]


def _codec(name: str) -> Any:
    return _DEPTH_CODEC if name == "depth" else _OTHER_CODEC
