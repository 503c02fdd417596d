"""The commands that make, show and check corpora."""

import json
from pathlib import Path
from typing import Annotated

import typer

from ..core.errors import HandfarmError
from ..core.jobs.progress import CROPS_A_SECOND, WAIT_S
from .arguments import RECIPE, CorpusFolder, Destination, Jobs, Json, Output, Scheduler, Seed, Wait
from .output import farm, progress_bars


def demo(output: Output = Path("demo"), jobs: Jobs = None) -> None:
    """Generate, train and recognise everyday gestures."""
    from .demo import demo

    with progress_bars() as progress:
        results = demo(output, jobs=jobs, progress=progress)
    right = sum(shown == reported for shown, reported in results)
    print(f"Recognised {right} of {len(results)} new renders.")
    print(f"See {output / 'postures.png'} and {output / 'recognised.png'}. On your own frames, run")
    print(f"  handfarm recognize {output / 'everyday.model'} FRAMES --camera camera.json")


def preview(
    source: Annotated[str, typer.Argument(help=f"A model, a corpus or a recipe. {RECIPE}")],
    output: Output,
    labels: Annotated[bool, typer.Option("--labels", help="Draw masks, boxes and joints.")] = False,
    size: Annotated[
        int | None, typer.Option(help="The height of each picture, in pixels. [default: 160]")
    ] = None,
) -> None:
    """Draw each posture from two sides, and samples of it, on one PNG sheet."""
    from ..train.preview import preview

    print(*preview(source, output, labels=labels, size=size), sep="\n")


def generate(
    recipe: Annotated[str, typer.Argument(help=RECIPE)],
    output: Destination,
    samples: Annotated[int | None, typer.Option(help="In all. [default: 2,000 a posture]")] = None,
    seed: Seed = 0,
    renderer: Annotated[str, typer.Option(help="raster or pyrender.")] = "raster",
    jobs: Jobs = None,
    scheduler: Scheduler = None,
    wait: Wait = WAIT_S,
) -> None:
    """Render a recipe into a corpus, or finish or extend one."""
    from ..core.jobs.runner import Runner

    large = samples is None or Runner().sized_for(samples / CROPS_A_SECOND).jobs is None
    with farm(jobs, scheduler, wait, "render.generate" if large else None) as progress:
        from ..render.generate import generate

        corpus = generate(
            recipe, output, samples=samples, seed=seed, renderer=renderer, jobs=jobs,
            progress=progress,
        )  # fmt: skip
    stills, *further = corpus.series
    clips = "".join(f", {series.samples} clips" for series in further)
    print(f"{output}: {stills.samples} samples{clips}, digest {corpus.digest}")


def verify(
    corpus: CorpusFolder,
    as_json: Json = False,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
    wait: Wait = WAIT_S,
) -> None:
    """Check that a corpus is whole, by reading all of it."""
    from ..render.corpus.reader import verify

    with farm(jobs, scheduler, wait) as progress:
        verdict = verify(corpus, jobs=jobs, progress=progress)
    if as_json:
        print(json.dumps({key: getattr(verdict, key) for key in ("samples", "complete", "digest")}))
    elif verdict.complete:
        print(f"{corpus}: {verdict.samples} samples, whole, digest {verdict.digest}")
    if verdict.problem:
        raise HandfarmError(verdict.problem)


def export(
    corpus: CorpusFolder,
    output: Destination,
    format: Annotated[str, typer.Option(help="coco, webdataset or dataset.")] = "coco",
    split: Annotated[
        str | None, typer.Option(help="Split by generated person, as in train=0.9,val=0.1.")
    ] = None,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
    wait: Wait = WAIT_S,
) -> None:
    """Write a corpus in a format that other tools read, or finish doing so."""
    from ..render.export.run import export

    with farm(jobs, scheduler, wait) as progress:
        counts = export(corpus, output, format=format, split=split, jobs=jobs, progress=progress)
    splits = ", ".join(f"{count} in {name}" for name, count in counts.items() if name)
    print(f"{output}: {sum(counts.values())} samples{splits and f' ({splits})'}")
