"""How the arrays of a corpus are described, and how one shard of each becomes a file of zarr 3.

zarr describes the arrays. Its codecs are called directly, which saves a third of the time that
zarr takes to write a shard and two thirds of the time to read one.
"""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Any

import numpy as np
import xxhash
from numcodecs import CRC32C, Blosc, Zstd, blosc

from ...core.arrays import Array

FORMAT, VERSION = "handfarm-corpus", 2
METADATA = "zarr.json"
SAMPLES = "sample"
"""The name of the main series, and of its arrays' first axis."""
OF_A_HAND = ("posture", "angles", "joints", "shape", "side", "rotation")
"""The basic arrays that describe the first hand. With "hand_" before them, they describe all."""
HASH_BYTES = 16
CHUNKS_A_SHARD = 8

_CHUNK_PIXELS, _CHUNK_IMAGES = 2 * 128**3, 128
_SHORT_ROW_BYTES = 4096  # Such rows are quicker to join than to hash one by one.
_ABSENT = 2**64 - 1  # in a shard's index, a chunk that lies beyond the last sample
_CRC, _CRC_BYTES = CRC32C(), 4
# Of the codecs that zarr's specification has, this one stores depth best for its time.
_BLOSC: dict[str, Any] = {"cname": "zstd", "clevel": 1, "blocksize": 1 << 20}
_DEPTH_CODEC, _OTHER_CODEC = Blosc(**_BLOSC, shuffle=Blosc.BITSHUFFLE), Zstd(level=1)
blosc.use_threads = False  # Threads would order a file's blocks by chance.


def split(rows: slice, step: int) -> list[slice]:
    return [slice(i, min(i + step, rows.stop)) for i in range(rows.start, rows.stop, step)]


def images_a_shard(image: Sequence[int]) -> int:
    """1,024 crops, or as many larger frames as have twice the pixels: 104 of 640 by 480."""
    return min(max(1, _CHUNK_PIXELS // math.prod(image)), _CHUNK_IMAGES) * CHUNKS_A_SHARD


@dataclass(frozen=True)
class ArraySpec:
    """One array: its type, and the name and length of each axis of one of its rows."""

    name: str
    dtype: str
    axes: tuple[str, ...] = ()
    row: tuple[int, ...] = ()

    @classmethod
    def of(cls, name: str, dtype: str, **axes: int) -> "ArraySpec":
        return cls(name, dtype, tuple(axes), tuple(axes.values()))

    @property
    def is_image(self) -> bool:
        """Images are stored in several chunks a shard, so that a few can be read alone."""
        return self.axes == ("y", "x")

    @property
    def is_depth(self) -> bool:
        return self.is_image and self.dtype == "<u2"

    @property
    def codec(self) -> Any:
        return _DEPTH_CODEC if self.is_depth else _OTHER_CODEC

    def key(self, shard: int) -> str:
        """Where in the corpus one shard of the array lies."""
        return f"{self.name}/c/{shard}" + "/0" * len(self.row)


@dataclass(frozen=True)
class Layout:
    """A series: arrays that have the same rows, and are cut into shards together."""

    series: str  # names the first axis
    arrays: tuple[ArraySpec, ...]  # in the order in which the digest takes them
    shard_samples: int

    @classmethod
    def from_json(cls, series: str, stated: Mapping[str, Any]) -> "Layout":
        arrays = stated["arrays"].items()
        specs = (ArraySpec.of(name, array["type"], **array["axes"]) for name, array in arrays)
        return cls(series, tuple(specs), stated["shard_samples"])

    def to_json(self) -> dict[str, Any]:
        arrays = {
            array.name: {"type": array.dtype, "axes": dict(zip(array.axes, array.row, strict=True))}
            for array in self.arrays
        }
        return {"shard_samples": self.shard_samples, "arrays": arrays}

    def __getitem__(self, name: str) -> ArraySpec:
        return next(array for array in self.arrays if array.name == name)

    @property
    def names(self) -> list[str]:
        return [array.name for array in self.arrays]

    @property
    def chunk_images(self) -> int:
        return self.shard_samples // CHUNKS_A_SHARD

    def _chunk(self, array: ArraySpec) -> tuple[int, ...]:
        return (self.chunk_images if array.is_image else self.shard_samples, *array.row)

    def metadata(self, name: str, samples: int) -> bytes:
        """An array's zarr.json."""
        import zarr  # Workers need not wait for it.
        from zarr.codecs import BloscCodec, Crc32cCodec, ZstdCodec

        array = self[name]
        files: dict[str, Any] = {}
        codec = BloscCodec(**_BLOSC, shuffle="bitshuffle") if array.is_depth else ZstdCodec(level=1)
        zarr.create_array(
            files,
            zarr_format=3,  # whatever the user's configuration of zarr says
            shape=(samples, *array.row),
            dtype=array.dtype,
            chunks=self._chunk(array),
            shards=(self.shard_samples, *array.row) if array.is_image else None,
            compressors=[codec, Crc32cCodec()],
            dimension_names=(self.series, *array.axes),  # xarray needs them.
            attributes={"format": FORMAT},
        )
        return bytes(files[METADATA].to_bytes())

    def _encoded(self, array: ArraySpec, values: Array) -> bytes:
        """The chunk that begins with these rows."""
        if len(values) < (shape := self._chunk(array))[0]:
            values, given = np.zeros(shape, values.dtype), values
            values[: len(given)] = given
        return bytes(_CRC.encode(array.codec.encode(values)))

    def encode(self, pieces: Iterable[Mapping[str, Array]]) -> tuple[dict[str, bytes], bytes]:
        """Each array's file for a shard that begins with these samples, and their hashes.

        If there are images, each piece but the last has `chunk_images` rows. It is encoded at once,
        while it is in the processor's cache.
        """
        kept: dict[str, list[Any]] = {name: [] for name in self.names}
        hashes = []
        for piece in pieces:
            arrays = {a.name: np.ascontiguousarray(piece[a.name], a.dtype) for a in self.arrays}
            hashes.append(sample_hashes(arrays))
            for array, values in zip(self.arrays, arrays.values(), strict=True):
                kept[array.name].append(self._encoded(array, values) if array.is_image else values)
        files = {
            a.name: _indexed(own) if a.is_image else self._encoded(a, np.concatenate(own))
            for a, own in zip(self.arrays, kept.values(), strict=True)
        }
        return files, b"".join(hashes)

    def decode(self, name: str, content: bytes, rows: slice) -> Array:
        """These rows, counted from its first, of a shard's file that is known to be whole."""
        array, spans = self[name], [[0, len(content)]]
        shape = self._chunk(array)
        if array.is_image:
            index = content[-16 * CHUNKS_A_SHARD - _CRC_BYTES : -_CRC_BYTES]
            spans = np.frombuffer(index, "(2,)<u8").tolist()
        first = rows.start // shape[0]
        spans = spans[first : -(-rows.stop // shape[0])]
        chunks = np.empty((len(spans), *shape), array.dtype)
        for (start, size), chunk in zip(spans, chunks, strict=True):
            array.codec.decode(memoryview(content)[start : start + size - _CRC_BYTES], chunk)
        skipped = first * shape[0]
        return chunks.reshape(-1, *shape[1:])[rows.start - skipped : rows.stop - skipped]


def _indexed(chunks: list[bytes]) -> bytes:
    sizes, index = list(map(len, chunks)), np.full((CHUNKS_A_SHARD, 2), _ABSENT, "<u8")
    index[: len(sizes)] = np.column_stack([np.cumsum(sizes) - sizes, sizes])
    return b"".join([*chunks, _CRC.encode(index)])


def basic_arrays(image: Sequence[int]) -> tuple[ArraySpec, ...]:
    """The arrays that every corpus has. One of format 1 has only these, and does not list them."""
    height, width = image
    return (
        ArraySpec.of("depth", "<u2", y=height, x=width),
        ArraySpec.of("edges", "u1", y=height, x=width),
        ArraySpec.of("parts", "u1", y=height, x=width),
        ArraySpec.of("posture", "<i2"),
        ArraySpec.of("angles", "<f4", angle=26),
        ArraySpec.of("joints", "<f4", joint=21, xyz=3),
        ArraySpec.of("shape", "<f4", proportion=30),
        ArraySpec.of("side", "u1"),
        ArraySpec.of("camera", "<f4", intrinsic=4),
        ArraySpec.of("rotation", "<f4", xyz=3, hand_axis=3),
        ArraySpec.of("sensor", "u1"),
    )


def sample_hashes(arrays: Mapping[str, Array]) -> bytes:
    """A hash of each sample's rows, so that a digest does not depend on shards or codecs."""
    hashes = [xxhash.xxh3_128() for _ in next(iter(arrays.values()))]
    tables = (values.reshape(len(hashes), -1).view(np.uint8) for values in arrays.values())
    for short, run in groupby(tables, lambda table: table.shape[1] < _SHORT_ROW_BYTES):
        for table in [np.hstack(list(run))] if short else run:
            for sample, row in zip(hashes, table, strict=True):
                sample.update(row)
    return b"".join(sample.digest() for sample in hashes)
