"""The public names. Each is imported when first used, so recognising loads no training library."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ..core.camera import Camera as Camera
    from ..core.errors import HandfarmError as HandfarmError
    from ..core.frames.frame import Frame as Frame
    from ..core.frames.frame import clean_depth as clean_depth
    from ..core.frames.recordings import read_recording as read_recording
    from ..core.joints import JointFrame as JointFrame
    from ..core.joints import TrackedHand as TrackedHand
    from ..core.joints import read_joints as read_joints
    from ..core.scheduler import on_cluster as on_cluster
    from ..recognize.diagnose.findings import Diagnosis as Diagnosis
    from ..recognize.diagnose.run import diagnose as diagnose
    from ..recognize.files import recognize_files as recognize_files
    from ..recognize.hand import Hand as Hand
    from ..recognize.matches import retrieve as retrieve
    from ..recognize.model import Model as Model
    from ..recognize.recognizer import Recognizer as Recognizer
    from ..render.corpus.batches import Batches as Batches
    from ..render.corpus.reader import Corpus as Corpus
    from ..render.corpus.reader import verify as verify
    from ..render.export.run import export as export
    from ..render.generate import generate as generate
    from ..render.meshes import sample_mesh as sample_mesh
    from ..render.recipe.loading import Recipe as Recipe
    from ..rig.control.settings import Control as Control
    from ..rig.control.settings import read_control as read_control
    from ..rig.deployment import deploy as deploy
    from ..rig.deployment import rollback as rollback
    from ..rig.events import Event as Event
    from ..rig.loop import Step as Step
    from ..rig.loop import run as run
    from ..rig.outputs.osc import OscSender as OscSender
    from ..rig.outputs.stream import EventStream as EventStream
    from ..rig.sources.options import SourceOptions as SourceOptions
    from ..train.check.run import check as check
    from ..train.eigenspace import Eigenspace as Eigenspace
    from ..train.evaluate.run import evaluate as evaluate
    from ..train.fit import train as train
    from ..train.isosom.estimators import ISOSOM as ISOSOM
    from ..train.isosom.estimators import HierarchicalISOSOM as HierarchicalISOSOM
    from ..train.preview import preview as preview
    from ..train.sweep.run import sweep as sweep
    from ..train.teach.run import TaughtPosture as TaughtPosture
    from ..train.teach.run import teach as teach
    from ..watch.run import watch as watch
else:
    _NAMES = {
        "core.camera": ["Camera"],
        "core.errors": ["HandfarmError"],
        "core.frames.frame": ["Frame", "clean_depth"],
        "core.frames.recordings": ["read_recording"],
        "core.joints": ["JointFrame", "TrackedHand", "read_joints"],
        "core.scheduler": ["on_cluster"],
        "recognize.diagnose.findings": ["Diagnosis"],
        "recognize.diagnose.run": ["diagnose"],
        "recognize.files": ["recognize_files"],
        "recognize.hand": ["Hand"],
        "recognize.matches": ["retrieve"],
        "recognize.model": ["Model"],
        "recognize.recognizer": ["Recognizer"],
        "render.corpus.batches": ["Batches"],
        "render.corpus.reader": ["Corpus", "verify"],
        "render.export.run": ["export"],
        "render.generate": ["generate"],
        "render.meshes": ["sample_mesh"],
        "render.recipe.loading": ["Recipe"],
        "rig.control.settings": ["Control", "read_control"],
        "rig.deployment": ["deploy", "rollback"],
        "rig.events": ["Event"],
        "rig.loop": ["Step", "run"],
        "rig.outputs.osc": ["OscSender"],
        "rig.outputs.stream": ["EventStream"],
        "rig.sources.options": ["SourceOptions"],
        "train.check.run": ["check"],
        "train.eigenspace": ["Eigenspace"],
        "train.evaluate.run": ["evaluate"],
        "train.fit": ["train"],
        "train.isosom.estimators": ["ISOSOM", "HierarchicalISOSOM"],
        "train.preview": ["preview"],
        "train.sweep.run": ["sweep"],
        "train.teach.run": ["TaughtPosture", "teach"],
        "watch.run": ["watch"],
    }
    _HOMES = {name: module for module, names in _NAMES.items() for name in names}
    __all__ = list(_HOMES)

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(f"..{_HOMES[name]}", __name__), name)

    def __dir__() -> list[str]:
        return __all__
