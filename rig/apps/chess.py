"""Chess moves from postures: a letter and a digit for the piece, and two more for where it goes."""

from collections.abc import Iterable
from typing import Any

from ..events import Event

FILES, RANKS = "abcdefgh", "12345678"
_BACK_ROW = "rnbqkbnr"


def _square(file: int, rank: int) -> str:
    return FILES[file] + RANKS[rank]


class Chess:
    """A board, and the move that is being spelt.

    Pieces move by the rules, check apart, so a game ends when a king is taken.
    """

    def __init__(self) -> None:
        rows = {"1": _BACK_ROW.upper(), "2": "P" * 8, "7": "p" * 8, "8": _BACK_ROW}
        self.board = {
            f + rank: p for rank, row in rows.items() for f, p in zip(FILES, row, strict=True)
        }
        """Each square's piece: KQRBNP for white and lower case for black."""
        self.moves: list[str] = []
        self.spelt, self.note = "", ""
        self.winner: str | None = None

    @staticmethod
    def suits(names: Iterable[str]) -> bool:
        """Whether postures of these names can spell every square."""
        return set(FILES + RANKS) <= {name.lower() for name in names}

    def to_json(self) -> dict[str, Any]:
        plain = {key: getattr(self, key) for key in ("spelt", "note", "white_to_move", "winner")}
        return plain | {"board": dict(self.board), "moves": list(self.moves)}

    @property
    def white_to_move(self) -> bool:
        return len(self.moves) % 2 == 0

    def update(self, event: Event) -> None:
        """Take a posture that fits the syntax. A letter where a digit is due replaces the last."""
        if event.event != "start" or self.winner:
            return
        names = [name.lower() for name in (event.posture, *event.alike) if len(name) == 1]
        if len(self.spelt) % 2 and (digits := [name for name in names if name in RANKS]):
            self._take(self.spelt + digits[0])
        elif letters := [name for name in names if name in FILES]:
            self.spelt, self.note = self.spelt[: len(self.spelt) // 2 * 2] + letters[0], ""

    def _is_own(self, square: str) -> bool:
        return square in self.board and self.board[square].isupper() == self.white_to_move

    def _take(self, spelt: str) -> None:
        start, end = spelt[:-2], spelt[-2:]
        self.spelt, self.note = start, ""
        if self._is_own(end):  # Naming another of one's pieces takes that one up instead.
            self.spelt = end
        elif not start:
            self.note = f"{end} holds no {'white' if self.white_to_move else 'black'} piece."
        elif self._reaches(start, end):
            self._play(start, end)
        else:
            self.note = f"The piece on {start} cannot go to {end}."

    def _reaches(self, start: str, end: str) -> bool:
        x, y = FILES.index(start[0]), RANKS.index(start[1])
        dx, dy = FILES.index(end[0]) - x, RANKS.index(end[1]) - y
        piece, length = self.board[start].lower(), max(abs(dx), abs(dy))
        straight, diagonal = dx * dy == 0, abs(dx) == abs(dy)
        if piece == "n" or not (straight or diagonal):
            return piece == "n" and abs(dx * dy) == 2
        passed = (_square(x + i * dx // length, y + i * dy // length) for i in range(1, length))
        if any(square in self.board for square in passed):
            return False
        if piece == "p":
            forward = dy if self.white_to_move else -dy
            if straight:
                return end not in self.board and (forward == 1 or (forward == 2 and y in (1, 6)))
            return forward == 1 and (end in self.board or self._in_passing(start, end))
        if piece == "k":
            return length == 1 or self._castles(start, end)
        return piece == "q" or (straight if piece == "r" else diagonal)

    def _in_passing(self, start: str, end: str) -> bool:
        """Whether a pawn has just gone by `end` in a double step, and stands beside `start`."""
        beside, home = end[0] + start[1], end[0] + ("7" if self.white_to_move else "2")
        return (
            end[1] == ("6" if self.white_to_move else "3")
            and self.moves[-1:] == [home + beside]
            and self.board[beside].lower() == "p"
        )

    def _castles(self, start: str, end: str) -> bool:
        rank = "1" if self.white_to_move else "8"
        corner, between = ("h", "fg") if end[0] == "g" else ("a", "bcd")
        touched = {square for move in self.moves for square in (move[:2], move[2:])}
        return (
            start + end in (f"e{rank}g{rank}", f"e{rank}c{rank}")
            and not touched & {start, corner + rank}
            and not any(file + rank in self.board for file in between)
        )

    def _play(self, start: str, end: str) -> None:
        piece = self.board[start]
        if piece in "Pp" and start[0] != end[0] and end not in self.board:
            del self.board[end[0] + start[1]]
        if piece in "Kk" and self._castles(start, end):
            corner, beside = "hf" if end[0] == "g" else "ad"
            self.board[beside + end[1]] = self.board.pop(corner + end[1])
        if piece in "Pp" and end[1] in "18":
            piece = "Q" if self.white_to_move else "q"
        if self.board.get(end) in ("K", "k"):
            self.winner = "White" if self.white_to_move else "Black"
        del self.board[start]
        self.board[end], self.spelt = piece, ""
        self.moves.append(start + end)
