"""The loop: frames in, and the events of postures and gestures out."""

import time
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from ..core.errors import HandfarmError
from ..core.frames.reader import Frame, FrameError
from ..core.frames.units import UnitWatch
from ..core.interrupts import until_interrupted
from ..core.jobs.threads import one_thread
from ..core.joints import JointFrame
from ..recognize.model import Model
from ..recognize.recognizer import Hand, Recognizer
from .defaults import HOLD_S, Say, logged
from .deployment import Deployment
from .events import Event, Tracker
from .sources.opening import open_source
from .sources.options import SourceLike, SourceOptions, is_simulated

HOLD_RANGE_S = (0.01, 10.0)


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

    def to_json(self) -> dict[str, Any]:
        hands = [hand.to_json() for hand in self.hands]
        return {"frame": self.index, "time_s": round(self.time_s, 3), "hands": hands}


@dataclass
class Summary:
    frames: int = 0  # that were recognised
    damaged: int = 0  # frames of a recording, or lines of a joint stream, that could not be read
    seconds: float = 0.0  # since the first of them, which may wait for the compiler or the page

    @property
    def rate(self) -> float | None:
        """Frames a second, if there were two."""
        return (self.frames - 1) / self.seconds if self.seconds else None


def _ignore(_: object) -> None:
    pass


def _current_model(model: Model | str | Path, stack: ExitStack, say: Say) -> Callable[[], Model]:
    if isinstance(model, Model):
        return lambda: model
    deployment = stack.enter_context(Deployment(model, say))
    return lambda: deployment.model


def run(
    model: Model | str | Path,
    source: SourceLike,
    on_event: Callable[[Event], object] = _ignore,
    *,
    on_step: Callable[[Step], object] = _ignore,
    options: SourceOptions | None = None,
    hold_s: float = HOLD_S,
    say: Say = logged,
) -> Summary:
    """Run a model, or whichever is deployed in a rig's folder, until the source ends or Ctrl-C.

    However the run stops, every posture that started gets its end. `say` takes the kind and text
    of each message for people, such as that a camera is lost or a new model runs; by default they
    are logged. Meanwhile BLAS and OpenCV are held to one thread.
    """
    if not HOLD_RANGE_S[0] <= hold_s <= HOLD_RANGE_S[1]:
        raise HandfarmError(
            f"`hold_s=` is {hold_s:g}. Give {HOLD_RANGE_S[0]:g} to {HOLD_RANGE_S[1]:g} seconds."
        )
    summary, tracker, started = Summary(), Tracker(hold_s), list[Event]()
    index, time_s = 0, 0.0

    def end_all() -> None:
        for event in started:
            on_event(replace(event, event="end", frame=index, time_s=time_s))

    with until_interrupted(), ExitStack() as stack:
        # Between their small jobs, these libraries' threads would spin on the decoder's core.
        stack.enter_context(one_thread())
        # The source comes first where it can, so that a missing camera is named at once.
        current = _current_model(model, stack, say) if is_simulated(source) else None
        recipe = current().provenance.get("recipe") if current else None
        opened = stack.enter_context(open_source(source, options, recipe=recipe, say=say))
        current = current or _current_model(model, stack, say)
        recognizer = Recognizer(current())
        stack.callback(end_all)
        first_s, units = 0.0, UnitWatch()
        for timed in opened.frames:
            index, time_s, frame, hands = timed.index, timed.time_s, timed.frame, []
            if current() is not recognizer.model:
                recognizer = Recognizer(current())
            if isinstance(frame, FrameError):
                summary.damaged += not opened.live
            elif isinstance(frame, JointFrame):
                hands = recognizer.track(frame)
                summary.damaged += bool(frame.error)
                summary.frames += not frame.error
            else:
                hands = recognizer.track(frame)
                if hint := units.alarm(frame, bool(hands)):
                    say("warning", hint)
                summary.frames += 1
            tracker.gestures = recognizer.model.gestures
            hands, events = tracker.update(hands, index, time_s)
            for event in events:
                _track_open(started, event)
                on_event(event)
            on_step(Step(index, time_s, frame, hands, events, recognizer.model, opened.live))
            if not isinstance(frame, FrameError):
                now_s = time.perf_counter()
                first_s = first_s or now_s
                summary.seconds = now_s - first_s
    return summary


def _track_open(started: list[Event], event: Event) -> None:
    """Keep the start events that have had no end yet."""
    if event.event == "start":
        started.append(event)
    else:
        started.pop([(e.posture, e.hand) for e in started].index((event.posture, event.hand)))
