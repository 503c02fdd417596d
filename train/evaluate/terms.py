"""The terms that a report uses, for a reader who has not seen the manual."""

from xml.etree.ElementTree import Element

from .charts import tag
from .metrics import FOUND_MM, MISS_MM

_ALWAYS = {
    "Finder, descriptor, index": "The model's three stages. The first finds hands in a frame, the "
    "second turns each into a list of numbers, and the third compares that with its samples.",
    "Samples": "The rendered or recorded hands that the model was trained on.",
}
_OF_POSTURES = {
    "First guess": "The posture that scores highest for a hand, however unsure the model is. A "
    "frame in which no hand is found counts as wrong.",
    "Confidence": "How sure the model is, from 0 to 1, that a hand shows any of its postures.",
    "Reported": "A first guess is reported, and a program sees it, only if the confidence reaches "
    "the model's threshold. Otherwise the hand is rejected, and the answer is “none”.",
    "Nearest, with a number": "The render of that posture which the model finds most like the "
    "frame. The number is their distance in the model's own measure: smaller is more alike.",
}
_OF_JOINTS = {
    "Found": f"A hand was reported within {FOUND_MM:.0f}\xa0mm of the labelled centre of the palm.",
    "Fingertip error": "The distance, in three dimensions, from a visible fingertip's label to the "
    f"model's answer. It is capped at {MISS_MM:.0f}\xa0mm, and a missed hand counts as that much.",
}


def terms(*, postures: bool, joints: bool) -> Element:
    used = (_OF_POSTURES if postures else {}) | (_OF_JOINTS if joints else {}) | _ALWAYS
    return tag("dl", *(tag("div", tag("dt", term), tag("dd", text)) for term, text in used.items()))
