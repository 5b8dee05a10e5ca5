"""Reading and writing video."""

import contextlib
import itertools
import math
import os
from collections import defaultdict
from collections.abc import Iterator
from fractions import Fraction
from pathlib import Path
from types import TracebackType

import av
import numpy as np
from av.video.reformatter import VideoReformatter

from dvg_geometry.arrays import Array
from dvg_geometry.errors import DvgError


class VideoReader:
    def __init__(self, path: Path, forgiving: bool = False) -> None:
        """One that is `forgiving` notes the spans of `damage` and reads on. It keeps to one core."""
        self._path, self._forgiving, self.damage = path, forgiving, list[tuple[float, float]]()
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
        if (codec := self._stream.codec_context) is None:
            self._container.close()
            raise self._unreadable("its codec is unknown")
        codec.thread_type = "AUTO"
        if forgiving:
            codec.thread_count, codec.options = 1, {"err_detect": "explode"}
        self._period_s = 1 / float(self._stream.guessed_rate or 25)
        self._converters = defaultdict[object, VideoReformatter](VideoReformatter)
        self._broken, self._whole_s = False, 0.0

    def __enter__(self) -> "VideoReader":
        return self

    def __exit__(self, kind: type | None, error: BaseException | None, traceback: TracebackType | None) -> None:
        self._container.close()

    @property
    def duration_s(self) -> float | None:
        return self._container.duration / av.time_base if self._container.duration else None

    def sample(self, rate_hz: float, smallest: tuple[int, int], own_clock: bool = False) -> Iterator[Array]:
        """Upright RGB images at 0, 1/rate, 2/rate... seconds.

        Large frames are shrunk while they are converted, but stay at least twice `smallest` (rows, columns).
        """
        for _, frame in self.showing(rate_hz, own_clock=own_clock):
            rows, columns = self.size(frame)
            yield self.picture(frame, min(1.0, 2 * max(smallest[0] / rows, smallest[1] / columns)))

    def showing(
        self, rate_hz: float, start_s: float = 0.0, own_clock: bool = False
    ) -> Iterator[tuple[float, av.VideoFrame]]:
        """For the start and each 1/rate after it, the frame that is showing then, and since when.

        Time counts from the first frame, or with `own_clock` from the file's zero. A reader is read once.
        """
        count, showing, end_s = 0, None, 0.0
        for timed in self._timed(start_s, own_clock):
            while showing and start_s + count / rate_hz < timed[0] - 0.001:
                yield showing
                count += 1
            showing, end_s = timed, timed[0] + self._period_s
        while showing and start_s + count / rate_hz < end_s - 0.001:
            yield showing
            count += 1

    def size(self, frame: av.VideoFrame) -> tuple[float, float]:
        """Rows and columns, as it is shown."""
        width = frame.width * float(self._stream.sample_aspect_ratio or 1)
        return (width, frame.height) if round(frame.rotation / 90) % 2 else (frame.height, width)

    def picture(self, frame: av.VideoFrame, scale: float, layout: str = "rgb24", rough: bool = False) -> Array:
        """Upright, with square pixels."""
        turns = round(frame.rotation / 90)
        rows, columns = (math.ceil(side * scale - 1e-6) for side in self.size(frame))
        size = (rows, columns) if turns % 2 else (columns, rows)
        scaling = "FAST_BILINEAR" if rough else "AREA"
        converted = self._converters[size, layout].reformat(frame, *size, layout, interpolation=scaling)
        return np.rot90(converted.to_ndarray(), turns)

    def _timed(self, start_s: float, own_clock: bool) -> Iterator[tuple[float, av.VideoFrame]]:
        frames, time_s = self._frames(), -self._period_s
        if (first := next(frames, None)) is None:
            raise self._unreadable("it has no frames")
        zero_s = 0.0 if own_clock else first.time or 0.0
        # Some containers land late, so it goes further back until it has a frame that is early enough.
        back_s = 0.0
        while start_s > 0 and first.time is not None:
            self._container.seek(int((zero_s + start_s - back_s) * av.time_base))
            landed = next(frames := self._frames(), None)
            if landed and ((landed.time or 0) - zero_s <= start_s + 0.001 or back_s > start_s):
                first = landed
                break
            if back_s > start_s:
                raise self._unreadable(f"it has no frames at {start_s:.1f} s")
            back_s = 2 * back_s + 1
        for frame in itertools.chain([first], frames):
            time_s = time_s + self._period_s if frame.time is None else frame.time - zero_s
            if self._broken:
                self.damage.append((self._whole_s, time_s))
            self._broken, self._whole_s = False, time_s + self._period_s
            yield time_s, frame
        if self._broken:
            self.damage.append((self._whole_s, max(self.duration_s or 0, self._whole_s + 1)))

    def _frames(self) -> Iterator[av.VideoFrame]:
        """After damage, a forgiving reader goes on from the next key frame."""
        skipping = False
        try:
            for packet in self._container.demux(self._stream):
                skipping = skipping and not packet.is_keyframe
                if packet.is_corrupt:
                    skipping = self._note_damage("it is cut short or damaged")
                try:
                    yield from () if skipping else packet.decode()
                except av.FFmpegError as error:
                    skipping = self._note_damage(error.strerror)
                    self._stream.codec_context.flush_buffers()
        except av.FFmpegError as error:
            self._note_damage(error.strerror)

    def _note_damage(self, cause: str | None) -> bool:
        if not self._forgiving:
            raise self._unreadable(f"{cause} at {self._whole_s:.1f} s")
        self._broken = True
        return True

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
