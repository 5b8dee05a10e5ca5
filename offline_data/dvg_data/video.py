"""Reading and writing video."""

import contextlib
import math
import os
from collections.abc import Iterator
from fractions import Fraction
from pathlib import Path
from types import TracebackType

import av
import numpy as np

from dvg_geometry.arrays import Array
from dvg_geometry.errors import DvgError


class VideoReader:
    def __init__(self, path: Path) -> None:
        self._path = path
        if not path.is_file():
            raise DvgError(f"there is no file {path}; give a video file")
        try:
            # Only this file: a playlist must not make FFmpeg open the network.
            self._container = av.open(f"file:{path}", options={"protocol_whitelist": "file"})
        except av.FFmpegError as error:
            raise self._unreadable(error.strerror) from error
        if not self._container.streams.video:
            self._container.close()
            raise self._unreadable("it has no video stream")
        self._stream = self._container.streams.video[0]
        self._stream.codec_context.thread_type = "AUTO"

    def __enter__(self) -> "VideoReader":
        return self

    def __exit__(self, kind: type | None, error: BaseException | None, traceback: TracebackType | None) -> None:
        self._container.close()

    @property
    def duration_s(self) -> float | None:
        return self._container.duration / av.time_base if self._container.duration else None

    def sample(self, rate_hz: float, smallest: tuple[int, int], own_clock: bool = False) -> Iterator[Array]:
        """Upright RGB images at 0, 1/rate, 2/rate... seconds, each the frame that is showing then.

        Time counts from the first frame, or with `own_clock` from the file's zero.
        Large frames are shrunk while they are converted, but stay at least twice `smallest` (rows, columns).
        """
        count, showing, first_s, end_s = 0, None, 0.0, 0.0
        period_s = 1 / float(self._stream.guessed_rate or 25)
        try:
            for frame in self._frames():
                if showing is None and not own_clock:
                    first_s = frame.time or 0.0
                time_s = end_s if frame.time is None else frame.time - first_s
                while showing is not None and count / rate_hz < time_s - 0.001:
                    yield self._upright(showing, smallest)
                    count += 1
                showing, end_s = frame, time_s + period_s
        except av.FFmpegError as error:
            raise self._unreadable(f"{error.strerror} at {end_s:.1f} s") from error
        if showing is None:
            raise self._unreadable("it has no frames")
        while count / rate_hz < end_s - 0.001:
            yield self._upright(showing, smallest)
            count += 1

    def _frames(self) -> Iterator[av.VideoFrame]:
        for packet in self._container.demux(self._stream):
            if packet.is_corrupt:
                raise self._unreadable("it is cut short or damaged")
            yield from packet.decode()

    def _upright(self, frame: av.VideoFrame, smallest: tuple[int, int]) -> Array:
        turns = round(frame.rotation / 90)
        width = frame.width * float(self._stream.sample_aspect_ratio or 1)
        rows, columns = smallest[::-1] if turns % 2 else smallest
        scale = min(1.0, 2 * max(rows / frame.height, columns / width))
        rgb = frame.reformat(math.ceil(width * scale), math.ceil(frame.height * scale), "rgb24", interpolation="AREA")
        return np.rot90(rgb.to_ndarray(), turns)

    def _unreadable(self, cause: str | None) -> DvgError:
        return DvgError(f"{self._path} cannot be read as video ({cause}); give a whole file that FFmpeg can play")


class VideoWriter:
    """H.264 in an MP4 that plays up to its last half second even if it is never closed."""

    def __init__(self, path: Path, fps: int, width: int, height: int, live: bool = True) -> None:
        """One that is not `live` is smaller and slower to write, and plays only once it is closed."""
        options = {"movflags": "hybrid_fragmented+delay_moov", "frag_duration": "500000", "flush_packets": "1"}
        self._container = av.open(f"file:{path}", "w", options=options if live else {"movflags": "faststart"})
        encoding = {"preset": "superfast", "crf": "19", "tune": "zerolatency", "g": str(2 * fps)}
        encoding = encoding if live else {"preset": "veryfast", "crf": "18"}
        self._stream = self._container.add_stream("libx264", rate=fps, options=encoding)
        codec = self._stream.codec_context
        codec.width, codec.height, codec.pix_fmt = width + width % 2, height + height % 2, "yuv420p"
        codec.thread_count = 1
        codec.colorspace, codec.color_primaries, codec.color_trc = 1, 1, 1  # BT.709, which players assume
        self._fps, self._last = fps, -1
        self._path, self._whole_bytes, self._open = path, 0, True
        self.frames = 0

    def write(self, time_s: float, rgb: Array) -> None:
        """A frame shows until the next one's time."""
        index = round(time_s * self._fps)
        if index > self._last:
            size = self._stream.codec_context.width, self._stream.codec_context.height
            frame = av.VideoFrame.from_ndarray(rgb, format="rgb24").reformat(*size, "yuv420p", dst_colorspace="ITU709")
            frame.pts, frame.time_base = index, Fraction(1, self._fps)
            with self._kept_whole():
                self._container.mux(self._stream.encode(frame))
            self._last, self.frames = index, self.frames + 1

    def close(self) -> None:
        if self._open:
            with self._kept_whole():
                self._container.mux(self._stream.encode())
                self._container.close()
            self._open = False

    @contextlib.contextmanager
    def _kept_whole(self) -> Iterator[None]:
        """After a failed write the file is cut back to its last whole fragment, and closed."""
        try:
            yield
            self._whole_bytes = self._path.stat().st_size if self._path.exists() else 0
        except OSError:
            self._open = False
            with contextlib.suppress(OSError):
                self._container.close()
            if self._whole_bytes:
                os.truncate(self._path, self._whole_bytes)
            else:
                self._path.unlink(missing_ok=True)
            raise
