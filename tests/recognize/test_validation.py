"""Models whose checksums hold, but whose contents are wrong."""

import hashlib
import io
import json
import struct
import zipfile
from dataclasses import replace

import numpy as np
import pytest

from handfarm.core.errors import HandfarmError
from handfarm.recognize.index.maps import MapIndex
from handfarm.recognize.index.pose_maps import POSE, PoseMaps
from handfarm.recognize.index.search import LEAF
from handfarm.recognize.model import Model
from handfarm.recognize.recognizer import Recognizer

HEADER = "handfarm-model.json"


def members_of(model):
    with zipfile.ZipFile(io.BytesIO(model.to_bytes())) as archive:
        return {name: archive.read(name) for name in archive.namelist()[:-1]}


@pytest.fixture(scope="module")
def flat(model_file):
    return members_of(Model.load(model_file))


@pytest.fixture(scope="module")
def mapped(model_file):
    """A 2x2 map with a 1x3 one below its second unit, and a 2x1 one below that."""
    model, random = Model.load(model_file), np.random.default_rng(0)
    units = random.normal(size=(9, 4 + POSE)).astype(np.float32)
    below = np.array([LEAF, 1, LEAF, LEAF, LEAF, LEAF, 2, LEAF, LEAF])
    tree = PoseMaps(units, np.array([[0, 2, 2], [4, 1, 3], [7, 2, 1]]), below, np.ones(4 + POSE))
    pipeline = replace(model.pipeline, index=MapIndex(np.arange(9) % 5, 25, tree))
    stages = replace(model.stages, method="isosom")
    return members_of(replace(model, pipeline=pipeline, stages=stages))


def packed(members, compression=zipfile.ZIP_STORED):
    sums = {name: hashlib.sha256(data).hexdigest() for name, data in members.items()}
    with zipfile.ZipFile(content := io.BytesIO(), "w", compression) as archive:
        for name, data in (members | {"checksums.json": json.dumps(sums)}).items():
            archive.writestr(name, data)
    return content


def with_array(members, name, change):
    np.save(content := io.BytesIO(), change(np.load(io.BytesIO(members[f"{name}.npy"]))))
    return members | {f"{name}.npy": content.getvalue()}


def with_header(members, **changes):
    return members | {HEADER: json.dumps(json.loads(members[HEADER]) | changes).encode()}


def setting(place, value):
    def change(array):
        array[place] = value
        return array

    return change


def refusal(file):
    with pytest.raises(HandfarmError, match=r"^m: [^\n]{20,250}$") as caught:
        Model.read(file, "m")
    return str(caught.value)


def answers(model):
    frame = model.test_frames[0]
    return json.dumps([h.to_json() for h in Recognizer(model).recognize(frame)], allow_nan=False)


def test_valid_models_load_also_when_zipped_again(flat, mapped):
    assert '"fist"' in answers(Model.read(packed(flat, zipfile.ZIP_DEFLATED), "m"))
    assert "candidates" in answers(Model.read(packed(mapped), "m"))


@pytest.mark.parametrize(
    ("name", "change"),
    [
        ("below", setting(0, 3)),
        ("below", setting(0, -3)),
        ("below", setting(8, 0)),  # a descent with no end
        ("below", setting([1, 6], [2, 1])),
        ("below", lambda below: np.where(below == LEAF, -2, below)),
        ("below", lambda below: below[:-1]),
        ("maps", setting((2, 0), 10**6)),
        ("maps", setting((0, 0), -1)),
        ("maps", setting((2, 1), 3)),
        ("maps", setting((2, slice(1, 3)), [-2, -1])),
        ("maps", lambda maps: maps[:, :2]),
        ("units", lambda units: units[:, :POSE]),
        ("scale", lambda scale: np.tile(scale, 2)),
        ("labels", setting(0, 5)),
        ("labels", setting(0, -1)),
        ("neighbours", lambda count: 0 * count),
        ("neighbours", lambda count: count + 10**12),
        ("basis", setting((0, 0), np.nan)),
        ("output", lambda output: output[:, 1:]),
        ("smoke_cameras", lambda cameras: 0 * cameras),
    ],
)
def test_an_array_that_does_not_fit_is_named(mapped, name, change):
    assert f"({name} does not fit" in refusal(packed(with_array(mapped, name, change)))


@pytest.mark.parametrize(
    "changes",
    [
        {"postures": ["a"]},
        {"postures": ["a", "b", "c", "d", "a"]},
        {"postures": "abcde"},
        {"threshold": "high"},
        {"threshold": float("nan")},
        {"side": None},
        {"version": "1"},
        {"provenance": []},
        {"stages": {"finder": "clusters"}},
        {"stages": {"descriptor": "pixels", "size": 10**9}},
        {"stages": {"method": "isosom"}},
        {"stages": {"speed": 1}},
    ],
)
def test_a_header_that_does_not_fit_is_refused(flat, changes):
    assert "again" in refusal(packed(with_header(flat, **changes)))


def test_a_lost_or_misplaced_member_is_refused_quietly(flat, capfd):
    for name in flat:
        assert "again" in refusal(packed({k: v for k, v in flat.items() if k != name}))
    graphs = {"finder.onnx": flat["descriptor.onnx"], "descriptor.onnx": flat["finder.onnx"]}
    vast = flat["mean.npy"].replace(b"(110,), }" + b" " * 9, b"(110000000000,), }")
    for wrong in graphs, {"finder.onnx": b"text"}, {"mean.npy": vast}, {HEADER: b"[" * 10**5}:
        assert "again" in refusal(packed(flat | wrong))
    assert "again" in refusal(packed(with_array(flat, "mean", lambda mean: mean.astype(object))))
    assert capfd.readouterr().err == ""


@pytest.mark.parametrize("seed", range(4))
def test_a_model_with_any_array_changed_is_refused_or_works(flat, mapped, seed):
    random, members = np.random.default_rng(seed), (flat, mapped)[seed % 2]
    changes = [
        lambda a: a.T,
        lambda a: a[None],
        lambda a: a.ravel()[:1].reshape(()) if a.size else a,
        lambda a: a[:-1] if a.ndim else a,
        lambda a: a[..., :0] if a.ndim else a,
        lambda a: -a,
        lambda a: a.astype(random.choice(["?", "i1", "u4", "f2", ">f4", "c8", "U2"])),
    ]
    for name in (name[:-4] for name in members if name.endswith(".npy")):
        with np.errstate(all="ignore"):
            file = packed(with_array(members, name, changes[random.integers(len(changes))]))
        try:
            model = Model.read(file, "m")
        except HandfarmError:
            continue
        assert answers(model).startswith("[")


def test_a_model_that_unpacks_to_too_much_is_refused_unread(flat):
    small = {HEADER: flat[HEADER], "mean.npy": bytes(1 << 22)}
    assert "unpacks" in refusal(packed(small, zipfile.ZIP_DEFLATED))
    assert "unpacks" in refusal(packed(small, zipfile.ZIP_BZIP2))
    data = bytearray(packed(small).getvalue())
    struct.pack_into("<I", data, data.rindex(b"PK\1\2") + 24, 0xFFFFFFFE)
    assert "4 GiB" in refusal(io.BytesIO(data))
