"""What fitting a rejection stage gives."""

from typing import Any, NamedTuple

from ...recognize.rejection import Rejection


class Fitted(NamedTuple):
    rejection: Rejection
    threshold: float
    provenance: dict[str, Any]  # figures for the model to keep
