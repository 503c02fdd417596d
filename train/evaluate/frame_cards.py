"""The report's pictures of frames that went badly."""

from collections.abc import Callable
from xml.etree.ElementTree import Element

import cv2
import numpy as np

from ...core.arrays import Bytes
from ...core.camera import project
from ...core.frames.frame import Frame
from ...core.imaging.pictures import data_url
from ...core.imaging.shading import colourise
from ...handmodel import skeleton as sk
from ...recognize.model import Model
from ...recognize.recognizer import Hand, Recognizer
from .charts import tag
from .lookalikes import Lookalikes, frame_picture, hand_picture
from .metrics import FOUND_MM, TIPS, Case, Truth

_LABELLED_PX, _LABELLED_MM = 320, 280.0
_NEAR_MM, _FAR_MM = 90.0, 150.0
_WHITE, _BLACK, _FOUND = (255, 255, 255), (0, 0, 0), (255, 0, 255)


def _tile(picture: Bytes, *caption: Element | str) -> Element:
    image = tag("img", src=data_url(picture, "png"), alt="Depth, with red nearest")
    return tag("figure", image, tag("figcaption", *caption))


def _visible_tips(truth: Truth) -> list[int]:
    return list(TIPS[np.flatnonzero(truth.get("tips_visible", ()))])


def labelled_picture(frame: Frame, truth: Truth, hand: Hand | None) -> Bytes:
    """BGR: a ring at each labelled fingertip, joined to a dot where the model put it.

    Without fingertips on either side, the palm's centres are marked.
    """
    lens, centre, tips = frame.camera.lens, np.asarray(truth["centre_mm"]), _visible_tips(truth)
    scale, away = _LABELLED_PX / _LABELLED_MM * centre[2] / lens[:2], float(centre[2])
    shift = (_LABELLED_PX - 1) / 2 - scale * project(lens, centre)
    whole = colourise(frame.depth, away - _NEAR_MM, away + _FAR_MM, away / lens[0])
    warp, size = np.column_stack([np.diag(scale), shift]), (_LABELLED_PX, _LABELLED_PX)
    picture = np.asarray(cv2.warpAffine(whole, warp, size, flags=cv2.INTER_NEAREST), np.uint8)
    labelled, found = centre[None], hand.centre_mm[None] if hand else np.empty((0, 3))
    if tips and (hand is None or hand.joints_mm is not None):
        labelled = np.array([truth["joints_mm"][tip] for tip in tips])
        found = found if hand is None or hand.joints_mm is None else hand.joints_mm[tips]
    rings, dots = (
        np.clip(scale * project(lens, points) + shift, -1e4, 1e4).round().astype(int).tolist()
        for points in (labelled, frame.from_level(found))
    )
    for colour, width in (_BLACK, 4), (_WHITE, 2):
        for ring, dot in zip(rings, dots, strict=False):
            cv2.line(picture, ring, dot, colour, width - 1, cv2.LINE_AA)
        for ring in rings:
            cv2.circle(picture, ring, 8, colour, width, cv2.LINE_AA)
    for dot in dots:
        for colour, radius in (_BLACK, 5), (_FOUND, 4):
            cv2.circle(picture, dot, radius, colour, -1, cv2.LINE_AA)
    return picture


def _misplaced(truth: Truth, frame: Frame, hands: list[Hand]) -> tuple[str, list[Element]]:
    centre = frame.level_from_camera @ truth["centre_mm"]
    hand = min(hands, key=lambda hand: np.linalg.norm(hand.centre_mm - centre), default=None)
    if hand is None:
        text = "No hand was found."
    elif (off := np.linalg.norm(hand.centre_mm - centre)) > FOUND_MM or hand.joints_mm is None:
        text = f"The nearest hand is {off:.0f}\xa0mm from the label."
    else:
        joints = frame.from_level(hand.joints_mm)
        errors = [
            f"{sk.DIGITS[tip // 4 - 1]} {np.linalg.norm(joints[tip] - truth['joints_mm'][tip]):.0f}"
            for tip in _visible_tips(truth)
        ]
        text = f"Errors in mm: {', '.join(errors or [f'centre {off:.0f}'])}."
    return text, [_tile(labelled_picture(frame, truth, hand))]


class FrameCards:
    def __init__(self, model: Model, read: Callable[[str | int], Frame]) -> None:
        self._recognizer, self._renders, self._read = Recognizer(model), Lookalikes(model), read

    def _misread(self, case: Case, frame: Frame, hands: list[Hand]) -> tuple[str, list[Element]]:
        shown, hand = case.truth["posture"], hands[0] if hands else None
        if shown is None and hands:
            hand = max(hands, key=lambda hand: hand.confidence)
        text = f"Shows {shown or 'no posture'}. Answer: {hand or 'no hand found'}."
        if hand and shown and (why := hand.explanation()):
            text += f" Rejected: {'; '.join(why)}."
        if case.alike > 1:
            text += f" {case.alike:,} frames have this mistake."
        tiles = [_tile(hand_picture(frame, hand) if hand else frame_picture(frame), "the frame")]
        # The posture shown, and the likeliest other one.
        names = [shown] if shown else []
        names += [name for name, _ in (hand.candidates if hand else ()) if name not in names][:1]
        for name in names:
            picture, distance = self._renders.nearest(name, frame, hand)
            caption = ("nearest ", f", {distance:.1f}") if distance is not None else None
            before, after = caption or ("test frame of ", "")
            tiles.append(_tile(picture, before, tag("b", name), after))
        return text, tiles

    def card(self, case: Case, title: str) -> Element:
        hands = self._recognizer.recognize(frame := self._read(case.source))
        if named := "posture" in case.truth:
            text, tiles = self._misread(case, frame, hands)
        else:
            text, tiles = _misplaced(case.truth, frame, hands)
        parts = tag("h3", title), tag("p", text), tag("div", *tiles)
        return tag("article", *parts, class_="misread" if named else "misplaced")
