"""A simulated person works the example in Chromium, through depth frames and the event stream."""

import itertools
import threading
from dataclasses import replace
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

import numpy as np
import pytest
from playwright.sync_api import expect
from support import ROOT
from support.chromium import browser, page
from support.visitors import FIST, OPEN, PINCH, Visitor, filmed, swipe, wake

from handfarm.api import EventStream, run, train

__all__ = ["browser", "page"]  # Fixtures, which pytest looks for here.

SLIDES, FPS = ROOT / "examples/slides", 15
HOME, AWAY, SCREEN_MM = np.array([0, 0, 750]), np.array([260, 700, 750]), np.array([-320, 200])
VIEW = """() => {
    const { a, e, f } = new DOMMatrix(getComputedStyle(slides[number]).transform);
    return [e / innerWidth, f / innerHeight, a];
}"""


@pytest.fixture
def site():
    handler = partial(SimpleHTTPRequestHandler, directory=SLIDES)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://localhost:{server.server_port}"
        server.shutdown()


def people(button):
    """The presenter's hands, a bystander's, and when each step is done. `button` is from 0 to 1."""
    right, done = Visitor(HOME, FIST).go(0.2), {}
    done["wake"] = wake(right).seconds
    done["next"] = swipe(right, 1, HOME).seconds
    done["previous"] = swipe(right, -1, HOME).seconds
    right.go(0.25, words=PINCH).go(0.2).go(0.6, HOME + [-80, 40, 0]).go(0.3)
    done["drag"] = right.go(0.25, words=OPEN).go(0.2).seconds
    left = Visitor(AWAY, side="left").until(right.seconds).go(0.8, HOME + [140, 40, 0]).go(0.6)
    for hand, x in (right.until(left.seconds), -135), (left, 195):  # From 220 mm apart to 330.
        hand.go(0.25, words=PINCH).go(0.3).go(0.5, HOME + [x, 40, 0]).go(0.3).go(0.25, words=OPEN)
    done["zoom"] = right.go(0.2).seconds
    left.go(0.2).go(1, AWAY)
    right.go(1, HOME + [*SCREEN_MM * (button - 0.5), 0]).go(0.3)
    done["click"] = right.go(0.25, words=PINCH).go(0.3).seconds
    stranger = Visitor(place := np.array([-520, -150, 1150]), seed=5)
    while stranger.seconds < right.seconds - 6:
        swipe(wake(stranger), 1, place).go(0.3, words=PINCH).go(0.3)
    return (right, stranger, left), done


def test_a_presenter_works_the_slides_and_a_bystander_cannot(page, site):
    model, events, seen, views = train("kiosk", samples=4800, jobs=1), [], [], {}
    with EventStream(allow_origin=site) as stream:
        page.goto(f"{site}/?port={urlsplit(stream.url).port}")
        page.evaluate(
            "stream.addEventListener('frame', m => self.shown = JSON.parse(m.data).frame)"
        )
        page.wait_for_function("stream.readyState === stream.OPEN")
        box, size = page.locator("#reset").bounding_box(), page.viewport_size
        assert box["width"] == box["height"] == 40
        hands, done = people(np.array([box["x"] + 20, box["y"] + 20]) / [*size.values()])
        frames = {int(FPS * time_s): name for name, time_s in done.items()}

        def show(step):
            stream.show(replace(step, live=True))
            events.extend(step.events)
            seen.extend(hand.centre_mm for hand in step.hands)
            if name := frames.get(step.index):
                page.wait_for_function(f"self.shown === {step.index}")
                views[name] = page.locator("#status").inner_text(), page.evaluate(VIEW)

        source = filmed(*hands, people=2, fps=FPS)
        run(model, source, stream.send, on_step=show, control=SLIDES / "control.toml")
    assert views == {
        "wake": ("1 of 3", [0, 0, 1]),
        "next": ("2 of 3", [0, 0, 1]),
        "previous": ("1 of 3", [0, 0, 1]),
        "drag": ("1 of 3", pytest.approx([0.25, 0.2, 1], abs=0.05)),
        "zoom": ("1 of 3", pytest.approx([0.25, 0.2, 1.5], abs=0.08)),
        "click": ("1 of 3", [0, 0, 1]),
    }
    opened = [event.posture for event in events if event.opens]
    assert opened == ["wake", "next", "previous", "pinch", "pinch", "pinch", "zoom", "pinch"]
    assert np.max(seen, axis=0)[2] < 900
    expect(page.locator("#status")).to_have_text("The rig is not running.")

    # Without the zone, the bystander would have turned the page.
    unguarded = []
    run(model, itertools.islice(filmed(*hands, people=2, fps=FPS), 5 * FPS), unguarded.append)
    assert any(event.posture == "next" and event.centre_mm[2] > 1000 for event in unguarded)
