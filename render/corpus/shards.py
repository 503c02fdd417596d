"""Shards whose content can be checked.

zarr reads a missing shard as zeros and trusts its metadata. So a shard's files are followed by a
receipt of their sizes and checksums, and nothing is read without checking it against that.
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
from .layout import FORMAT, HASH_BYTES, SAMPLES, Layout, basic_arrays

RECEIPTS = "depth/receipts/"
"""Where the main series keeps its receipts."""
PLAN = ("recipe", "seed", "renderer", "sampler", "image", "shard_samples")
"""The attributes of a corpus that decide what each shard holds."""


class DamagedCorpusError(HandfarmError):
    """A corpus that is unfinished, or no longer as it was written."""


def damaged(folder: Place, cause: str) -> DamagedCorpusError:
    return DamagedCorpusError(
        f"{folder}: the corpus is not whole: {cause}. Run its `handfarm generate` command again, "
        "which remakes only what is missing or damaged."
    )


def checksum(content: bytes) -> str:
    return xxhash.xxh3_128_hexdigest(content)


def seal(attributes: Mapping[str, Any], **outer: Any) -> bytes:
    """JSON that carries its own checksum."""
    plain = json.dumps(outer | {"attributes": attributes}).encode()
    return json.dumps(outer | {"attributes": {**attributes, "checksum": checksum(plain)}}).encode()


def unseal(content: bytes | None) -> dict[str, Any] | None:
    """What was sealed, or None if a single bit has changed.

    `zarr.consolidate_metadata` adds a key to a group's file and lays it out anew. Then only the
    values that were sealed are compared.
    """
    with suppress(ValueError, LookupError, TypeError, AttributeError):
        outer = json.loads(content or b"")
        attributes: dict[str, Any] = outer.pop("attributes")
        if "consolidated_metadata" in outer:
            outer = {key: outer[key] for key in ("zarr_format", "node_type")}
            content = json.dumps(outer | {"attributes": attributes}).encode()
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
    """The shards of one of a corpus's series, by number."""

    folder: Place
    plan: str
    layout: Layout
    samples: int

    @classmethod
    def of(cls, folder: Place, attributes: Mapping[str, Any]) -> list["Shards"]:
        """Those of each series that a corpus's record lists. The rendered samples come first."""
        if "arrays" in attributes:
            main = Layout.from_json(SAMPLES, attributes)
        else:
            main = Layout(SAMPLES, basic_arrays(attributes["image"]), attributes["shard_samples"])
        plan, further = plan_id(attributes), attributes.get("series", {}).items()
        return [
            cls(folder, plan, main, attributes["samples"]),
            *(cls(folder, plan, Layout.from_json(n, own), own["samples"]) for n, own in further),
        ]

    def receipt_key(self, shard: int) -> str:
        """zarr warns of a folder in a group, but not of one in an array."""
        return f"{self.layout.names[0]}/receipts/{shard}"

    def keys(self, shard: int) -> list[str]:
        """The shard's file of each array."""
        return [array.key(shard) for array in self.layout.arrays]

    def numbers(self) -> range:
        return range(-(-self.samples // self.layout.shard_samples))

    def rows(self, shard: int) -> range:
        step = self.layout.shard_samples
        return range(self.samples)[shard * step : (shard + 1) * step]

    def write(self, shard: int, files: Mapping[str, bytes], hashes: bytes) -> None:
        """Waiting for the disk here would take a seventh of the time, so the caller syncs later."""
        for name, content in files.items():
            (self.folder / self.layout[name].key(shard)).write(content, sync=False)
        listed = {name: (len(content), checksum(content)) for name, content in files.items()}
        facts = {"format": FORMAT, "plan": self.plan, "shard": shard, "files": listed}
        receipt = seal(facts | {"hashes": hashes.hex()})
        (self.folder / self.receipt_key(shard)).write(receipt, sync=False)

    def sync(self, shards: Sequence[int]) -> None:
        """Wait until these shards would outlast a power cut."""
        files = [key for shard in shards for key in self.keys(shard)]
        self.folder.sync([*files, *map(self.receipt_key, shards)])

    def receipt(self, shard: int) -> Receipt:
        key, wanted = self.receipt_key(shard), len(self.rows(shard)) * HASH_BYTES
        if (facts := unseal((self.folder / key).read())) is None:
            raise damaged(self.folder, f"{key} is missing or was altered")
        hashes = bytes.fromhex(facts.get("hashes", ""))[:wanted]
        if (facts.get("plan"), facts.get("shard"), len(hashes)) != (self.plan, shard, wanted):
            raise damaged(self.folder, f"{key} is another shard's")
        return Receipt(hashes, facts["files"])

    def file(self, name: str, shard: int, receipt: Receipt) -> bytes:
        key = self.layout[name].key(shard)
        if (content := (self.folder / key).read()) is None:
            raise damaged(self.folder, f"{key} is missing")
        if checksum(content) != receipt.files[name][1]:
            raise damaged(self.folder, f"{key} is damaged")
        return content

    def check(self, shard: int, receipt: Receipt) -> None:
        for name in self.layout.names:
            self.file(name, shard, receipt)
