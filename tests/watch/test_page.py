"""The page in Chromium. Nothing is trained here: test_watch.py does that."""

import re
import urllib.error
import urllib.request

import pytest
from playwright.sync_api import expect
from support.chromium import browser, page

from handfarm.rig.outputs.monitor import Monitor
from handfarm.rig.outputs.server import Server
from handfarm.watch.board import Board
from handfarm.watch.editing import Editing
from handfarm.watch.gallery import Gallery
from handfarm.watch.trainer import Trainer

__all__ = ["browser", "page"]  # Fixtures, which pytest looks for here.

MARKUP = "<img id=injected src=x><b>&amp;"
TEXT = f"""[[postures.point]]
index = "straight"

[[postures.point]]
index = "straight"
pointing = "away"

[postures."{MARKUP}"]

[pairs.both]
first = "point"
second = "point"

[gestures.next]
path = "left"
"""


@pytest.fixture
def served(tmp_path):
    (path := tmp_path / "mine.toml").write_text(TEXT)
    with Server() as server:
        gallery, _ = Gallery(server), Monitor(server)
        with Editing(path, gallery.show, lambda *_: None) as editing:
            Board(server, editing, gallery, Trainer(1, print))
            yield path, server, gallery


def card(page, name):
    return page.locator(".card").filter(has=page.get_by_role("heading", name=name, exact=True))


def changes(image, act):
    """Gives the picture as it was."""
    expect(image).to_have_js_property("naturalHeight", 320)
    before = image.get_attribute("src")
    act()
    expect(image).not_to_have_attribute("src", before)
    return before


def test_a_hand_can_be_turned_and_taken_through_its_range_and_variants(page, served):
    page.goto(served[1].url)
    point, image = card(page, "point"), card(page, "point").locator(".turnable")
    expect(page.locator(".card h2")).to_have_text(["point", MARKUP, "both", "next"])
    front = changes(image, lambda: image.drag_to(point.locator(".examples")))
    point.get_by_text("Turn back").click()
    expect(image).to_have_attribute("src", front)
    changes(image, lambda: image.press("ArrowUp"))
    changes(image, lambda: point.get_by_label("Range of point").fill("0"))
    expect(point.locator(".examples img")).to_have_count(4)
    point.get_by_text("Range in degrees").click()
    expect(point.locator("tr", has_text="index").locator("td").first).to_have_text("-14 to 22")
    point.get_by_label("Next variant").click()
    expect(point).to_contain_text(re.compile("2 of 2.*Pointing away", re.S))

    expect(card(page, "both").locator(".turnable")).to_have_js_property("naturalWidth", 640)
    path = card(page, "next").locator(".turnable")
    whole = changes(path, lambda: page.get_by_label("Time of next").fill("0"))
    card(page, "next").get_by_text("Play").click()
    expect(path).to_have_attribute("src", whole)
    assert page.locator("#injected").count() == 0


def test_an_edit_redraws_its_card_alone_and_mistakes_stand_at_their_lines(page, served):
    (path, server, _), asked = served, []
    page.goto(server.url)
    expect(page.locator(".turnable[src]")).to_have_count(4)
    page.on("request", lambda request: asked.append(request.url))
    path.write_text(TEXT.replace('"away"', '"down"'))
    expect(page.locator(".changed")).to_contain_text("Pointing down")
    assert sum("/variant?" in url for url in asked) == 1

    path.write_text(TEXT.replace('"away"', f'"{MARKUP}"').replace('"left"', '"lift"'))
    expect(page.locator("li:has(.mistake) code")).to_have_text(
        [re.compile("^pointing"), 'path = "lift"']
    )
    expect(page.locator(".mistake").first).to_contain_text(f'"{MARKUP}" is not a direction')
    expect(page.locator("#work")).to_have_text("2 mistakes. There is no model yet.")
    expect(page.locator("#stale")).to_be_visible()
    expect(page.locator(".card")).to_have_count(4)

    page.set_viewport_size({"width": 390, "height": 800})
    page.evaluate("scrollTo(0, 0)")
    expect(page.locator(".mistake").first).to_be_in_viewport()
    assert page.evaluate("document.documentElement.scrollWidth") <= 390
    assert min(own.bounding_box()["height"] for own in page.locator("button:visible").all()) >= 44

    path.write_text('[postures.far]\nring = "straight"\nthumb.touches = "ring"')
    expect(card(page, "far").locator(".problem")).to_contain_text("cannot reach")
    expect(page.locator("#stale")).to_be_hidden()
    assert page.locator("#injected").count() == 0


@pytest.mark.parametrize(
    ("query", "status"),
    [
        ("variant?gone", 404),
        ("picture?key=gone&step=0&yaw=0&pitch=0", 404),
        ("picture?key={}&step=0", 400),
        ("picture?key={}&step=x&yaw=nan&pitch=0", 400),
        ("picture?key={}&step=0&pitch=0&yaw=" + "9" * 400, 400),
        ("../pyproject.toml", 404),
    ],
)
def test_a_bad_request_is_refused(served, query, status):
    _, server, gallery = served
    with pytest.raises(urllib.error.HTTPError) as caught:
        urllib.request.urlopen(server.url + query.format(gallery.cards[0]["variants"][0]))
    assert caught.value.code == status
