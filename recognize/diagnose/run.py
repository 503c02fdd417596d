"""`diagnose`: each check in turn, on the frames as the checks before it have corrected them."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Unpack

from ...core.errors import HandfarmError
from ...core.frames.cameras.description import CameraFile
from ...core.frames.listing import Paths
from ...core.frames.millimetres import unit_of
from ...core.frames.mount import Mount, MountOptions
from ...core.frames.pixels import FrameError
from ...core.frames.raw import RawFrame
from ...core.storage.files import refuse_foreign, replacing
from ...handmodel import skeleton as sk
from ..inputs import Inputs
from ..model import Model
from ..recognizer import Recognizer
from .findings import Diagnosis, Problem
from .placement import check_placement
from .rotation import check_rotation
from .scale import ADULT_SIZES, check_scale
from .sensor import suggest_sensor
from .storage import check_byte_order, check_size, without_camera_file
from .trials import Shot, Trial
from .units import check_scene

FRAMES_TRIED = 24
_ANY_CAMERA = CameraFile(500, 500)
_NO_HAND = (
    "No clear hand shows in these frames, with this camera file or any other that was tried. Save "
    "some in which you hold up a few of the model's postures, about 0.6 m from the camera."
)


def _shot(raw: RawFrame, mount: MountOptions) -> Shot:
    """With a camera file that states the unit in which `recognize` would read it."""
    stated = raw.stated or replace(_ANY_CAMERA, mount=Mount().overridden(mount))
    unit = raw.depth_unit_mm or unit_of(stated.in_order(raw.pixels), stated.depth_unit_mm)
    return Shot(raw.pixels, replace(stated, depth_unit_mm=unit))


def _notes(trial: Trial, problems: list[Problem], named: int, model: Model) -> Iterator[str]:
    if not trial.hands:
        yield from [_NO_HAND] * all(problem.kind != "distance" for problem in problems)
    elif trial.size < ADULT_SIZES[0]:
        yield (
            f"The hands appear {trial.size * sk.LENGTH_MM:.0f} mm long, like a child's. If they "
            f"are an adult's, multiply fx and fy by {trial.size:.2f}."
        )
    if model.postures and 2 * named < len(trial.hands):
        yield (
            "Few of the hands show a posture of this model, so a turned image could go unnoticed. "
            "`handfarm recognize` gives the reasons for each hand that it rejects."
        )


def _of_one_camera(recognizer: Recognizer, stated: Trial, has_file: bool) -> Diagnosis:
    trial, problems = stated, list[Problem]()
    for check in (
        check_byte_order,
        check_size if has_file else without_camera_file,
        check_scale,
        lambda own: None if own.hands or problems else check_scene(own),
        partial(check_rotation, recognizer),
    ):
        if found := check(trial):
            trial, problem = found
            problems.append(problem)
    if all(problem.kind not in ("distance", "no-depth") for problem in problems):
        problems += check_placement(trial)
    frames = [recognizer.recognize(shot.frame()) for shot in trial.shots]
    named = sum(any(hand.posture is not None for hand in hands) for hands in frames)
    camera = Counter(shot.camera for shot in trial.shots).most_common(1)[0][0]
    return Diagnosis(
        problems,
        list(_notes(trial, problems, named, recognizer.model)),
        frames=len(frames),
        with_hand=sum(map(bool, frames)) if trial.hands else 0,
        with_posture=named if trial.hands else 0,
        camera=None if trial is stated else camera.to_json(),
        sensor=suggest_sensor(trial.hands),
    )


def _worst(each: dict[str | None, Diagnosis]) -> Diagnosis:
    """Of several camera files, the first that has a problem is reported."""
    name = max(each, key=lambda name: (bool(each[name].problems), bool(each[name].with_hand)))
    several = (
        f"These frames have {len(each)} camera files, and this is about "
        f"{name or 'those with none'}. Diagnose each camera's frames alone."
    )
    return replace(each[name], notes=each[name].notes + [several] * (len(each) > 1))


def _is_never_ours(_: Path) -> bool:
    return False


def diagnose(
    model: Model | str | Path,
    inputs: Paths,
    output: str | Path | None = None,
    *,
    camera: str | Path | None = None,
    depth_unit_mm: float | None = None,
    topic: str | None = None,
    **mount: Unpack[MountOptions],
) -> Diagnosis:
    """Find what keeps a model from reading unlabelled depth frames, of which it tries up to 24.

    The keywords are those of `recognize_files`. If the camera file needs correcting, the corrected
    one is saved as `output`, which must be a new file.
    """
    recognizer = Recognizer(model)
    files = Inputs(inputs, camera=camera, depth_unit_mm=depth_unit_mm, topic=topic, mount=mount)
    if files.streams:
        raise HandfarmError(
            f"{min(files.streams)}: a joint stream has no camera to diagnose. Give depth frames. "
            "`handfarm recognize` names a stream's bad lines."
        )
    if output is not None:
        refuse_foreign(output, _is_never_ours, "camera file")
    shots, damaged = defaultdict[str | None, list[Shot]](list), list[str]()
    for raw in files.sample(FRAMES_TRIED):
        if isinstance(raw, RawFrame):
            name = (raw.stated_in or "the frames' own") if raw.stated else None
            shots[name].append(_shot(raw, mount))
        elif isinstance(raw, FrameError):
            damaged.append(str(raw))
    if not shots:
        raise HandfarmError(damaged[0] if damaged else "there are no frames. Give some.")
    found = _worst({k: _of_one_camera(recognizer, Trial(s), bool(k)) for k, s in shots.items()})
    if damaged:
        text = f"{len(damaged)} of the frames that were tried cannot be read. {damaged[0]}"
        found.problems.append(Problem("unreadable", text))
    if found.camera and (depth_unit_mm or any(value is not None for value in mount.values())):
        found.notes.append("The new file includes the unit and the mount. Drop those options.")
    if found.camera and output is not None:
        with replacing(output, _is_never_ours, "camera file") as file:
            file.write_text(json.dumps(found.camera) + "\n")
    return found
