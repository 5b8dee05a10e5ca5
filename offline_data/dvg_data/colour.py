"""Brings HDR and log footage to the look of an ordinary video."""

from functools import cache
from pathlib import Path

import numpy as np
from PIL import Image
from PIL.ImageFilter import Color3DLUT

from dvg_geometry.arrays import Array
from dvg_geometry.errors import DvgError

PQ, HLG = 16, 18  # transfer characteristics, as ITU-T H.273 numbers them
WHITE_NITS, KNEE = 203, 0.6  # the reference white of ITU-R BT.2408; and the share of it above which light is compressed
MAX_CUBE = 65
_BT709_FROM_BT2020 = np.array([[1.6605, -0.5876, -0.0728], [-0.1246, 1.1329, -0.0083], [-0.0182, -0.1006, 1.1187]])
_BT2020_LUMA = np.array([0.2627, 0.6780, 0.0593])


def graded(picture: Array, lut: Color3DLUT | None) -> Array:
    """A grey picture goes by what the table does to greys."""
    if lut is None:
        return picture
    if picture.ndim == 2:
        return np.asarray(Image.linear_gradient("L").crop((0, 0, 1, 256)).convert("RGB").filter(lut).convert("L"))[
            picture, 0
        ]
    return np.asarray(Image.fromarray(picture).filter(lut))


@cache
def tone_map(transfer: int) -> Color3DLUT | None:
    """From the light that BT.2100 gives a signal, on a display of 1,000 nits for HLG."""
    if transfer not in (PQ, HLG):
        return None
    signal = np.indices((33, 33, 33)).reshape(3, -1)[::-1].T / 32
    if transfer == HLG:
        scene = np.where(signal < 0.5, signal**2 / 3, (np.exp((signal - 0.55991073) / 0.17883277) + 0.28466892) / 12)
        nits = 1000 * scene * (scene @ _BT2020_LUMA)[:, None] ** 0.2
    else:
        root = signal ** (1 / 78.84375)
        nits = 10_000 * ((root - 0.8359375).clip(0) / (18.8515625 - 18.6875 * root)) ** (1 / 0.1593017578125)
    light = (nits / WHITE_NITS @ _BT709_FROM_BT2020.T).clip(0)
    excess = (light - KNEE).clip(0)
    return Color3DLUT(
        33, ((light - excess + excess / (1 + excess / (1 - KNEE))) ** (1 / 2.4)).astype(np.float32).ravel()
    )


def read_cube(path: Path) -> Color3DLUT:
    """A three-dimensional table in the .cube format."""
    fix = f"give a 3D .cube table of up to {MAX_CUBE} points a side, for values from 0 to 1"
    if path.stat().st_size > 100 * MAX_CUBE**3:
        raise DvgError(f"{path} is too large; {fix}")
    keywords, rows = dict[str, list[str]](), list[list[str]]()
    for line in path.read_text(encoding="utf-8-sig", errors="replace").splitlines():
        if words := line.partition("#")[0].split():
            if words[0][0].isalpha():
                keywords[words[0].upper()] = words[1:]
            else:
                rows.append(words)
    try:
        if "LUT_3D_SIZE" not in keywords:
            raise ValueError("it has no LUT_3D_SIZE line, or is not UTF-8")
        for name, usual in {"DOMAIN_MIN": [0, 0, 0], "DOMAIN_MAX": [1, 1, 1], "LUT_3D_INPUT_RANGE": [0, 1]}.items():
            if name in keywords and [float(word) for word in keywords[name]] != usual:
                raise ValueError(f"its {name} is {' '.join(keywords[name])}")
        (size,) = map(int, keywords["LUT_3D_SIZE"])
        if len(rows) != size**3 or any(len(row) != 3 for row in rows):
            raise ValueError(
                f"it should have {size**3} rows of three numbers with spaces between, and has {len(rows)} rows"
            )
        return Color3DLUT(size, np.asarray_chkfinite(rows, np.float32).clip(0, 1).ravel())
    except ValueError as error:
        raise DvgError(f"{path} cannot be read as a LUT ({error}); {fix}") from error
