import json
import os
import subprocess
import sys
from types import SimpleNamespace

import pytest
from support import ROOT

from handfarm.rig.apps.chess import Chess
from handfarm.rig.apps.typist import Typist
from handfarm.rig.events import Event

HAND = [SimpleNamespace(side="right", posture=None)]


def both(posture, *alike):
    return [Event(kind, posture, "right", 0, 0.0, alike) for kind in ("start", "end")]


def played(spelt):
    game = Chess()
    for name in spelt.replace(" ", "") if isinstance(spelt, str) else spelt:
        for event in both(*name):
            game.update(event)
    return game


def test_letters_keys_and_words_are_typed():
    typist = Typist()
    for name in "h", "u", "backspace", "i", "thumbs-up", "a", "Space", "b", "enter":
        typist.update(both(name), HAND, 0)
    assert typist.text == "hi thumbs-up a b\n"


def test_only_a_second_without_a_hand_ends_a_word_and_only_once():
    typist = Typist()
    for events, hands, time_s in (
        ([], [], 5),
        (both("a"), HAND, 6),
        ([], [], 6.9),
        (both("a"), HAND, 7),
        ([], HAND, 20),
        (both("b"), HAND, 21),
        ([], [], 22),
        ([], [], 30),
    ):
        typist.update(events, hands, time_s)
    assert typist.text == "aab "
    typist.type("backspace")
    typist.update([], [], 40)
    assert typist.text == "aab"


def test_of_twins_the_digit_is_typed_only_after_a_digit():
    typist = Typist()
    for names in "l", "0o", "2v", "e", "1", "v2", "o0":
        typist.update(both(*names), HAND, 0)
    assert typist.text == "love120"


def test_the_syntax_rejects_false_postures_and_picks_among_twins():
    game = played(["4", "x", "d", "e", "9", ["thumbs-up"], "v2", "3", "y", "9f", "e", "4"])
    assert (game.moves, game.spelt, game.board["e4"]) == (["e2e4"], "", "P")
    assert "e2" not in game.board


@pytest.mark.parametrize(
    ("spelt", "left", "note"),
    [
        ("e7", "", "e7 holds no white piece."),
        ("e2e5", "e2", "The piece on e2 cannot go to e5."),
        ("e2d3", "e2", "The piece on e2 cannot go to d3."),
        ("a1a3", "a1", "The piece on a1 cannot go to a3."),
        ("g1g3", "g1", "The piece on g1 cannot go to g3."),
        ("e2d2", "d2", ""),
    ],
)
def test_an_impossible_move_changes_nothing(spelt, left, note):
    game = played(spelt)
    assert (game.board, game.spelt, game.note) == (Chess().board, left, note)


def test_there_are_the_published_twenty_first_moves_and_twenty_replies():
    squares = [file + rank for file in "abcdefgh" for rank in "12345678"]
    for before in "", "e2e4":
        games = (played(before + start + end) for start in squares for end in squares)
        assert sum(len(game.moves) > len(before) // 4 for game in games) == 20


def test_castling_en_passant_and_promotion():
    moves = "e2e4 b8c6 e4e5 d7d5 e5d6 c8e6 g1f3 d8d7 f1e2 e8c8 e1g1 c8b8 d6e7 b8a8 e7f8"
    game = played(moves)
    rows = ["".join(game.board.get(f + rank, ".") for f in "abcdefgh") for rank in "87654321"]
    assert game.moves == moves.split()
    assert rows == ["k..r.Qnr", "pppq.ppp", "..n.b...", "........",
                    "........", ".....N..", "PPPPBPPP", "RNBQ.RK."]  # fmt: skip


def test_the_game_is_over_once_a_king_is_taken():
    game = played("e2e4 f7f6 d1h5 a7a6 h5e8 a6a5 b")
    assert (game.winner, game.moves[-1], game.spelt) == ("White", "h5e8", "")
    assert played("e2e4 f7f6 d1h5 a7a6").winner is None


def test_chess_needs_a_posture_for_every_file_and_rank():
    assert Chess.suits("ABCDEFGH87654321x")
    assert not Chess.suits("abcdefgh1234567") and not Chess.suits(["abcdefgh", "12345678"])


def test_the_example_hands_each_name_to_xdotool_as_text(tmp_path):
    (tool := tmp_path / "xdotool").write_text('#!/bin/sh\nprintf "[%s]" "$@"\n')
    tool.chmod(0o755)
    lines = [json.dumps(event.to_json()) for name in ("a", "-$(b) c") for event in both(name)]
    typed = subprocess.check_output(
        [sys.executable, ROOT / "examples/press_keys.py"],
        input="\n".join(lines),
        text=True,
        env=os.environ | {"PATH": str(tmp_path)},
    )
    assert typed == "[type][--][a][type][--][-$(b) c]"
