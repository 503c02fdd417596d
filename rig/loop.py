"""The loop: frames in, and the events of postures and gestures out."""

import time
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

from ..core.errors import HandfarmError
from ..core.frames.frame import Frame
from ..core.frames.pixels import FrameError
from ..core.interrupts import until_interrupted
from ..core.jobs.threads import one_thread
from ..core.joints import JointFrame
from ..recognize.hints import RunWatch
from ..recognize.model import Model
from ..recognize.recognizer import Hand, Recognizer
from .control.deployed import Setup
from .control.gate import Gate
from .control.pointers import Controls
from .control.settings import Control, Zone
from .defaults import HOLD_S, Say, logged
from .deployment import Deployment
from .events import Event, OpenEvents, Tracker
from .sources.opening import open_source
from .sources.options import SourceLike, SourceOptions, is_simulated

HOLD_RANGE_S = (0.01, 10.0)
ModelLike = Model | str | Path | Callable[[], Model]
"""A model, its file, a rig's folder, or a function that gives the model for each frame."""


@dataclass(frozen=True, eq=False)
class Step:
    """What the loop made of one frame."""

    index: int
    time_s: float
    frame: Frame | JointFrame | FrameError
    hands: list[Hand]  # Smoothed. A hand's `posture` is the one that has started, if any.
    events: list[Event]
    model: Model
    live: bool
    awake: bool | None = None  # None unless the rig has to be woken
    controls: Controls | None = None  # None unless it has a cursor

    def to_json(self) -> dict[str, Any]:
        hands = [hand.to_json() for hand in self.hands]
        answer = {"frame": self.index, "time_s": round(self.time_s, 3), "hands": hands}
        if controls := self.controls:
            for hand in hands:
                hand |= now.to_json() if (now := controls.hands.get(hand["hand"])) else {}
            answer["zoom"] = controls.zoom and round(controls.zoom, 3)
        return answer if self.awake is None else answer | {"awake": self.awake}


@dataclass
class Summary:
    frames: int = 0  # that were recognised
    damaged: int = 0  # frames of a recording, or lines of a joint stream, that could not be read
    seconds: float = 0.0  # since the first of them, which may wait for the compiler or the page
    finished: bool = False  # whether the source came to its end, and Ctrl-C did not come first

    @property
    def rate(self) -> float | None:
        """Frames a second, if there were two."""
        return (self.frames - 1) / self.seconds if self.seconds else None


def _ignore(_: object) -> None:
    pass


def _current_setup(
    model: ModelLike, control: Control | str | Path | None, stack: ExitStack, say: Say
) -> Callable[[], Setup]:
    if callable(model):
        setup_of = lru_cache(maxsize=1)(partial(Setup.of, settings=control))
        return lambda: setup_of(model())
    if isinstance(model, Model):
        setup = Setup.of(model, control)
        return lambda: setup
    deployment = stack.enter_context(Deployment(model, say, control))
    return lambda: deployment.setup


def run(
    model: ModelLike,
    source: SourceLike,
    on_event: Callable[[Event], object] = _ignore,
    *,
    on_step: Callable[[Step], object] = _ignore,
    options: SourceOptions | None = None,
    hold_s: float = HOLD_S,
    control: Control | str | Path | None = None,
    say: Say = logged,
) -> Summary:
    """Run a model, or whichever is deployed in a rig's folder, until the source ends or Ctrl-C.

    However the run stops, every posture that started gets its end. `say` takes the kind and text
    of each message for people, such as that a camera is lost or a new model runs; by default they
    are logged. Meanwhile BLAS and OpenCV are held to one thread. `control` is a settings file, or
    its contents, to use in place of any that are deployed.
    """
    if not HOLD_RANGE_S[0] <= hold_s <= HOLD_RANGE_S[1]:
        raise HandfarmError(
            f"`hold_s=` is {hold_s:g}. Give {HOLD_RANGE_S[0]:g} to {HOLD_RANGE_S[1]:g} seconds."
        )
    summary, tracker, started, watch = Summary(), Tracker(hold_s), OpenEvents(), RunWatch()
    index, time_s, gate = 0, 0.0, Gate(Control())

    def end_all() -> None:
        ends, _ = started.changes([])
        with ExitStack() as each:  # If `on_event` raises at one end, it still gets the others.
            for event in reversed(ends):
                each.callback(on_event, gate.stamped(event, None, index, time_s))

    with until_interrupted(), ExitStack() as stack:
        # Between their small jobs, these libraries' threads would spin on the decoder's core.
        stack.enter_context(one_thread())
        # The source comes first where it can, so that a missing camera is named at once.
        current = _current_setup(model, control, stack, say) if is_simulated(source) else None
        recipe = current().model.provenance.get("recipe") if current else None
        opened = stack.enter_context(open_source(source, options, recipe=recipe, say=say))
        current = current or _current_setup(model, control, stack, say)
        recognizer = Recognizer(current().model)
        stack.callback(end_all)
        first_s = 0.0
        in_view: Zone | None = None
        for timed in opened.frames:
            index, time_s, frame, hands = timed.index, timed.time_s, timed.frame, []
            running, gate.control = current()
            if running is not recognizer.model:
                recognizer = Recognizer(running)
            zone = gate.control.zone
            pair_region = zone.holds if zone else None
            if zone and zone is not in_view and not isinstance(frame, FrameError):
                _check_view(in_view := zone, frame, say, running=summary.frames > 0)
            if isinstance(frame, FrameError):
                summary.damaged += not opened.live
            elif isinstance(frame, JointFrame):
                hands = recognizer.track(frame, pair_region)
                summary.damaged += bool(frame.error)
                summary.frames += not frame.error
            else:
                hands = recognizer.track(frame, pair_region)
                if hint := watch.see(frame, hands):
                    say("warning", hint)
                summary.frames += 1
            tracker.gestures = recognizer.model.gestures
            passed = gate.update(*tracker.update(hands, index, time_s), index, time_s)
            for event in passed.events:
                started.note(event)
                on_event(event)
            on_step(
                Step(
                    index, time_s, frame, passed.hands, passed.events, running, opened.live,
                    passed.awake, passed.controls,
                )
            )  # fmt: skip
            if not isinstance(frame, FrameError):
                now_s = time.perf_counter()
                first_s = first_s or now_s
                summary.seconds = now_s - first_s
        summary.finished = True
    if watch.hint and not watch.alarmed and not is_simulated(source):
        say("warning", watch.hint)
    return summary


def _check_view(zone: Zone, frame: Frame | JointFrame, say: Say, *, running: bool) -> None:
    """A zone out of sight keeps a run from starting. One that is under way waits for a rollback."""
    try:
        zone.require_in_view(frame)
    except HandfarmError as error:
        if not running:
            raise
        say("warning", str(error))
