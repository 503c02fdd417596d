"""The page's cards: which there are, and their pictures when the page asks for them."""

import math
import secrets
import threading
from http import HTTPStatus
from typing import Any
from urllib.parse import parse_qsl

from ..core.errors import HandfarmError
from ..core.imaging.pictures import data_url
from ..render.recipe import Recipe
from ..rig.outputs.server import Reply, Server
from .subjects import Subject, subjects_of


class Gallery:
    """A variant keeps its key until it is edited, so that the page draws only what has changed."""

    def __init__(self, server: Server) -> None:
        self.cards: list[dict[str, Any]] = []
        self._subjects: dict[str, Subject] = {}
        self._drawing = threading.Lock()  # One at a time leaves a core for the live source.
        server.route("GET /variant", self._variant)
        server.route("GET /picture", self._picture)

    def show(self, recipe: Recipe) -> None:
        known = {own: key for key, own in self._subjects.items()}
        subjects, cards = dict[str, Subject](), []
        for (kind, name), variants in subjects_of(recipe).items():
            keys = [known.setdefault(own, secrets.token_hex(6)) for own in variants]
            subjects |= {
                k: self._subjects.get(k, own) for k, own in zip(keys, variants, strict=True)
            }
            cards.append({"kind": kind, "name": name, "variants": keys})
        self._subjects, self.cards = subjects, cards

    def _variant(self, key: str) -> Reply:
        if not (subject := self._subjects.get(key)):
            return _refusal(HTTPStatus.NOT_FOUND)
        try:
            with self._drawing:
                return Reply.of_json(subject.facts())
        except HandfarmError as error:
            return Reply.of_json({"problem": str(error)})

    def _picture(self, query: str) -> Reply:
        asked = dict(parse_qsl(query))
        if not (subject := self._subjects.get(asked.get("key", ""))):
            return _refusal(HTTPStatus.NOT_FOUND)
        try:
            yaw, pitch = (math.remainder(int(asked[name]), 360) for name in ("yaw", "pitch"))
            with self._drawing:
                picture = subject.picture(int(asked["step"]), yaw, pitch)
        except (HandfarmError, KeyError, OverflowError, ValueError):
            return _refusal(HTTPStatus.BAD_REQUEST)
        return Reply.of_json(data_url(picture, "jpeg"))


def _refusal(status: HTTPStatus) -> Reply:
    return Reply(status.phrase.encode(), "text/plain", status)
