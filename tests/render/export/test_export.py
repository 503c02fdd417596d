import json
from pathlib import Path

import cv2
import numpy as np
import pytest
import webdataset
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from pycocotools import mask as masks
from pycocotools.coco import COCO
from support import servers
from support.commands import handfarm
from support.corpora import POSTURES, contents, make

from handfarm.core.errors import HandfarmError
from handfarm.core.frames import FrameReader
from handfarm.core.frames.datasets import is_simulated_dataset, read_dataset
from handfarm.core.storage.places import place
from handfarm.handmodel import skeleton as sk
from handfarm.render.corpus.reader import Corpus
from handfarm.render.export.coco import run_lengths
from handfarm.render.export.run import FORMATS, export
from handfarm.render.generate import generate
from handfarm.render.labels import HAND, HELD, VISIBLE
from handfarm.render.recipe import Recipe

ALL, COUNT = slice(None), 20
RELEASED = Path(__file__).parents[2] / "released/0.1.0/corpus.zarr"
WHOLE = {
    "free": True,
    "camera": {"frames": "whole", "width": 200, "height": 150, "focal": 200},
    "views": {"distance_mm": [400, 600]},
    "hands": {"count": [1, 2], "holding": 0.5},
    "labels": {"clean_depth": True},
}
pytestmark = pytest.mark.filterwarnings("ignore:__array__ implementation")  # of pycocotools
s3, fresh = servers.s3, servers.fresh


@pytest.fixture(scope="module")
def corpora(tmp_path_factory):
    folder = tmp_path_factory.mktemp("exported")
    whole = generate(Recipe.from_dict(WHOLE), folder / "w", samples=COUNT, shard_samples=8, jobs=1)
    return {"whole": whole, "crops": make(folder / "c", COUNT), "released": Corpus.open(RELEASED)}


def image_of(content):
    return cv2.imdecode(np.frombuffer(content, np.uint8), cv2.IMREAD_UNCHANGED)


@settings(derandomize=True, deadline=None)
@given(
    arrays(np.uint8, array_shapes(min_dims=2, max_dims=2, max_side=40), elements=st.integers(0, 1))
)
def test_masks_are_encoded_as_pycocotools_encodes_them(mask):
    if mask.any():
        encoded, area = run_lengths(mask, 1, list(cv2.boundingRect(mask)))
        assert encoded["counts"].encode() == masks.encode(np.asfortranarray(mask))["counts"]
        assert area == mask.sum()


@pytest.mark.parametrize("kind", ["whole", "crops", "released"])
def test_pycocotools_reads_each_hand_with_its_mask_and_keypoints(corpora, tmp_path, kind):
    corpus = corpora[kind]
    assert export(corpus, tmp_path, format="coco", jobs=1) == {"": len(corpus)}
    [file] = tmp_path.rglob("*.json")
    coco, labels, depth = COCO(file), corpus.labels(ALL), corpus.read("depth", ALL)
    assert len(coco.imgs) == len(corpus)
    assert len(coco.anns) == (labels["hand_visibility"] == VISIBLE).sum()
    for image in coco.imgs.values():
        assert np.array_equal(
            image_of((tmp_path / image["file_name"]).read_bytes()), depth[image["sample"]]
        )
    on_mask = []
    for hand in coco.anns.values():
        instances, mask = labels["instances"][hand["image_id"] - 1], coco.annToMask(hand)
        assert np.array_equal(mask, instances == HAND + hand["hand"]) and hand["area"] == mask.sum()
        assert hand["bbox"] == masks.toBbox(hand["segmentation"]).tolist()
        x, y, state = np.rint(hand["keypoints"]).astype(int).reshape(21, 3).T
        on_mask += mask[y, x][state == 2].tolist()
        held = masks.decode(hand["held"]["segmentation"]) if "held" in hand else 0 * mask
        assert np.array_equal(held, instances == HELD + hand["hand"])
    assert np.mean(on_mask) >= 0.95


def test_webdataset_reads_every_sample(corpora, tmp_path):
    corpus = corpora["whole"]
    export(corpus, tmp_path, format="webdataset", jobs=1)
    tars = sorted(map(str, tmp_path.glob("*.tar")))
    samples = list(webdataset.WebDataset(tars, shardshuffle=False))
    for name in ("depth", "clean_depth", "parts", "instances"):
        assert np.array_equal([image_of(s[f"{name}.png"]) for s in samples], corpus.read(name, ALL))
    firsts = [json.loads(sample["json"])["hands"][0]["joints_mm"] for sample in samples]
    assert np.array(firsts) == pytest.approx(corpus.read("joints", ALL), abs=0.01)


@pytest.mark.parametrize("kind", ["whole", "crops"])
def test_a_dataset_is_read_as_the_corpus_is(corpora, tmp_path, kind):
    corpus, reader = corpora[kind], FrameReader()
    export(corpus, tmp_path, format="dataset", jobs=1)
    lines = map(json.loads, (tmp_path / "labels.jsonl").read_text().splitlines())
    firsts = [label for label in lines if label["hand"] == 0]
    arrays = (corpus.read(name, ALL) for name in ("depth", "camera", "joints"))
    for label, depth, lens, joints in zip(firsts, *arrays, strict=True):
        frame = reader.read(tmp_path / label["file"])
        assert np.array_equal(frame.depth, depth) and frame.camera.lens == pytest.approx(
            lens, abs=1e-3
        )
        assert label["centre_mm"] == pytest.approx(sk.palm_centre(joints), abs=0.01)
    assert is_simulated_dataset(tmp_path)
    assert kind == "whole" or set(read_dataset(tmp_path)) == set(POSTURES)


def test_no_person_or_clip_is_in_two_splits(tmp_path):
    np.save(tmp_path / "poses.npy", np.zeros((30, len(sk.ANGLES))))
    poses = {"file": str(tmp_path / "poses.npy"), "clips": True, "clip_frames": 3}
    corpus = generate(Recipe.from_dict({"poses": poses}), tmp_path / "c", samples=60, jobs=1)
    counts = export(corpus, tmp_path / "out", split="train=0.7, Val=0.3", jobs=1)
    assert counts == {"train": 42, "val": 18}
    train, val = (COCO(tmp_path / f"out/{name}.json").imgs.values() for name in counts)
    for key in ("person", "clip"):
        assert {image[key] for image in train}.isdisjoint(image[key] for image in val)


def exported(*arguments, **options):
    """How many samples `export` has to write."""
    totals = [0]
    export(*arguments, jobs=1, progress=lambda _, done, total: totals.append(total), **options)
    return totals[-1]


@pytest.mark.parametrize("kind", FORMATS)
def test_a_stopped_or_damaged_export_is_completed(corpora, tmp_path, kind):
    corpus, options = corpora["whole"], {"format": kind, "split": {"a": 0.5, "b": 0.5}}
    export(corpus, tmp_path / "whole", jobs=1, **options)

    def interrupt(_stage, done, _total):
        if done == 8:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        export(corpus, tmp_path / "out", jobs=1, progress=interrupt, **options)
    assert [exported(corpus, tmp_path / "out", **options) for _ in range(2)] == [COUNT - 8, 0]
    last = sorted([*(tmp_path / "out").rglob("*19.png"), *(tmp_path / "out").glob("*2.tar")])[0]
    last.write_bytes(last.read_bytes()[:99])
    assert exported(corpus, tmp_path / "out", **options) == 4
    for index in (tmp_path / "out").rglob("*.json*"):
        index.unlink()
    export(corpus, tmp_path / "out", jobs=1, **options)
    assert contents(tmp_path / "out") == contents(tmp_path / "whole")


def test_what_a_killed_worker_leaves_is_cleared_by_the_same_run(corpora, tmp_path):
    left, mine = tmp_path / ".partial-0123456789abcdef.png", tmp_path / ".partial-2024.csv"
    export(corpora["whole"], tmp_path, jobs=1, progress=lambda *_: (left.touch(), mine.touch()))
    assert list(tmp_path.rglob(".partial*")) == [mine]


@pytest.mark.slow
def test_two_processes_write_the_same_files(corpora, tmp_path):
    for jobs in (1, 2):
        export(corpora["whole"].path, tmp_path / str(jobs), jobs=jobs)
    assert contents(tmp_path / "1") == contents(tmp_path / "2")


@pytest.mark.slow
def test_the_command_writes_the_same_to_a_disk_and_a_bucket(corpora, tmp_path, fresh):
    corpus, output = corpora["crops"], fresh()
    export(corpus, tmp_path / "expected", split="train=0.5,val=0.5", jobs=1)
    for _ in range(2):
        done = handfarm(
            "export", corpus.path, "-o", output, "--split", "train=.5,val=.5", cwd=tmp_path
        )
        assert done.returncode == 0 and "20 samples (10 in train, 10 in val)" in done.stdout, (
            done.stderr
        )
    written = {Path(name): (place(output) / name).read() for name, _ in place(output).files()}
    assert written == contents(tmp_path / "expected")


def test_nothing_is_written_over(corpora, tmp_path):
    corpus, ours = corpora["crops"], tmp_path / "ours"
    export(corpus, ours, jobs=1)
    (tmp_path / "annotations.json").write_text("mine")
    (ours / "annotations.json").write_text("edited")
    before = contents(tmp_path)
    for output, options, words in [
        (tmp_path, {}, "not a corpus export"),
        (tmp_path / "annotations.json", {}, "not a corpus export"),
        (corpus.path, {}, "not a corpus export"),
        (ours, {"format": "dataset"}, "another corpus, format or split"),
        (ours, {}, "annotations.json.*left as it is"),
    ]:
        with pytest.raises(HandfarmError, match=words):
            export(corpus, output, jobs=1, **options)
    (ours / "images/000000/000000003.png").write_text("mine")
    before[Path("ours/images/000000/000000003.png")] = b"mine"
    with pytest.raises(HandfarmError, match=r"3\.png.*left as it is"):
        export(corpus, ours, jobs=1)
    after = contents(tmp_path)
    assert all(after[name] == content for name, content in before.items())


@pytest.mark.parametrize(
    "options",
    [{"format": "yolo"}, {"split": "0.2"}, {"split": "a=0.5,a=0.5"}, {"split": {"../a": 1}},
     {"split": {"a": 80, "b": 20}}, {"split": {}}, {"split": "a=nan"}],
)  # fmt: skip
def test_bad_options_are_refused(corpora, tmp_path, options):
    with pytest.raises(HandfarmError, match=f"`{next(iter(options))}=`"):
        export(corpora["crops"], tmp_path, **options)
    assert not list(tmp_path.iterdir())


def test_a_posture_that_would_lead_out_of_the_dataset_is_refused(tmp_path):
    corpus = generate(Recipe.from_dict({"postures": {"../a": {}}}), tmp_path / "c", samples=1)
    with pytest.raises(HandfarmError, match="cannot name a folder"):
        export(corpus, tmp_path / "out", format="dataset")
