import json
import pickle
import shutil
from dataclasses import replace

import cv2
import numpy as np
import pytest
from scipy.spatial.transform import Rotation
from support.chromium import browser, page

from handfarm.core.errors import HandfarmError
from handfarm.core.jobs.runner import silent
from handfarm.recognize.model import Model
from handfarm.recognize.recognizer import Hand, Recognizer
from handfarm.train.evaluate.lookalikes import Lookalikes, hand_picture
from handfarm.train.evaluate.metrics import STEPS, WORST, Metrics
from handfarm.train.evaluate.report import Subject, write_report
from handfarm.train.evaluate.run import evaluate
from handfarm.train.fit import train

__all__ = ["browser", "page"]

MARKUP = '<img id="injected" src=x>"&amp;'
A4_PRINTED_PX = round((210 - 2 * 12) / 25.4 * 96)


pytestmark = pytest.mark.slow


def opened(page, path):
    """Load a page, and see that it fetches nothing and fits its window."""
    asked = []
    page.on("request", lambda request: asked.append(request.url))
    page.goto(path.as_uri())
    assert [url for url in asked if not url.startswith("data:")] == [path.as_uri()]
    assert page.evaluate("[...document.images].every(image => image.naturalWidth > 0)")
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
    return page


def rows(page, section):
    lines = page.locator(f"#{section} tr").all()
    return [line.locator("th, td").all_text_contents() for line in lines]


def hand(first, confidence, z=500.0, turn_deg=0):
    rotation = Rotation.from_euler("y", 180 + turn_deg, degrees=True).as_matrix()
    posture = first if confidence >= 0.5 else None
    return Hand(posture, [(first, confidence)], confidence, np.array([0, 0, z]), rotation)


def test_frames_are_counted_by_view_distance_and_confidence():
    metrics, other = Metrics(), Metrics()
    metrics.add({"posture": "a"}, [hand("a", 0.9, 450, 10)], "right")
    metrics.add({"posture": "a"}, [hand("b", 0.6, 470, -100)], "wrong")
    other.add({"posture": "a"}, [], "missed")
    other.add({"posture": "b"}, [hand("a", 0.8, 900, 15)], "surely wrong")
    other.add({"posture": None}, [hand("a", 0.3)], "none")
    metrics.merge(other)
    assert metrics.by("view") == {"0-20": (1, 2), "90-120": (0, 1)}
    assert metrics.by("distance") == {"400-500": (1, 2), "800-1000": (0, 1)}
    at = [STEPS // 5, 7 * STEPS // 10]
    shares = [np.array(metrics.accepted(kind))[at].tolist() for kind in (True, False, None)]
    assert shares == [[0.25, 0.25], [0.5, 0.25], [1, 0]]
    assert [case.source for case in metrics.worst()] == [
        "surely wrong",
        "wrong",
        "missed",
        "none",
        "right",
    ]


def test_the_commonest_mistakes_are_pictured_before_surer_single_ones():
    metrics = Metrics()
    for k in range(2 * WORST):
        metrics.add({"posture": "a"}, [hand(f"rare {k}", 0.99)], "single")
    for _ in range(5):
        metrics.add({"posture": "m"}, [hand("n", 0.55)], "common")
    cases = [(case.source, case.alike) for case in metrics.worst()]
    assert cases == [("common", 5), *[("single", 1)] * (WORST - 1)]


def test_a_matrix_of_34_postures_fits_on_paper_and_keeps_its_row_names_on_a_phone(
    page, model_file, tmp_path
):
    names, metrics = [*"abcdefghiklmnopqrstuvwxy012345678", "a-name-of-24-characters!"], Metrics()
    for name in names:
        metrics.add({"posture": name}, [hand(name, 0.9, z=2000)])
    metrics.add({"posture": "a"}, [])
    model = replace(Model.load(model_file), postures=names)
    write_report(tmp_path / "a.html", model, metrics, Subject("m", "d", "real"), silent)
    page.set_viewport_size({"width": 390, "height": 800})
    assert rows(opened(page, tmp_path / "a.html"), "distance")[1][0] == "1500 or more"
    assert "First guess" in page.locator("#terms").inner_text()
    page.locator(".scroll").evaluate("box => box.scrollLeft = box.scrollWidth")
    assert 0 <= page.locator(".matrix tr:last-child th").bounding_box()["x"] < 20

    page.emulate_media(media="print")
    page.set_viewport_size({"width": A4_PRINTED_PX, "height": 1000})
    cells = page.locator(".matrix tr:last-child td")
    last = cells.last.bounding_box()
    assert last["height"] < 3 * last["width"]  # Its name is not squeezed into a narrow column.
    assert cells.count() == 35 and last["x"] + last["width"] <= A4_PRINTED_PX
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")


def test_a_set_of_joints_shows_errors_by_finger_and_no_postures(
    page, model_file, whole_frames, tmp_path
):
    (frame,), made = whole_frames([1])
    joints = made.hands[0].joints[0].copy()
    joints[8, 0] += 60  # The index finger's tip.
    label = {"file": "1.png", "centre_mm": joints[[0, 9]].mean(axis=0).tolist()}
    label |= {"joints_mm": joints.tolist(), "tips_visible": [True, True, True, True, False]}
    cv2.imwrite(str(tmp_path / "1.png"), frame.depth.astype(np.uint16))
    (tmp_path / "camera.json").write_text('{"fx": 480, "fy": 480}')
    (tmp_path / "labels.jsonl").write_text(json.dumps(label))
    evaluate(model_file, tmp_path, report=tmp_path / "a.html", jobs=1)
    table = rows(opened(page, tmp_path / "a.html"), "fingertips")
    errors = {name: float(error.split()[0]) for name, _, error, _ in table[1:5]}
    assert list(errors) == ["thumb", "index", "middle", "ring"] and table[-1][-1] == "4"
    assert errors.pop("index") > 45 and max(errors.values()) < 25
    text = page.locator("#worst").inner_text()
    assert "Errors in mm: thumb" in text and "variant" not in text and "nearest" not in text
    assert page.locator("#worst img").count() == 1


def test_a_metrics_does_not_grow_with_its_frames():
    metrics, random, sizes = Metrics(), np.random.default_rng(0), []
    hands = [hand(name, k / 10) for name in "ab" for k in range(10)]
    for count in 400, 4000:
        for k in random.integers(len(hands), size=count):
            metrics.add({"posture": "ab"[random.integers(2)]}, [hands[k]], "a file")
        sizes.append(len(pickle.dumps(metrics)))
    assert sizes[1] < 1.05 * sizes[0] and len(metrics.worst()) == WORST


def test_the_nearest_render_looks_like_the_hand(model_file, whole_frames):
    model = Model.load(model_file)
    renders, frames = Lookalikes(model), whole_frames([1, 6], scene={"body": 0, "wall": 0})[0]
    for frame in frames:
        (found,) = Recognizer(model).recognize(frame)
        own, other = (renders.nearest(name, frame, found) for name in ("five", "fist"))
        seen = hand_picture(frame, found).max(axis=2) > 60
        upper = [(seen ^ (like.picture.max(axis=2) > 60))[:100].mean() for like in (own, other)]
        assert own.distance < other.distance / 2 and upper[0] < upper[1]


def test_a_datasets_page_has_its_figures_and_names_stay_text(
    page, model_file, whole_frames, tmp_path
):
    model = replace(Model.load(model_file), postures=["fist", MARKUP, "up", "down", "grüß"])
    frames, dataset = whole_frames([0, 5, 1, 6])[0], tmp_path / "<b>mine"
    for name, depth in {
        "fist/1": frames[0].depth,
        "fist/2": frames[1].depth,
        "fist/<i>3": frames[2].depth,
        "fist/4": np.full((48, 64), 900),
        f"{MARKUP}/1": frames[3].depth,
        "none/1": np.full((48, 64), 900),
    }.items():
        (dataset / name).parent.mkdir(exist_ok=True, parents=True)
        cv2.imwrite(str(dataset / f"{name}.png"), depth.astype(np.uint16))
    (dataset / "none" / "<u>.png").write_text("damaged")
    (dataset / "camera.json").write_text('{"fx": 480, "fy": 480}')
    figures = evaluate(model, dataset, report=tmp_path / "a.html", jobs=1)
    assert figures["top1"] == 0.6

    opened(page, tmp_path / "a.html")
    assert page.locator("#origin strong").inner_text() == "Real frames."
    assert page.locator("#top1 b").inner_text() == "60.0%"
    assert rows(page, "postures")[1:] == [["fist", "", "50.0%", "4"], [MARKUP, "", "100.0%", "1"]]
    assert rows(page, "confusion") == [
        ["", "fist", MARKUP, "no hand"], ["fist", "50", "25", "25"], [MARKUP, "", "100", ""],
    ]  # fmt: skip
    assert all(sum(int(row[-1]) for row in rows(page, by)[1:]) == 5 for by in ("view", "distance"))
    assert page.locator("#rejection polyline").count() == 3
    worst = page.locator("#worst article").first
    assert worst.locator("h3").inner_text() == "fist/<i>3.png"
    assert worst.locator("figcaption b").all_inner_texts() == ["fist", MARKUP]
    assert "<u>.png" in page.locator("#unreadable").inner_text() and "<b>mine" in page.title()
    assert page.locator("#injected, i, u, script").count() == 0

    label = {"file": "fist/1.png", "centre_mm": [0, 0, 1500]}
    (dataset / "labels.jsonl").write_text(json.dumps(label))
    (dataset / "simulated.txt").touch()
    evaluate(replace(model, provenance={}), dataset, report=tmp_path / "a.html", jobs=1)
    page.set_viewport_size({"width": 360, "height": 640})
    assert opened(page, tmp_path / "a.html").locator("#found b").inner_text() == "0.0%"
    assert page.locator("#origin strong").inner_text() == "Simulated frames."
    assert "test frame of fist" in page.locator("#worst").inner_text()


@pytest.mark.parametrize("options", [{"method": "isosom"}, {"descriptor": "fourier"}])
def test_every_kind_of_model_has_a_page_that_owns_up_to_renders(
    page, small_corpus, tmp_path, monkeypatch, options
):
    monkeypatch.setattr("handfarm.train.evaluate.metrics.WORST", 2)
    corpus = small_corpus.first(60)
    figures = evaluate(
        train(corpus, jobs=1, negatives=100, **options), corpus, report=tmp_path / "a.html", jobs=1
    )
    origin = opened(page, tmp_path / "a.html").locator("#origin").inner_text()
    assert origin.startswith("Renders.") and "trained on these very samples" in origin
    assert page.locator("#top1 b").inner_text() == f"{figures['top1']:.1%}"
    assert sum(int(row[-1]) for row in rows(page, "view")[1:]) == 60
    assert page.locator("#worst article").count() == 2
    assert "nearest" in page.locator("#worst figcaption").last.inner_text()


def test_a_users_file_is_refused_before_any_work(model_file, tmp_path):
    (tmp_path / "index.html").write_text("<!DOCTYPE html>mine")
    shutil.copy(tmp_path / "index.html", tmp_path / "a.json")
    for name, cause in ("index.html", "not a report"), ("a.json", r"\.html"):
        with pytest.raises(HandfarmError, match=cause):
            evaluate(model_file, tmp_path / "nowhere", report=tmp_path / name)
        assert (tmp_path / name).read_text() == "<!DOCTYPE html>mine"
