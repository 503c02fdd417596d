import http.client
import re
import signal
import subprocess
import sys
from contextlib import suppress
from dataclasses import replace

import numpy as np
import pytest
from playwright.sync_api import expect
from support.chromium import browser, page
from support.commands import MAIN

from handfarm.core.errors import HandfarmError
from handfarm.recognize.model import Model
from handfarm.recognize.recognizer import Recognizer
from handfarm.rig.events import Event
from handfarm.rig.loop import Step, run
from handfarm.rig.outputs.monitor import STALLED_S
from handfarm.rig.outputs.view import View
from handfarm.rig.sources.live import Outage
from handfarm.rig.stream import TimedFrame

__all__ = ["browser", "page"]  # Fixtures, which pytest looks for here.

pytestmark = pytest.mark.slow

MARKUP = '<img id="injected" src=x><b>&amp;'
LONG_NAME = "WWWWWWWWWWWW_WWWWWWWWWWW"
WHITE_PIXELS = """picture => {
    const canvas = new OffscreenCanvas(picture.naturalWidth, picture.naturalHeight);
    const context = canvas.getContext("2d");
    context.drawImage(picture, 0, 0);
    const data = context.getImageData(0, 0, canvas.width, canvas.height).data;
    return data.filter((_, i) => i % 4 == 0 && Math.min(...data.slice(i, i + 3)) > 215).length;
}"""
FITS_ITS_CARD = """name => {
    const range = new Range(), card = name.closest(".hand").getBoundingClientRect();
    range.selectNodeContents(name);
    const text = range.getBoundingClientRect();
    return text.right <= card.right && text.top >= card.top && text.bottom <= card.bottom;
}"""


class Clock:
    now_s = 0.0

    def __call__(self):
        return self.now_s


@pytest.fixture(scope="module")
def step(model_file, whole_frames):
    """A live step in which an open hand is held."""
    model, ((frame,), _) = Model.load(model_file), whole_frames([1])
    return Step(0, 0.0, frame, Recognizer(model).recognize(frame), [], model, True)


def named(step, names):
    icons = step.model.icons[[0] * len(names)]
    return replace(step, model=replace(step.model, postures=list(names), icons=icons))


def spell(view, step, names):
    view.show(replace(step, events=[Event("start", name, "right", 0, 0.0) for name in names]))


def test_frames_become_a_picture_and_typed_text(page, model_file, whole_frames):
    model = replace(Model.load(model_file), postures=["e", "2", "4", "x", "y"])
    frames, clock = whole_frames([0, 1, 0, 2])[0], Clock()

    def on_step(step):
        clock.now_s += 1 / 25
        view.show(step)

    with View(name="mine.model", clock=clock) as view:
        page.goto(view.url)
        expect(page.locator("#name")).to_have_text("mine.model")
        expect(page.locator("#status")).to_have_text("Waiting for the first frame.")
        run(model, [TimedFrame(i, i / 30, frames[i // 10]) for i in range(40)], on_step=on_step)
        expect(page.locator("#text")).to_have_text("e2e4")
        expect(page.locator(".posture")).to_have_text("4")
        expect(page.locator(".held b")).to_have_text("4")
        expect(page.locator(".hand img")).to_have_js_property("naturalWidth", model.icons.shape[2])
        expect(page.locator("#picture")).to_have_js_property("naturalWidth", 640)
        assert page.locator("#picture").evaluate(WHITE_PIXELS) > 100  # The skeleton.
        expect(page.locator("#fps")).to_have_text("25 frames a second")
        expect(page.get_by_text("Chess").first).to_be_hidden()  # It lacks most squares.

        page.reload()
        page.get_by_text("Backspace").click()
        expect(page.locator("#text")).to_have_text("e2e")
        page.get_by_text("Clear").click()
        expect(page.locator("#text")).to_be_empty()


def test_the_postures_are_listed_and_follow_a_deployment(page, step):
    with View(clock=Clock()) as view:
        view.show(step)
        page.goto(view.url)
        expect(page.locator("#legend b")).to_have_text(step.model.postures)
        expect(page.locator("#legend li").first).to_contain_text("Fingers curled.")
        expect(page.locator("#legend img").last).not_to_have_js_property("naturalWidth", 0)
        view.note("model", "000002.model is now running.")
        view.show(named(step, ["yes", "no"]))
        expect(page.locator("#legend b")).to_have_text(["yes", "no"])
        expect(page.locator("#messages")).to_contain_text("000002.model is now running.")


def test_a_rejected_hand_is_told_why(page, step, whole_frames):
    (frame,), _ = whole_frames([0], postures={"horns": {"index": "straight", "little": "straight"}})
    (hand,) = Recognizer(step.model).recognize(frame)
    with View(clock=Clock()) as view:
        view.show(replace(step, frame=frame, hands=[hand]))
        page.goto(view.url)
        expect(page.locator(".posture")).to_have_text("no posture")
        expect(page.locator(".hand .hint")).to_contain_text(f"needs {step.model.threshold:.2f}")
        expect(page.locator(".reason")).to_contain_text(re.compile(r"(middle|little): .*°"))


def test_one_application_runs_at_a_time_and_the_board_can_be_read_aloud(page, step):
    signer = named(step, "abcdefgh12345678")
    with View(clock=Clock()) as view:
        spell(view, signer, "e2")
        page.goto(view.url)
        expect(page.locator("#text")).to_have_text("e2")
        expect(page.locator("#board")).to_be_hidden()
        page.get_by_role("button", name="Chess").click()
        expect(page.locator("#text")).to_be_hidden()
        expect(page.locator("#spelt")).to_have_text("····")
        spell(view, signer, "e2e4f7f6d1h5a7a6h5e8")
        expect(page.locator("#moves")).to_have_text("1. e2e4 f7f6 2. d1h5 a7a6 3. h5e8")
        expect(page.locator("#turn")).to_have_text("White has taken the king and won.")
        for name in "e8, white queen", "e2, empty", "a6, black pawn":
            expect(page.get_by_role("cell", name=name)).to_be_visible()
        page.get_by_text("New game").click()
        expect(page.get_by_role("cell", name="e8, black king")).to_contain_text("♚")

        view.show(step)  # A model that cannot play.
        expect(page.locator("#text")).to_be_visible()
        expect(page.locator("#apps")).to_be_hidden()
        assert view.typist.text == "e2"


def test_a_stall_or_a_lost_camera_shows_no_hand_and_no_rate(page, step):
    def expect_nothing_live(status):
        expect(page.locator("#status")).to_have_text(status)
        expect(page.locator("#picture")).to_be_hidden()
        expect(page.locator(".hand, .held")).to_have_count(0)
        expect(page.locator("#fps")).to_be_empty()

    def flow():
        for _ in range(3):
            clock.now_s += 0.1
            view.show(step)
        expect(page.locator("#fps")).to_have_text("10 frames a second")
        expect(page.locator("#picture")).to_be_visible()

    with View(clock=(clock := Clock())) as view:
        page.goto(view.url)
        flow()
        clock.now_s += 2 * STALLED_S
        expect_nothing_live("Frames have stopped.")
        flow()
        view.note("warning", "It is unplugged.")
        view.show(replace(step, frame=Outage("It is unplugged."), hands=[]))
        expect_nothing_live("The camera is lost.")
        expect(page.get_by_text("It is unplugged.")).to_have_count(1)
        flow()


def test_two_tabs_see_each_run_end_and_the_next_begin(page, browser, step):
    tabs, port = [page, browser.new_page()], 0
    start = Event("start", "five", "right", 0, 0.0)
    for number, error in enumerate([None, HandfarmError("Give `depth_unit_mm=`."), None]):
        with suppress(HandfarmError), View(port, name=f"run {number}", clock=Clock()) as view:
            view.send(start)
            view.show(step)
            for tab in tabs:
                if not port:
                    tab.goto(view.url)
            for tab in tabs:
                expect(tab.locator("#name")).to_have_text(f"run {number}")
                expect(tab.locator(".posture")).to_have_text("five")
                expect(tab.get_by_text("Clear")).to_be_enabled()
            port = int(view.url.rstrip("/").rpartition(":")[2])
            view.send(start.closing())
            if error:
                raise error
        for tab in tabs:
            status = "The run stopped with an error." if error else "The run has ended."
            expect(tab.locator("#status")).to_have_text(status)
            expect(tab.locator("#details")).to_have_text("Give --depth-unit." if error else "")
            expect(tab.locator("#events")).to_contain_text(re.compile(r"end +five"))
            expect(tab.locator(".hand, button:enabled, #picture:visible")).to_have_count(0)
            expect(tab.locator("#fps")).to_be_empty()
    tabs[1].close()


@pytest.mark.skipif(sys.platform == "win32", reason="A process is frozen with SIGSTOP.")
def test_the_command_shows_its_warning_its_freezing_and_its_last_end(
    page, model_file, step, tmp_path
):
    np.save(tmp_path / "hand.npy", step.frame.depth)
    (tmp_path / "camera.py").write_text(
        "import os, time, numpy\n"
        "from handfarm.api import Camera, Frame\n"
        "def frames():\n"
        "    depth, camera = numpy.load('hand.npy'), Camera(480, 480, 319.5, 239.5)\n"
        "    while not os.path.exists('near'):\n"
        "        yield Frame('far', 20 * depth + 9000, camera)\n"
        "        time.sleep(0.1)\n"
        "    while True:\n"
        "        yield Frame('near', depth, camera)\n"
        "        time.sleep(0.1)\n"
    )
    command = [sys.executable, "-c", MAIN, "rig", "run", model_file, "camera.py", "--view"]
    with subprocess.Popen(command, cwd=tmp_path, stderr=subprocess.PIPE, text=True) as process:
        try:
            found = (re.search(r"http://\S+", line) for line in process.stderr)
            page.goto(next(filter(None, found))[0])
            expect(page.locator("#name")).to_contain_text(model_file.name)
            expect(page.locator("#messages")).to_contain_text("--depth-unit")
            (tmp_path / "near").touch()
            expect(page.locator(".posture")).to_have_text("five")
            process.send_signal(signal.SIGSTOP)
            expect(page.locator("#status")).to_have_text("The rig does not answer.")
            expect(page.locator("#fps")).to_be_empty()
            process.send_signal(signal.SIGCONT)
            expect(page.locator(".posture")).to_have_text("five")
            process.terminate()
            expect(page.locator("#status")).to_have_text("The run has ended.")
            assert page.locator("#events").inner_text().split()[2:4] == ["end", "five"]
        finally:
            process.kill()


def test_on_a_phone_names_fit_buttons_are_large_and_the_picture_stays_in_view(page, step):
    signer, hand = named(step, [*"abcdefgh12345678", LONG_NAME]), step.hands[0]
    page.set_viewport_size({"width": 390, "height": 700})
    with View(name=100 * "long/", clock=Clock()) as view:
        view.note("warning", 40 * "A long warning. ")
        view.show(signer)
        page.goto(view.url)
        for count in 1, 2:
            view.show(replace(signer, hands=[replace(hand, posture=LONG_NAME)] * count))
            expect(page.locator(".posture")).to_have_text([LONG_NAME] * count)
            assert page.locator(".posture").last.evaluate(FITS_ITS_CARD)
        assert page.locator("#messages").bounding_box()["height"] < 60
        page.get_by_role("button", name="Chess").click()
        expect(page.locator("#board")).to_be_visible()
        assert all(b.bounding_box()["height"] >= 44 for b in page.locator("button:visible").all())
        page.locator("#turn").evaluate("turn => turn.scrollIntoView(false)")
        expect(page.locator("#picture")).to_be_in_viewport(ratio=0.99)
        stage, corner = (page.locator(part).bounding_box() for part in (".stage", "#a8"))
        assert stage["y"] + stage["height"] <= corner["y"]
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")


def test_a_name_stays_text_and_a_hand_needs_no_joints_or_candidates(page, step):
    step = named(step, ["fist", MARKUP, "a", "b", "c"])
    (hand,) = Recognizer(step.model).recognize(step.frame)
    hands = [replace(hand, side=None, joints_mm=None, angles_deg=None), replace(hand, posture=None)]
    hands.append(replace(hand, posture=None, candidates=[]))
    start = Event("start", MARKUP, None, 0, 0.0)
    with View(name=MARKUP, clock=Clock()) as view:
        view.send(start)
        view.note("warning", f"{MARKUP}.")
        view.show(replace(step, hands=hands, events=[start]))
        page.goto(view.url)
        places = ".posture >> nth=0", ".hand .hint >> nth=1", "#text", "#events", "#legend"
        for place in *places, "#name", "#messages":
            expect(page.locator(place)).to_contain_text(MARKUP)
        view.show(replace(step, frame=Outage(MARKUP), hands=[]))
        expect(page.locator("#details")).to_have_text(MARKUP)
        assert page.locator("#injected").count() == 0


def test_only_our_own_page_is_answered():
    with View() as view:
        port = int(view.url.rstrip("/").rpartition(":")[2])
        view.typist.text = "kept"
        answers = []
        for method, path, headers in (
            ("GET", "/live", {"Host": f"elsewhere.example:{port}"}),
            ("POST", "/clear", {"Origin": "http://elsewhere.example"}),
            ("GET", "/../view.py", {}),
            ("POST", "/live", {}),
        ):
            connection = http.client.HTTPConnection("127.0.0.1", port)
            connection.request(method, path, headers=headers)
            answers.append(connection.getresponse().status)
            connection.close()
        assert answers == [403, 403, 404, 404] and view.typist.text == "kept"
        with pytest.raises(HandfarmError, match="`port=`"):
            View(port)
