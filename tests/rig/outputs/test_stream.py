import json
import socket
from contextlib import ExitStack
from dataclasses import replace
from http.client import HTTPConnection, HTTPResponse
from urllib.parse import urlsplit

import pytest
from support.sightings import hand

from handfarm.api import Event, EventStream, HandfarmError, Step
from handfarm.rig.outputs.stream import BACKLOG, MOST_CLIENTS

pytestmark = pytest.mark.slow

AWKWARD = 'a\n\ndata: {"event": "end"}\r<b>ß'
APP = "http://localhost:8000"


def start(name, number=0):
    return Event("start", name, "right", 0, 0.0, hand=number)


def step(index):
    return Step(index, index / 30, None, [hand("a")] * 4, [], None, True)


def connect(stream, query="", **headers):
    connection = HTTPConnection(urlsplit(stream.url).netloc, timeout=60)
    connection.request("GET", f"/events{query}", headers=headers)
    return connection.getresponse()


def messages(response):
    """Each message's kind and content."""
    kind = "message"
    for line in response:
        field, _, value = line.decode().rstrip("\n").partition(": ")
        if field == "event":
            kind = value
        elif field == "data":
            yield kind, json.loads(value)
            kind = "message"


def test_a_client_gets_what_is_held_and_then_events_and_frames_with_names_as_text():
    with EventStream() as stream:
        for event in start("over"), start("over").closing(), start(AWKWARD):
            stream.send(event)
        heard = messages(connect(stream))
        assert next(heard) == ("hello", {"version": 1})
        assert next(heard) == ("message", start(AWKWARD).to_json())
        stream.show(step(7))
        assert next(heard) == ("frame", step(7).to_json())
        stream.send(start(AWKWARD).closing())
    assert [content["event"] for _, content in heard] == ["end"]


def test_a_client_may_do_without_frames():
    with EventStream() as stream:
        next(heard := messages(connect(stream, "?frames=0")))
        stream.show(step(0))
        stream.send(start("a"))
    assert [kind for kind, _ in heard] == ["message"]


def test_a_client_that_reads_only_after_the_run_still_has_an_end_for_each_start():
    with socket.socket() as slow:
        slow.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
        with EventStream() as stream:
            slow.connect(("127.0.0.1", urlsplit(stream.url).port))
            slow.sendall(b"GET /events HTTP/1.1\r\nHost: localhost\r\n\r\n")
            (response := HTTPResponse(slow)).begin()
            next(heard := messages(response))
            stream.send(start("long", 1))
            for index in range(40 * BACKLOG):  # None of these may wait for the client.
                stream.send(brief := replace(start("a"), frame=index))
                stream.show(step(index))
                stream.send(brief.closing())
            stream.send(start("long", 1).closing())
        assert stream.clients == 0  # All is with the system, so the process could now exit.
        first, *rest, last = (e for kind, e in heard if kind == "message")
    assert [(e["event"], e["posture"]) for e in (first, last)] == [
        ("start", "long"),
        ("end", "long"),
    ]
    assert BACKLOG / 2 < len(rest) < 10 * BACKLOG
    assert [e | {"event": "end"} for e in rest[::2]] == rest[1::2]


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({}, 200),
        ({"Origin": APP, "Sec-Fetch-Site": "cross-site"}, 200),
        ({"Origin": "http://localhost:8001"}, 403),
        ({"Origin": "null"}, 403),
        ({"Host": "elsewhere.example"}, 403),
        ({"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "image"}, 403),
    ],
)
def test_only_programs_and_the_named_pages_may_listen(headers, status):
    with EventStream(allow_origin=["HTTP://LocalHost:8000/"]) as stream:
        response = connect(stream, **headers)
    allowed = headers.get("Origin") if status == 200 else None
    assert (response.status, response.getheader("Access-Control-Allow-Origin")) == (status, allowed)


def test_clients_past_the_limit_are_turned_away():
    with ExitStack() as stack, EventStream() as stream:
        for _ in range(MOST_CLIENTS):
            stack.enter_context(connect(stream)).readline()
        assert connect(stream).status == 503


def test_a_port_in_use_and_a_wrong_origin_name_their_cause():
    with EventStream() as stream, pytest.raises(HandfarmError, match=r"in use.*`port=`"):
        EventStream(urlsplit(stream.url).port)
    for origin in "*", "localhost:8000", f"{APP}/index.html":
        with pytest.raises(HandfarmError, match="not a web page's origin"):
            EventStream(allow_origin=origin)
