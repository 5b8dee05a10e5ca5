"""A CSV file that holds only whole rows, however its writing ends."""

import errno
import os
from collections.abc import Iterable
from pathlib import Path


class Table:
    def __init__(self, path: Path, header: str) -> None:
        self._file = path.open("xb", buffering=0)
        self._write(header)

    def add(self, time_s: float, values: Iterable[float], *words: str) -> None:
        self._write(",".join([f"{time_s:.4f}", *(f"{value:.6f}" for value in values), *words]))

    def close(self) -> None:
        self._file.close()

    def _write(self, row: str) -> None:
        line = f"{row}\n".encode()
        if (written := self._file.write(line)) < len(line):
            self._file.truncate(self._file.tell() - written)
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
