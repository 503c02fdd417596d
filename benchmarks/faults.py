"""Nothing is lost or changed when things break: python benchmarks/faults.py ways|damage

ways: the corpus's digest and the model's bytes, by each way of running, some of them with SIGKILLs.
damage: what `verify` catches and `generate` repairs.
Shards are made small, so that few samples give many tasks and files.
"""

import argparse
import hashlib
import itertools
import os
import random
import sys
import tempfile
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

from handfarm.core.storage.places import place
from handfarm.render.corpus.reader import Corpus, verify
from handfarm.render.generate import generate

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from support import servers

SAMPLES, SHARD = 16_000, 32
KILLS, TRAINING_KILLS, FLIPS = 50, 10, 100


def one_way(
    name: str,
    folder: Path,
    root: object,
    *options: object,
    kills: bool = False,
    nannies: Sequence[Any] = (),
) -> tuple[str | None, str]:
    corpus, model, work = (f"{root}/{name}.{suffix}" for suffix in ("zarr", "model", "work"))

    def run(arguments: Sequence[object], growing: str, count: int) -> Counter[str]:
        command = servers.handfarm(*arguments, *options)

        def finished() -> int:
            return sum(1 for _ in place(growing).files())

        log = folder / f"{name}.log"
        return Counter(servers.run_with_kills(command, log, kills * count, finished, nannies))

    generate(folder / "two.toml", corpus, samples=1, shard_samples=SHARD, jobs=1)
    making = "generate", folder / "two.toml", "-o", corpus, "--samples", SAMPLES
    killed = run(making, f"{corpus}/depth/receipts", KILLS)
    killed_later = run(("train", corpus, "-o", model, "--work", work), work, TRAINING_KILLS)
    made = verify(corpus, jobs=1).digest, hashlib.sha256(place(model).read() or b"").hexdigest()
    print(f"{name:20} digest {made[0]:.12}  model {made[1]:.12}", end="  ")
    print(f"killed in generate {dict(killed)}, in train {dict(killed_later)}" * kills, flush=True)
    return made


def ways(folder: Path) -> None:
    made = [
        one_way("1 job", folder, folder, "--jobs", 1),
        one_way("2 jobs", folder, folder, "--jobs", 2),
        one_way("2 jobs, kills", folder, folder, "--jobs", 2, kills=True),
    ]
    with servers.s3_server(folder) as settings:
        os.environ.update(settings)
        bucket = f"s3://{servers.BUCKET}"
        made.append(one_way("2 jobs, S3", folder, bucket, "--jobs", 2))
        with (
            servers.scheduler(folder) as scheduler,
            servers.worker(scheduler.address, folder, "--nworkers", 2) as nanny,
        ):
            dask = "--scheduler", scheduler.address
            made.append(one_way("Dask", folder, folder, *dask))
            made.append(
                one_way("Dask, S3, kills", folder, bucket, *dask, kills=True, nannies=[nanny])
            )
    print(f"{len(set(made))} distinct result(s) from {len(made)} ways")


def damage(folder: Path) -> None:
    corpus, chance = folder / "corpus", random.Random(0)

    def make() -> str:
        return generate(folder / "two.toml", corpus, samples=56, shard_samples=16, jobs=1).digest

    digest = make()
    good = {file: file.read_bytes() for file in sorted(corpus.rglob("*")) if file.is_file()}
    (shards,) = Corpus.open(corpus).series
    shard_files = [[corpus / key for key in shards.keys(i)] for i in shards.numbers()]
    metadata = [file for file in good if "/c/" not in file.as_posix()]

    def flips() -> Iterator[dict[Path, bytes | None]]:
        for files in itertools.islice(
            itertools.cycle([metadata, sorted({*good} - {*metadata})]), FLIPS
        ):
            content = bytearray(good[file := chance.choice(files)])
            content[chance.randrange(len(content))] ^= 1 << chance.randrange(8)
            yield {file: bytes(content)}

    def swaps() -> Iterator[dict[Path, bytes | None]]:
        for pair in itertools.combinations(shard_files, 2):
            for first, second in zip(*pair, strict=True):
                if good[first] != good[second]:
                    yield {first: good[second], second: good[first]}

    kinds: dict[str, Callable[[], Iterator[dict[Path, bytes | None]]]] = {
        "bit flips, half in metadata": flips,
        "missing files": lambda: ({file: None} for file in good),
        "truncated files": lambda: ({f: c[: chance.randrange(len(c))]} for f, c in good.items()),
        "swapped shards": swaps,
    }
    for kind, cases in kinds.items():
        counts = Counter[str]()
        for case in cases():
            for file, content in case.items():
                file.unlink() if content is None else file.write_bytes(content)
            counts["made"] += 1
            counts["caught"] += not verify(corpus, jobs=1).complete
            counts["repaired"] += make() == verify(corpus, jobs=1).digest == digest
        print(kind, dict(counts))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("trial", choices=["ways", "damage"])
    trial = {"ways": ways, "damage": damage}[parser.parse_args().trial]
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "two.toml").write_text(servers.TWO_POSTURES)
        trial(Path(folder))


if __name__ == "__main__":
    main()
