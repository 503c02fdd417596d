"""From a recipe or a corpus, a dataset or both to a model, by one path whatever its stages."""

from collections.abc import Callable
from contextlib import AbstractContextManager, ExitStack
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, Unpack

import numpy as np
from threadpoolctl import threadpool_limits

from ..core.errors import HandfarmError
from ..core.jobs.cache import Cache, workspace_for
from ..core.jobs.compiling import compiling_ahead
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
from ..render.corpus.reader import Corpus
from ..render.recipe import Recipe
from .evaluate.overlap import training_record
from .exemplars import fit_exemplars
from .features import EXTRACTORS
from .features.batches import Features
from .features.extractor import Metric
from .features.network import network_arrays
from .generated import Generated
from .isosom.index import fit_maps
from .joints.fit import fit_joint_classifier
from .labelled import Dataset, posture_names
from .motion.fit import fit_gestures
from .opening import open_generated
from .outliers import without_outliers
from .plan import Plan, plan
from .rehearsal import rehearse_training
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


def _features(training: Training) -> Features:
    extractor, cache, runner, parts = training.extractor, training.cache, training.runner, []
    if dataset := training.dataset:
        batches = extractor.describe_frames(dataset.positives, training.renders_a_posture, runner)
        parts += [cache.put(batch.arrays()) for batch in batches]
    if training.generated:
        parts += training.generated.describe(extractor, cache, runner)
    features = Features.of(parts, len(training.postures), cache.reading(runner))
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
    reading = replace(training, runner=training.cache.reading(training.runner))
    index = _FIT_INDEX[stages.method](reading, metric, features)
    fitted = _FIT_REJECTION[stages.rejection](training, metric.space, index, features)
    pipeline = Pipeline(
        extractor.finder, extractor.descriptor, metric.space, index, fitted.rejection,
        len(training.postures),
    )  # fmt: skip
    with threadpool_limits(1):
        shown = pictures(training, pipeline)
    joints = None
    # Other descriptors are there to be compared on depth, and their models are spared the time.
    if (generated := training.generated) and stages.descriptor == Stages.descriptor:
        joints = fit_joint_classifier(generated.groups, training.cache, training.runner)
    training.runner.progress("Fitting", 1, 1)
    side = generated.recipe.settings.hands.side if generated else "either"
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


def _with_gestures(model: Model, generated: Generated, training: Training) -> Model:
    source = generated.clips
    gestures = fit_gestures(source, training.cache, training.runner)
    return replace(model, gestures=gestures, provenance=model.provenance | {"clips": source.count})


def train(
    corpus: Recipe | Corpus | str | Path,
    output: str | Path | None = None,
    *,
    samples: int | None = None,
    seed: int | None = None,
    work: str | Path | None = None,
    jobs: int | None = None,
    progress: Progress = silent,
    **options: Unpack[TrainOptions],
) -> Model:
    """Fit a model to a recipe or a corpus, and save it as `output` if that is given.

    A recipe is rendered as it is needed: `samples` in all, by default 500 a posture, from `seed`.
    Each posture's vectors stay in the user's cache, so after an edit only what changed is redone.
    A model with no network may have a dataset as its `corpus`. With a corpus or a dataset, finished
    parts wait in a work folder, so a run that is stopped goes on where it was. That is removed in
    the end. `work` names a folder to use in place of either, and to keep.
    """
    runner, renders = Runner(jobs, progress), open_generated(corpus, samples, seed)
    real = options.get("real")
    chosen = plan(from_dataset=renders is None, **options)
    if renders is None and real is not None:
        raise HandfarmError(f"{corpus}: this is a dataset already. Drop `real=`, or give a corpus.")
    given = [name for name, value in options.items() if value is not None and name != "networks"]
    if renders and renders.recipe.gestures_alone and given:
        raise HandfarmError(
            f"{renders.recipe.source}: `{given[0]}=` is for still postures, and this has only "
            "gestures. Drop it."
        )
    if output is not None:
        refuse_foreign(output, is_model, "model")
    networks = None if (folder := options.get("networks")) is None else Networks.load(folder)
    dataset: Dataset | None
    workspace: Callable[..., AbstractContextManager[Cache]]
    if renders is None:
        names = posture_names(source := Path(str(corpus)).absolute())
        dataset, workspace = Dataset.open(source, names), partial(workspace_for, place(source))
    else:
        names, workspace = renders.recipe.names, renders.workspace
        dataset = None if real is None else Dataset.open(Path(real).absolute(), names)
    paths = [frame.path for frame in dataset.frames] if dataset else []
    provenance = training_record(renders.record() if renders else None, paths)
    provenance |= {"samples": renders.samples if renders else len(paths), "real_frames": len(paths)}

    with compiling_ahead(runner, rehearse_training), ExitStack() as stack:
        if renders:
            renders.check(runner)
        cache = stack.enter_context(workspace(output, work, runner))
        graphs = cache.for_tasks(network_arrays(networks)) if networks else None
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
