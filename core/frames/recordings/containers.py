"""The files that hold ROS messages: ROS 1's .bag, and ROS 2's .db3 and MCAP."""

import os
import shutil
import sqlite3
import tempfile
from collections.abc import Callable, Collection, Generator, Iterator
from contextlib import AbstractContextManager, closing, contextmanager
from pathlib import Path
from typing import NamedTuple

import zstandard
from mcap.reader import SeekingReader
from mcap.records import Channel, Schema
from mcap.stream_reader import StreamReader
from rosbags import rosbag1

from ..pixels import FrameError

LARGEST_BLOCK_MB = 256
"""The limit on a message or an MCAP chunk, once decompressed."""
ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"
_MCAP_MAGIC = b"\x89MCAP0\r\n"
_PIECE = 1 << 20


class Topic(NamedTuple):
    kind: str  # the message type without its package, such as "Image"
    ros1: bool  # Its messages are in ROS 1's encoding, and not ROS 2's CDR.


class Message(NamedTuple):
    topic: str
    time_ns: int
    raw: bytes


class Container(NamedTuple):
    """An open file: its topics of ROS's standard types, and a way to read some in time order."""

    topics: dict[str, Topic]
    messages: Callable[[Collection[str]], Generator[Message, None, None]]


def _standard(types: dict[str, str], ros1: Callable[[str], bool]) -> dict[str, Topic]:
    return {
        name: Topic(kind.rpartition("/")[2], ros1(name))
        for name, kind in types.items()
        if kind.startswith(("sensor_msgs/", "std_msgs/"))
    }


def unzstd(data: bytes) -> bytes:
    """Decompress one message, without trusting the size that it states."""
    pieces: list[bytes] = []
    for piece in zstandard.ZstdDecompressor().read_to_iter(data, write_size=_PIECE):
        pieces.append(piece)
        if len(pieces) > LARGEST_BLOCK_MB:
            raise ValueError(f"a message is over {LARGEST_BLOCK_MB} MB")
    return b"".join(pieces)


@contextmanager
def _ros1_bag(path: Path) -> Iterator[Container]:
    bag = rosbag1.Reader(path)
    try:
        bag.open()
    except rosbag1.ReaderError as error:
        if "index" not in str(error):
            raise
        raise FrameError(
            f"{path}: the bag has no usable index, so it was cut short or never closed. Copy it "
            "again, or recover its frames with `rosbag reindex`."
        ) from error

    def messages(topics: Collection[str]) -> Generator[Message, None, None]:
        if wanted := [connection for connection in bag.connections if connection.topic in topics]:
            for connection, time_ns, raw in bag.messages(wanted):
                yield Message(connection.topic, time_ns, raw)

    with closing(bag):
        types = {connection.topic: connection.msgtype for connection in bag.connections}
        yield Container(_standard(types, lambda _: True), messages)


@contextmanager
def _db3(path: Path) -> Iterator[Container]:
    path.open("rb").close()  # SQLite does not say why it cannot open a file.
    # A killed recorder leaves its last messages in a log, which an immutable database ignores.
    log = path.with_name(f"{path.name}-wal")
    mode = "mode=ro" if log.is_file() and log.stat().st_size else "immutable=1"
    # rosbags' own reader takes a # or ? in the file's name for part of an address.
    with closing(sqlite3.connect(f"{path.absolute().as_uri()}?{mode}", uri=True)) as db:
        (page_bytes,) = db.execute("PRAGMA page_size").fetchone()
        if path.stat().st_size % page_bytes:  # SQLite itself notices only missing pages.
            raise ValueError("its last page is incomplete")
        rows = db.execute("SELECT id, name, type FROM topics").fetchall()

        def messages(topics: Collection[str]) -> Generator[Message, None, None]:
            wanted = {key: name for key, name, _ in rows if name in topics}
            for key, time_ns, raw in db.execute(
                "SELECT topic_id, timestamp, data FROM messages "
                f"WHERE topic_id IN ({', '.join('?' * len(wanted))}) ORDER BY timestamp, id",
                list(wanted),
            ):
                yield Message(wanted[key], time_ns, raw)

        types = {name: kind for _, name, kind in rows}
        yield Container(_standard(types, lambda _: False), messages)


@contextmanager
def _mcap(path: Path) -> Iterator[Container]:
    limit = LARGEST_BLOCK_MB << 20
    with path.open("rb") as file:
        reader = SeekingReader(file, validate_crcs=True, record_size_limit=limit)
        file.seek(-len(_MCAP_MAGIC), os.SEEK_END)
        if file.read() != _MCAP_MAGIC:
            raise FrameError(
                f"{path}: the MCAP file has no end, so it was cut short or never closed. Copy it "
                "again, or recover its frames with `mcap recover`."
            )
        summary = reader.get_summary()
        chunks = summary.chunk_indexes if summary else []
        if any(max(chunk.uncompressed_size, chunk.chunk_length) > limit for chunk in chunks):
            raise FrameError(
                f"{path}: it has a chunk of over {LARGEST_BLOCK_MB} MB. Rewrite it with smaller "
                "chunks, using `mcap compress`."
            )
        schemas, channels = (summary.schemas, summary.channels) if summary else ({}, {})
        if not (schemas and channels):  # The summary is optional.
            file.seek(0)
            for record in StreamReader(file, record_size_limit=limit).records:
                if isinstance(record, Schema):
                    schemas[record.id] = record
                elif isinstance(record, Channel):
                    channels[record.id] = record
        encodings = {channel.topic: channel.message_encoding for channel in channels.values()}
        types = {
            channel.topic: schemas[channel.schema_id].name
            for channel in channels.values()
            if channel.message_encoding in ("cdr", "ros1") and channel.schema_id in schemas
        }

        def messages(topics: Collection[str]) -> Generator[Message, None, None]:
            # Without an index, sorting by time would load the whole file.
            for _, channel, message in reader.iter_messages(topics, log_time_order=bool(chunks)):
                yield Message(channel.topic, message.log_time, message.data)

        yield Container(_standard(types, lambda name: encodings[name] == "ros1"), messages)


@contextmanager
def _compressed_file(path: Path) -> Iterator[Container]:
    """What `--compression-mode file` makes of a .db3 or MCAP. Both need random access."""
    if Path(path.stem).suffix.lower() not in (".db3", ".mcap"):
        raise FrameError(f"{path}: this is not a ROS 2 bag. Decompress it first.")
    with tempfile.TemporaryDirectory(prefix="handfarm-") as folder:
        room = shutil.disk_usage(folder).free // 2
        with zstandard.open(path, "rb") as packed, Path(folder, path.stem).open("wb") as plain:
            while piece := packed.read(_PIECE):
                plain.write(piece)
                if plain.tell() > room:
                    raise FrameError(
                        f"{path}: the temporary folder has no room to decompress this. "
                        "Decompress it elsewhere with `zstd -d`, and give the result."
                    )
        with open_container(Path(folder, path.stem)) as container:
            yield container


_CONTAINERS = {".bag": _ros1_bag, ".db3": _db3, ".mcap": _mcap, ".zstd": _compressed_file}


def open_container(path: Path) -> AbstractContextManager[Container]:
    return _CONTAINERS[path.suffix.lower()](path)
