"""A take's `log.mcap`: ROS 2 messages, of which a power cut loses only the last moment."""

import contextlib
import os
import re
import struct
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from importlib import import_module
from pathlib import Path
from typing import Any, NamedTuple

from mcap.exceptions import EndOfFile, McapError
from mcap.records import Channel, Message, Metadata, Schema
from mcap.stream_reader import StreamReader
from mcap.writer import Writer
from zstandard import ZstdError

from dvg_geometry.errors import DvgError

LOG = "log.mcap"
FLUSH_S = 0.4
MAX_WAITING_BYTES = 400_000_000
_SPELLINGS = {"boolean": "bool", "octet": "byte", "float": "float32", "double": "float64"}


class Entry(NamedTuple):
    time_s: float  # when it was heard, on the clock of the stamps
    topic: str
    kind: str  # such as std_msgs/String
    data: bytes


class LogWriter:
    """Compresses and syncs on a thread of its own. A failure there is raised by a later call."""

    def __init__(self, path: Path, about: dict[str, str]) -> None:
        self._file = path.open("xb")
        self._writer, self._thread = Writer(self._file, chunk_size=8 << 20), ThreadPoolExecutor(1)
        self._writer.start("ros2", "dvg")
        self._writer.add_metadata("dvg", about)
        self._channels: dict[str, int] = {}
        self._waiting: list[Entry] = []
        self._job: Future[None] | None = None

    def add(self, entry: Entry) -> None:
        self._waiting.append(entry)
        if entry.time_s - self._waiting[0].time_s < FLUSH_S:
            return
        if self._job is None or self._job.done() or sum(len(each.data) for each in self._waiting) > MAX_WAITING_BYTES:
            self._hand_over()

    def close(self) -> None:
        if not self._file.closed:
            with self._file, self._thread:
                if self._job:
                    self._job.result()
                self._write(self._waiting)
                self._writer.finish()  # type: ignore[no-untyped-call]

    def _hand_over(self) -> None:
        if self._job:
            self._job.result()
        self._job, self._waiting = self._thread.submit(self._write, self._waiting), []

    def _write(self, entries: list[Entry]) -> None:
        for time_s, topic, kind, data in entries:
            if topic not in self._channels:
                schema = self._writer.register_schema(kind.replace("/", "/msg/"), "ros2msg", _definition(kind).encode())
                self._channels[topic] = self._writer.register_channel(
                    f"/{topic}", "cdr", schema, {"offered_qos_profiles": ""}
                )
            self._writer.add_message(self._channels[topic], round(time_s * 1e9), data, round(time_s * 1e9))
        self._writer.flush()  # type: ignore[no-untyped-call]
        os.fsync(self._file.fileno())


def read_log(path: Path) -> tuple[dict[str, str], list[Entry]]:
    """What it is about, and all that was written before it ended or was cut off."""
    about, kinds, channels, entries = dict[str, str](), {}, {}, []
    for record in _records(path):
        if isinstance(record, Metadata):
            about |= record.metadata
        elif isinstance(record, Schema):
            kinds[record.id] = record.name.replace("/msg/", "/")
        elif isinstance(record, Channel):
            channels[record.id] = record.topic.removeprefix("/"), kinds[record.schema_id]
        elif isinstance(record, Message):
            entries.append(Entry(record.log_time / 1e9, *channels[record.channel_id], record.data))
    return about, entries


def kind_of(message_type: Any) -> str:
    return f"{message_type.__module__.split('.')[0]}/{message_type.__name__}"


def _records(path: Path) -> Iterator[object]:
    try:
        with path.open("rb") as file, contextlib.suppress(EndOfFile, struct.error, ZstdError):
            yield from StreamReader(file).records
    except (McapError, OSError, ValueError) as error:
        raise DvgError(f"{path} cannot be read ({error}); copy the take again") from error


def _definition(kind: str) -> str:
    """A message's fields, and then those of each that it holds, as MCAP wants them."""
    kinds, parts = [kind], list[str]()
    for each in kinds:
        package, name = each.split("/")
        lines = [f"{'=' * 80}\nMSG: {each}"] if parts else []
        for field, written in getattr(import_module(f"{package}.msg"), name).get_fields_and_field_types().items():
            base, bracket, size = re.sub(r"sequence<(.+)>", r"\1[]", written).partition("[")
            kinds += [base] if "/" in base and base not in kinds else []
            lines.append(f"{_SPELLINGS.get(base, base)}{bracket}{size} {field}")
        parts.append("\n".join(lines))
    return "\n".join(parts) + "\n"
