"""The commands. Each imports what it needs when it runs, so that the others start quickly."""

import json
import sys
from pathlib import Path
from typing import Annotated

import typer

from ..core.errors import HandfarmError
from .output import progress_bars, say

app = typer.Typer(
    help="Describe hand postures in a text file and get a recogniser for your depth camera.",
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)

_RECIPE = "A TOML file, or asl, asl-digits, dgs, everyday or free."
Output = Annotated[Path, typer.Option("--output", "-o", help="Where to write.")]
Jobs = Annotated[int | None, typer.Option(help="Processes to use. [default: one a core]")]
Json = Annotated[bool, typer.Option("--json", help="Print JSON.")]
Seed = Annotated[int, typer.Option(help="Every random draw derives from this.")]
ModelFile = Annotated[Path, typer.Argument(help="A file from `handfarm train`.")]
CorpusFolder = Annotated[Path, typer.Argument(help="A folder from `handfarm generate`.")]


@app.command()
def demo(output: Output = Path("demo"), jobs: Jobs = None) -> None:
    """Generate, train and recognise everyday gestures, and draw pictures of it."""
    from .demo import demo

    with progress_bars() as progress:
        results = demo(output, jobs=jobs, progress=progress)
    right = sum(shown == reported for shown, reported in results)
    print(f"Recognised {right} of {len(results)} new renders.")
    print(f"See {output / 'postures.png'} and {output / 'recognised.png'}. On your own frames, run")
    print(f"  handfarm recognize {output / 'everyday.model'} FRAMES --camera camera.json")


@app.command()
def preview(
    source: Annotated[str, typer.Argument(help=f"A corpus or a recipe. {_RECIPE}")], output: Output
) -> None:
    """Draw each posture, and samples of it, on one PNG sheet."""
    from ..render.preview import preview

    preview(source, output)
    print(output)


@app.command()
def generate(
    recipe: Annotated[str, typer.Argument(help=_RECIPE)],
    output: Output,
    samples: Annotated[int | None, typer.Option(help="In all. [default: 2,000 a posture]")] = None,
    seed: Seed = 0,
    renderer: Annotated[str, typer.Option(help="raster or pyrender.")] = "raster",
    jobs: Jobs = None,
) -> None:
    """Render a recipe into a corpus."""
    from ..render.generate import generate

    with progress_bars() as progress:
        corpus = generate(
            recipe, output, samples=samples, seed=seed, renderer=renderer, jobs=jobs,
            progress=progress,
        )  # fmt: skip
    print(f"{output}: {len(corpus)} samples, digest {corpus.digest}")


@app.command()
def verify(corpus: CorpusFolder, as_json: Json = False, jobs: Jobs = None) -> None:
    """Check that a corpus is whole, by reading all of it."""
    from ..render.corpus import verify

    with progress_bars() as progress:
        verdict = verify(corpus, jobs=jobs, progress=progress)
    if as_json:
        print(json.dumps({key: getattr(verdict, key) for key in ("samples", "complete", "digest")}))
    elif verdict.complete:
        print(f"{corpus}: {verdict.samples} samples, whole, digest {verdict.digest}")
    if verdict.problem:
        raise HandfarmError(verdict.problem)


@app.command()
def train(
    corpus: Annotated[Path, typer.Argument(help="A corpus or, with clusters, a dataset.")],
    output: Output,
    method: Annotated[str, typer.Option(help="The index: eigenspace.")] = "eigenspace",
    descriptor: Annotated[
        str | None, typer.Option(help="learned (the default), pixels or fourier.")
    ] = None,
    finder: Annotated[
        str | None, typer.Option(help="network (the default), or clusters, which needs none.")
    ] = None,
    pca: Annotated[
        str | None, typer.Option(help="Pixels of clusters: a enriches, b does not, c compensates.")
    ] = None,
    size: Annotated[int | None, typer.Option(help="Pixels a side, or Fourier harmonics.")] = None,
    components: Annotated[int | None, typer.Option(help="How many eigenvectors.")] = None,
    views: Annotated[int | None, typer.Option(help="With --pca a: 81, 405 or 2025.")] = None,
    real: Annotated[Path | None, typer.Option(help="A dataset of your own to mix in.")] = None,
    networks: Annotated[Path | None, typer.Option(help="A folder from `handfarm learn`.")] = None,
    jobs: Jobs = None,
) -> None:
    """Fit a model to a corpus."""
    from ..train.fit import train

    with progress_bars() as progress:
        model = train(
            corpus, output, method=method, descriptor=descriptor, finder=finder, pca=pca, size=size,
            components=components, views=views, real=real, networks=networks, jobs=jobs,
            progress=progress,
        )  # fmt: skip
    print(f"{output}: {len(model.postures)} postures from {model.provenance['samples']} samples")


@app.command()
def recognize(
    model: ModelFile,
    inputs: Annotated[list[Path], typer.Argument(help="Depth frames, or folders of them.")],
    camera: Annotated[Path | None, typer.Option(help="[default: the nearest camera.json]")] = None,
    depth_unit: Annotated[float | None, typer.Option(help="Millimetres a depth unit.")] = None,
    as_json: Json = False,
    overlay: Annotated[Path | None, typer.Option(help="A folder for pictures.")] = None,
) -> None:
    """Find the hands in depth frames and name their postures."""
    from ..core.frames import unit_hint
    from ..recognize.files import recognize_files

    damaged = hinted = False
    for answer in recognize_files(
        model, inputs, camera=camera, depth_unit_mm=depth_unit, overlay=overlay
    ):
        print(json.dumps(answer.to_json()) if as_json else answer, flush=True)
        if answer.error:
            damaged = True
            say("error", answer.error)
        elif answer.frame and not (answer.hands or hinted) and (hint := unit_hint(answer.frame)):
            hinted = True
            say("warning", hint)
    raise typer.Exit(int(damaged))


@app.command()
def evaluate(
    model: ModelFile,
    data: Annotated[Path, typer.Argument(help="A corpus, or a dataset of labelled frames.")],
    as_json: Json = False,
    jobs: Jobs = None,
) -> None:
    """Measure a model."""
    from ..train.evaluate import evaluate

    with progress_bars() as progress:
        figures = evaluate(model, data, jobs=jobs, progress=progress)
    if as_json:
        print(json.dumps(figures))
    else:
        for name, value in figures.items():
            if isinstance(value, int | float):
                print(f"{name:16}{value}")
        for name, value in figures.get("top1_by_posture", {}).items():
            print(f"  {name:13} {value:.2f}")
        if "roc" in figures:
            print("threshold  true positives  false positives")
        for point in figures.get("roc", ()):
            print("{threshold:<11.2f}{true_positives:<16.4f}{false_positives:.4f}".format(**point))
    for error in figures.get("errors", ()):
        say("error", error)
    raise typer.Exit(int("errors" in figures))


@app.command()
def learn(
    output: Output,
    recipe: Annotated[str, typer.Option(help=_RECIPE)] = "free",
    minutes: Annotated[float, typer.Option(help="How long to train.")] = 20.0,
    seed: Seed = 0,
    jobs: Jobs = None,
) -> None:
    """Retrain the finder and descriptor networks, or resume doing so. Needs the extra `learn`."""
    try:
        from ..train.learn.run import learn
    except ModuleNotFoundError as error:
        raise HandfarmError(f"{error.name} is missing. Install handfarm's extra `learn`.") from None

    with progress_bars() as progress:
        record = learn(output, recipe, minutes=minutes, seed=seed, jobs=jobs, progress=progress)
    error_mm = record["stages"][-1]["joint_mm"]
    print(f"{output}: joints within {error_mm} mm on renders. Use it with `train --networks`.")


def main() -> None:
    try:
        sys.exit(app(sys.argv[1:] or ["--help"], standalone_mode=False))
    except HandfarmError as error:
        say("error", str(error))
        sys.exit(1)
    except typer.TyperException as error:
        say("error", f"{error.format_message()} See --help.")
        sys.exit(2)
