"""Shards that vouch for themselves.

zarr reads a missing shard as zeros and trusts its metadata. So a shard's files are followed by a
receipt of their sizes and checksums, and nothing is read except through it.
"""

import hashlib
import json
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, NamedTuple

import xxhash

from ...core.errors import HandfarmError
from ...core.storage.places import Place
from .layout import ARRAYS, FORMAT, HASH_BYTES, Layout, shard_key

RECEIPTS = "depth/receipts/"  # zarr warns of a folder in a group, but not of one in an array.
PLAN = ("recipe", "seed", "renderer", "sampler", "image", "shard_samples")
"""The attributes of a corpus that decide what each shard holds."""


class DamagedCorpusError(HandfarmError):
    """A corpus that is unfinished, or no longer as it was written."""


def damaged(folder: Place, cause: str) -> DamagedCorpusError:
    return DamagedCorpusError(
        f"{folder}: the corpus is not whole: {cause}. Run its `handfarm generate` command again, "
        "which redoes only what is amiss."
    )


def checksum(content: bytes) -> str:
    return xxhash.xxh3_128_hexdigest(content)


def seal(attributes: Mapping[str, Any], **outer: Any) -> bytes:
    """JSON that carries its own checksum."""
    plain = json.dumps(outer | {"attributes": attributes}).encode()
    return json.dumps(outer | {"attributes": {**attributes, "checksum": checksum(plain)}}).encode()


def unseal(content: bytes | None) -> dict[str, Any] | None:
    """What was sealed, or None if a single bit has changed."""
    with suppress(ValueError, LookupError, TypeError, AttributeError):
        outer = json.loads(content or b"")
        attributes: dict[str, Any] = outer.pop("attributes")
        del attributes["checksum"]
        if seal(attributes, **outer) == content:
            return attributes
    return None


def plan_id(attributes: Mapping[str, Any]) -> str:
    stated = {"sampler": attributes["handfarm"], **attributes}  # Format 1 names only its release.
    return checksum(json.dumps([stated[key] for key in PLAN]).encode())


def content_digest(names: list[str], hashes: Iterable[bytes]) -> str:
    """The digest of the posture names and of each shard's `sample_hashes` in turn."""
    digest = hashlib.sha256(json.dumps(names).encode())
    for shard in hashes:
        digest.update(shard)
    return digest.hexdigest()


class Receipt(NamedTuple):
    hashes: bytes  # of the samples that the corpus takes from the shard
    files: dict[str, tuple[int, str]]  # each array's size and checksum


@dataclass(frozen=True)
class Shards:
    """The shards of one corpus, by number."""

    folder: Place
    plan: str
    layout: Layout
    samples: int

    @classmethod
    def of(cls, folder: Place, attributes: Mapping[str, Any]) -> "Shards":
        layout = Layout(tuple(attributes["image"]), attributes["shard_samples"])
        return cls(folder, plan_id(attributes), layout, attributes["samples"])

    def numbers(self) -> range:
        return range(-(-self.samples // self.layout.shard_samples))

    def rows(self, shard: int) -> range:
        step = self.layout.shard_samples
        return range(self.samples)[shard * step : (shard + 1) * step]

    def write(self, shard: int, files: Mapping[str, bytes], hashes: bytes) -> None:
        """Waiting for the disk here would take a seventh of the time, so the caller syncs later."""
        for name, content in files.items():
            (self.folder / shard_key(name, shard)).write(content, sync=False)
        listed = {name: (len(content), checksum(content)) for name, content in files.items()}
        facts = {"format": FORMAT, "plan": self.plan, "shard": shard, "files": listed}
        receipt = seal(facts | {"hashes": hashes.hex()})
        (self.folder / f"{RECEIPTS}{shard}").write(receipt, sync=False)

    def sync(self, shards: Sequence[int]) -> None:
        """Wait until these shards would outlast a power cut."""
        files = [shard_key(name, shard) for shard in shards for name in ARRAYS]
        self.folder.sync([*files, *(f"{RECEIPTS}{shard}" for shard in shards)])

    def receipt(self, shard: int) -> Receipt:
        key, wanted = f"{RECEIPTS}{shard}", len(self.rows(shard)) * HASH_BYTES
        if (facts := unseal((self.folder / key).read())) is None:
            raise damaged(self.folder, f"{key} is missing or was altered")
        hashes = bytes.fromhex(facts.get("hashes", ""))[:wanted]
        if (facts.get("plan"), facts.get("shard"), len(hashes)) != (self.plan, shard, wanted):
            raise damaged(self.folder, f"{key} is another shard's")
        return Receipt(hashes, facts["files"])

    def file(self, name: str, shard: int, receipt: Receipt) -> bytes:
        key = shard_key(name, shard)
        if (content := (self.folder / key).read()) is None:
            raise damaged(self.folder, f"{key} is missing")
        if checksum(content) != receipt.files[name][1]:
            raise damaged(self.folder, f"{key} is damaged")
        return content

    def check(self, shard: int, receipt: Receipt) -> None:
        for name in ARRAYS:
            self.file(name, shard, receipt)
