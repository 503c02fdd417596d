import http.client
from dataclasses import replace

import pytest
from playwright.sync_api import expect
from support.chromium import browser, page

from handfarm.core.errors import HandfarmError
from handfarm.recognize.model import Model
from handfarm.recognize.recognizer import Recognizer
from handfarm.rig.events import Event
from handfarm.rig.loop import Step, run
from handfarm.rig.outputs.view import View
from handfarm.rig.sources.live import Outage
from handfarm.rig.stream import TimedFrame

__all__ = ["browser", "page"]  # Fixtures, which pytest looks for here.

pytestmark = pytest.mark.slow

MARKUP = '<img id="injected" src=x><b>&amp;'
WHITE_PIXELS = """picture => {
    const canvas = new OffscreenCanvas(picture.naturalWidth, picture.naturalHeight);
    const context = canvas.getContext("2d");
    context.drawImage(picture, 0, 0);
    const data = context.getImageData(0, 0, canvas.width, canvas.height).data;
    return data.filter((_, i) => i % 4 == 0 && Math.min(...data.slice(i, i + 3)) > 215).length;
}"""


def test_frames_become_a_picture_typed_text_and_a_chess_move(page, model_file, whole_frames):
    model = replace(Model.load(model_file), postures=["e", "2", "4", "x", "y"])
    frames = whole_frames([0, 1, 0, 2])[0]
    with View() as view:
        page.goto(view.url)
        expect(page.locator("#status")).to_have_text("Waiting for the first frame.")
        run(model, [TimedFrame(i, i / 30, frames[i // 10]) for i in range(40)], on_step=view.show)
        expect(page.locator("#moves")).to_have_text("1. e2e4")
        expect(page.locator("#e4")).to_contain_text("♟")
        expect(page.locator("#e2")).to_be_empty()
        expect(page.locator("#text")).to_have_text("e2e4")
        expect(page.locator(".posture")).to_have_text("4")
        expect(page.locator(".hand img")).to_have_js_property("naturalWidth", model.icons.shape[2])
        expect(page.locator("#picture")).to_have_js_property("naturalWidth", 640)
        assert page.locator("#picture").evaluate(WHITE_PIXELS) > 100  # The skeleton.
        assert 0 < view.state()["fps"] < 35  # A recording keeps its own pace.
        expect(page.locator("#fps")).to_have_text(f"{view.state()['fps']:.0f}")

        page.reload()
        page.get_by_text("Backspace").click()
        expect(page.locator("#text")).to_have_text("e2e")
        page.get_by_text("Clear").click()
        expect(page.locator("#text")).to_be_empty()
        page.get_by_text("New game").click()
        expect(page.locator("#e2")).to_contain_text("♟")
    expect(page.locator("#status")).not_to_be_empty()


def test_a_name_stays_text_and_a_hand_needs_no_joints(page, model_file, whole_frames):
    model = replace(Model.load(model_file), postures=["fist", MARKUP, "a", "b", "c"])
    (frame,), _ = whole_frames([1])
    (hand,) = Recognizer(model).recognize(frame)
    hands = [replace(hand, side=None, joints_mm=None, angles_deg=None), replace(hand, posture=None)]
    step = Step(0, 0.0, frame, hands, [Event("start", MARKUP, None, 0, 0.0)], model, True)
    with View() as view:
        view.show(step)
        page.goto(view.url)
        for place in ".posture >> nth=0", ".hand .hint >> nth=1", "#text", "#events":
            expect(page.locator(place)).to_contain_text(MARKUP)
        view.show(replace(step, frame=Outage(MARKUP), hands=[], events=[]))
        expect(page.locator("#status")).to_have_text(MARKUP)
        expect(page.locator(".hand")).to_have_count(0)
        assert page.locator("#injected").count() == 0


def test_only_our_own_page_is_answered():
    with View() as view:
        port = int(view.url.rstrip("/").rpartition(":")[2])
        view.typist.text = "kept"
        answers = []
        for method, path, headers in (
            ("GET", "/state", {"Host": f"elsewhere.example:{port}"}),
            ("POST", "/clear", {"Origin": "http://elsewhere.example"}),
            ("GET", "/../view.py", {}),
            ("POST", "/state", {}),
        ):
            connection = http.client.HTTPConnection("127.0.0.1", port)
            connection.request(method, path, headers=headers)
            answers.append(connection.getresponse().status)
            connection.close()
        assert answers == [403, 403, 404, 404] and view.typist.text == "kept"
        with pytest.raises(HandfarmError, match="`port=`"):
            View(port)
