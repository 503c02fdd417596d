"""From training options to a plan: filling in the defaults, and refusing what conflicts."""

from collections.abc import Collection
from typing import NamedTuple, Unpack

from ..core.errors import HandfarmError, choices
from ..core.training_options import TrainOptions
from ..recognize.descriptors import DESCRIPTORS, Descriptor
from ..recognize.finders import FINDERS
from ..recognize.index import INDEXES
from ..recognize.stages import Stages
from .features import EXTRACTORS
from .features.extractor import Variant, conflict, keyword, read_word

_COMPONENTS, _NEGATIVES = range(1, 501), range(30, 100_001)


class Plan(NamedTuple):
    stages: Stages
    components: int
    variant: Variant
    negatives: int | None  # None leaves it to the rejection stage.

    @property
    def descriptor(self) -> Descriptor:
        return DESCRIPTORS[self.stages.descriptor](self.stages.size)

    @property
    def features(self) -> tuple[str, str, int, Variant]:
        """What decides a sample's vector. Plans that agree in it can share their vectors."""
        return self.stages.finder, self.stages.descriptor, self.stages.size, self.variant


def _in_range(name: str, value: int | None, allowed: range) -> int | None:
    if value is not None and value not in allowed:
        raise HandfarmError(f"{keyword(name)} is {value}. Give {allowed[0]} to {allowed[-1]}.")
    return value


def _finder(given: Collection[str], descriptor: str | None) -> str:
    """The first that suits the descriptor and, if any does, takes all the options `given`."""
    suited = DESCRIPTORS[descriptor].finders if descriptor else tuple(FINDERS)
    return min(suited, key=lambda name: len(_foreign_options(name, given)))


def _foreign_options(finder: str, given: Collection[str]) -> list[str]:
    """Those `given` that belong to other finders alone."""
    others = (name for other in EXTRACTORS.values() for name in other.options)
    return [name for name in others if name in given and name not in EXTRACTORS[finder].options]


def plan(*, from_dataset: bool = False, **options: Unpack[TrainOptions]) -> Plan:
    """What `train` will do with these options, from a corpus or else from a dataset alone."""
    if unknown := options.keys() - TrainOptions.__annotations__.keys():
        known = choices(TrainOptions.__annotations__)
        raise TypeError(f"{min(unknown)!r} is not an option of training. Use {known}.")
    given = [name for name, value in options.items() if value is not None]
    method = read_word(options.get("method"), INDEXES, "a method") or Stages.method
    name = read_word(options.get("descriptor"), DESCRIPTORS, "a descriptor")
    asked = read_word(options.get("finder"), FINDERS, "a finder")
    finder = asked or _finder(given, name)
    name = name or FINDERS[finder].descriptor
    descriptor, extractor = DESCRIPTORS[name], EXTRACTORS[finder]

    with_descriptor, with_finder = keyword("descriptor", name), keyword("finder", finder)
    if finder not in descriptor.finders:
        raise conflict(with_descriptor, with_finder)
    for option in _foreign_options(finder, given):
        rivals = [keyword(own) for own in extractor.options if own in given]
        raise conflict(keyword(option), with_finder if asked else [*rivals, with_descriptor][0])
    for option, suits in {
        "size": descriptor.default_size,
        "components": descriptor.reduced,
    }.items():
        if option in given and not suits:
            raise conflict(keyword(option), with_descriptor)
    needs_poses = keyword("method", method) if INDEXES[method].needs_poses else None
    if needs_poses and from_dataset:
        raise conflict(needs_poses, "a dataset, which has no poses")
    variant = extractor.variant_for(options, name, needs_poses, from_dataset=from_dataset)

    size = _in_range("size", options.get("size"), descriptor.sizes) or descriptor.default_size
    return Plan(
        Stages(finder, name, variant.pca, size, method, FINDERS[finder].rejection),
        _in_range("components", options.get("components"), _COMPONENTS) or extractor.components,
        variant,
        _in_range("negatives", options.get("negatives"), _NEGATIVES),
    )
