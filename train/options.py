"""The options of `train`: filling in what follows from them, and refusing what conflicts."""

from collections.abc import Container
from typing import NamedTuple

from ..core.errors import HandfarmError, choices
from ..recognize.stages import DESCRIPTORS, FINDERS, METHODS, PCAS, Stages
from .features.enrichment import GRIDS

_SIZES = {"pixels": (32, range(8, 65)), "fourier": (20, range(2, 51))}
_COMPONENTS, _DEFAULT_COMPONENTS = range(1, 501), {"network": 96, "clusters": 20}


class Plan(NamedTuple):
    stages: Stages
    components: int
    views: int  # a posture, for PCA-A


def _word(typed: str | None, words: tuple[str, ...], kind: str) -> str | None:
    word = None if typed is None else typed.strip().casefold()
    if word is not None and word not in words:
        raise HandfarmError(f'"{typed}" is not {kind}. Use {choices(words)}.')
    return word


def _number(name: str, value: int | None, default: int, allowed: Container[int], cure: str) -> int:
    if value is not None and value not in allowed:
        raise HandfarmError(f"--{name} is {value}. Give {cure}.")
    return value or default


def plan(
    *,
    method: str = "eigenspace",
    descriptor: str | None = None,
    finder: str | None = None,
    pca: str | None = None,
    size: int | None = None,
    components: int | None = None,
    views: int | None = None,
    own_networks: bool = False,
    from_dataset: bool = False,
) -> Plan:
    """What `train` will do with these options."""
    method = _word(method, METHODS, "a method") or METHODS[0]
    finder, pca = _word(finder, FINDERS, "a finder"), _word(pca, PCAS, "a way to train")
    descriptor = _word(descriptor, DESCRIPTORS, "a descriptor")
    descriptor = descriptor or ("pixels" if pca or finder == "clusters" else "learned")
    finder = finder or ("clusters" if pca or descriptor == "fourier" else "network")
    if (finder, descriptor) == ("clusters", "pixels"):
        pca = pca or "c"
    fixed, fourier, clusters = (
        descriptor not in _SIZES,
        descriptor == "fourier",
        finder == "clusters",
    )
    for clash, first, second in (
        (pca and descriptor != "pixels", "--pca", f"--descriptor {descriptor}"),
        (pca and not clusters, "--pca", "--finder network"),
        (fourier if not clusters else fixed, f"--descriptor {descriptor}", f"--finder {finder}"),
        (own_networks and clusters, "--networks", "a model that has no network"),
        (size is not None and fixed, "--size", f"--descriptor {descriptor}"),
        (components is not None and fourier, "--components", "--descriptor fourier"),
        (method == "isosom" and pca == "a", "--method isosom", "--pca a"),
        (method == "isosom" and from_dataset, "--method isosom", "a dataset, which has no poses"),
        (views is not None and pca != "a", "--views", "anything but --pca a"),
    ):
        if clash:
            raise HandfarmError(f"{first} cannot go with {second}. Drop or change one.")
    if from_dataset and (not clusters or pca == "b"):
        raise HandfarmError(
            "a dataset alone trains only with --pca a, --pca c or --descriptor fourier. "
            "Otherwise give a corpus, and the dataset as --real."
        )
    usual, sizes = _SIZES.get(descriptor, (0, range(1)))
    size = _number("size", size, usual, sizes, f"{sizes[0]} to {sizes[-1]}")
    most = f"{_COMPONENTS[0]} to {_COMPONENTS[-1]}"
    return Plan(
        Stages(finder, descriptor, pca, size, method),
        _number("components", components, _DEFAULT_COMPONENTS[finder], _COMPONENTS, most),
        _number("views", views, max(GRIDS), GRIDS, choices(map(str, GRIDS))),
    )
