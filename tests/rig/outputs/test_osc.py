import json
import socket

import pytest
from pythonosc.dispatcher import Dispatcher
from pythonosc.osc_server import BlockingOSCUDPServer
from support.commands import handfarm
from support.visitors import OPEN, PINCH, Visitor, tracked

from handfarm.api import Event, HandfarmError, OscSender


@pytest.fixture
def listener():
    """A port, and a function that gives all that has come to it."""
    heard, dispatcher = [], Dispatcher()
    dispatcher.set_default_handler(lambda *message: heard.append(message))
    with BlockingOSCUDPServer(("127.0.0.1", 0), dispatcher) as server:
        server.timeout = 0

        def read():
            count = None
            while count != len(heard):
                count = len(heard)
                server.handle_request()
            return heard

        yield server.server_address[1], read


def test_a_name_is_an_argument_and_what_is_held_is_listed(listener):
    port, read = listener
    with OscSender(f"localhost:{port}") as osc:
        osc.send(Event("start", "a/*{ß} b", None, 0, 0.0, hand=3, centre_mm=(1.0, 2.0, 700.0)))
    assert read() == [
        ("/handfarm/start", "a/*{ß} b", 3, "", 1, 2, 700),
        ("/handfarm/held", 3, "a/*{ß} b"),
    ]


def test_nobody_need_listen():
    with socket.socket(type=socket.SOCK_DGRAM) as gone:
        gone.bind(("127.0.0.1", 0))
        osc = OscSender(gone.getsockname()[1])
    with osc:
        assert [osc.send(Event("start", "a", None, i, 0.0)) for i in range(3)] == [None] * 3


@pytest.mark.parametrize("address", ["", "0", "70000", "localhost", "udp://localhost:9000"])
def test_a_wrong_address_is_refused(address):
    with pytest.raises(HandfarmError, match="HOST:PORT"):
        OscSender(address)


def test_the_command_sends_what_it_prints_and_the_cursor(model_file, listener, tmp_path):
    port, read = listener
    person = Visitor([0, 0, 700]).go(0.3).go(0.2, words=PINCH).go(0.2).go(0.2, words=OPEN).go(0.3)
    (tmp_path / "a.jsonl").write_text("\n".join(map(json.dumps, tracked(person))))
    (tmp_path / "a.toml").write_text("[cursor]")
    options = "--control", "a.toml", "--osc", port, "--json"
    done = handfarm("rig", "run", model_file, "a.jsonl", *options, cwd=tmp_path)
    printed = [
        (f"/handfarm/{event['event']}", event["posture"], event["hand"], "right")
        for event in map(json.loads, done.stdout.splitlines())
    ]
    heard = read()
    assert ("/handfarm/press", "pinch", 0, "right") in printed
    assert [message[:4] for message in heard if message[3:4] == ("right",)] == printed
    assert max(message[4] for message in heard if message[0] == "/handfarm/cursor") > 0.9
    assert heard[-1] == ("/handfarm/held",)
