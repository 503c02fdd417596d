"""From a corpus, a dataset or both to a model, by one path whatever its stages."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any, Unpack

import numpy as np
from threadpoolctl import threadpool_limits

from ..core.errors import HandfarmError
from ..core.frames.reader import camera_file_in
from ..core.jobs.cache import workspace_for
from ..core.jobs.runner import Progress, Runner, silent
from ..core.storage.files import refuse_foreign
from ..core.storage.places import place
from ..core.training_options import TrainOptions
from ..recognize.archive import is_model
from ..recognize.finders.network.networks import Networks
from ..recognize.index import Index
from ..recognize.index.space import Space
from ..recognize.model import Model
from ..recognize.pipeline import Pipeline
from ..recognize.stages import Stages
from ..render.corpus.reader import Corpus, is_corpus
from .evaluate.overlap import training_record
from .exemplars import fit_exemplars
from .features import EXTRACTORS
from .features.batches import Features
from .features.extractor import Metric
from .features.network import network_arrays
from .features.outliers import without_outliers
from .isosom.index import fit_maps
from .joints.fit import fit_joint_classifier
from .labelled import Dataset, posture_names
from .motion.fit import ClipSource, fit_gestures
from .plan import Plan, plan
from .rejection.classifier import fit_classifier
from .rejection.distance import fit_distance_ratio
from .rejection.fitted import Fitted
from .selftest import pictures
from .training import Training

# How each entry of `recognize.index.INDEXES` and `recognize.rejection.REJECTIONS` is fitted.
_FIT_INDEX: dict[str, Callable[[Training, Metric, Features], Index]] = {
    "eigenspace": fit_exemplars,
    "isosom": fit_maps,
}
_FIT_REJECTION: dict[str, Callable[[Training, Space, Index, Features], Fitted]] = {
    "classifier": fit_classifier,
    "distance": fit_distance_ratio,
}


def _opened(source: Corpus | str | Path) -> Corpus | None:
    """The corpus, or None for what looks like a dataset."""
    if not isinstance(source, Corpus):
        if not is_corpus(source) and camera_file_in(Path(source)):
            return None
        source = Corpus.open(source)
    if not source.recipe.vocabulary:
        raise HandfarmError(f"{source.path}: its poses are unlabelled. Use a recipe with postures.")
    if len(source) < len(source.names):
        raise HandfarmError(
            f"{source.path}: {len(source)} samples cannot cover {len(source.names)} postures. "
            "Generate it with more `samples=`."
        )
    return source


def _features(training: Training) -> Features:
    extractor, cache, runner, parts = training.extractor, training.cache, training.runner, []
    if dataset := training.dataset:
        batches = extractor.describe_frames(dataset.positives, training.renders_a_posture, runner)
        parts += [cache.put(batch.arrays()) for batch in batches]
    if training.corpus:
        parts += extractor.describe_corpus(training.corpus, cache, runner)
    features = Features.of(parts, len(training.postures), runner)
    if not (counts := features.moments.counts).all():
        raise HandfarmError(
            f'no hand was found in any sample of "{training.postures[counts.argmin()]}". '
            "Generate more samples, or use another finder."
        )
    return features


def _fit(chosen: Plan, training: Training, provenance: dict[str, Any]) -> Model:
    stages, extractor, features = chosen.stages, training.extractor, _features(training)
    with threadpool_limits(1):
        metric = extractor.metric(features.moments, chosen.components)
    index = _FIT_INDEX[stages.method](training, metric, features)
    fitted = _FIT_REJECTION[stages.rejection](training, metric.space, index, features)
    pipeline = Pipeline(
        extractor.finder, extractor.descriptor, metric.space, index, fitted.rejection,
        len(training.postures),
    )  # fmt: skip
    with threadpool_limits(1):
        shown = pictures(training, pipeline)
    joints = None
    # Other descriptors are there to be compared on depth, and their models are spared the time.
    if (corpus := training.corpus) and stages.descriptor == Stages.descriptor:
        joints = fit_joint_classifier(corpus.recipe, training.seed, len(corpus))
    training.runner.progress("Fitting", 1, 1)
    side = training.corpus.recipe.settings.hands.side if training.corpus else "either"
    provenance = provenance | fitted.provenance
    return Model(
        training.postures, stages, fitted.threshold, side, provenance, pipeline, *shown, joints
    )


def _without_postures(
    chosen: Plan, training: Training, side: str, provenance: dict[str, Any]
) -> Model:
    pipeline = Pipeline.without_postures(training.extractor.finder, training.extractor.descriptor)
    icons, depth = np.empty((0, 1, 1), np.uint8), np.empty((0, 1, 1), np.uint16)
    return Model([], chosen.stages, 1.0, side, provenance, pipeline, icons, depth, np.empty((0, 4)))


def _with_gestures(model: Model, corpus: Corpus, training: Training) -> Model:
    source = ClipSource.of_corpus(corpus)
    gestures = fit_gestures(source, training.cache, training.runner)
    return replace(model, gestures=gestures, provenance=model.provenance | {"clips": source.count})


def train(
    corpus: Corpus | str | Path,
    output: str | Path | None = None,
    *,
    work: str | Path | None = None,
    jobs: int | None = None,
    progress: Progress = silent,
    **options: Unpack[TrainOptions],
) -> Model:
    """Fit a model to a corpus, and save it as `output` if that is given.

    A model with no network may have a dataset as its `corpus`. Finished parts wait in a work
    folder, so a run that is stopped goes on where it was. That is removed in the end, unless
    `work` names it.
    """
    runner, renders, real = Runner(jobs, progress), _opened(corpus), options.get("real")
    chosen = plan(from_dataset=renders is None, **options)
    if renders is None and real is not None:
        raise HandfarmError(f"{corpus}: this is a dataset already. Drop `real=`, or give a corpus.")
    given = [name for name, value in options.items() if value is not None and name != "networks"]
    if renders and renders.recipe.gestures_alone and given:
        raise HandfarmError(
            f"{renders.path}: `{given[0]}=` is for still postures, and this corpus has only "
            "gestures. Drop it."
        )
    if output is not None:
        refuse_foreign(output, is_model, "model")
    networks = None if (folder := options.get("networks")) is None else Networks.load(folder)
    dataset: Dataset | None
    if renders is None:
        names = posture_names(source := Path(str(corpus)).absolute())
        dataset, data = Dataset.open(source, names), place(source)
    else:
        names, data = renders.names, renders.folder
        dataset = None if real is None else Dataset.open(Path(real).absolute(), names)
        renders.check(jobs, progress)
    paths = [frame.path for frame in dataset.frames] if dataset else []
    provenance = training_record(renders, paths)
    provenance |= {"samples": len(renders or paths), "real_frames": len(paths)}

    with workspace_for(data, output, work, runner) as cache:
        graphs = cache.put(network_arrays(networks)) if networks else None
        if renders and dataset:
            dataset = without_outliers(dataset, renders, graphs, cache, runner)
        extractor = EXTRACTORS[chosen.stages.finder].of(chosen.descriptor, chosen.variant, graphs)
        training = Training(names, renders, dataset, extractor, chosen.negatives, cache, runner)
        if renders and not names:
            model = _without_postures(
                chosen, training, renders.recipe.settings.hands.side, provenance
            )
        else:
            model = _fit(chosen, training, provenance)
        # As with joints, models of other descriptors are spared the time.
        if renders and renders.recipe.gestures and chosen.stages.descriptor == Stages.descriptor:
            model = _with_gestures(model, renders, training)
        if output is not None:
            model.save(output)
    return model
