"""Tiling textures. A value of one half leaves the vertex colour as it is."""

from enum import IntEnum

import numpy as np

from dvg_geometry.arrays import Array

SIZE = 512


class Layer(IntEnum):
    PLAIN = 0
    GRASS = 1
    ROUGH = 2
    LEAVES = 3
    ROAD = 4
    PAVING = 5
    ROOF = 6
    SHOP = 7
    SHUTTERED = 8
    BRICK = 9
    OFFICE = 10
    STRATA = 11
    CRAG = 12
    SAND = 13
    SNOW = 14
    GLASS = 15
    RIBBED = 16


def tiling_noise(rng: np.random.Generator, slope: float, lowest: float = 1.0) -> Array:
    """Unit-variance noise whose amplitude falls as frequency to the power `slope`."""
    frequency = np.hypot(*np.meshgrid(np.fft.rfftfreq(SIZE, 1 / SIZE), np.fft.fftfreq(SIZE, 1 / SIZE)))
    gain = np.where(frequency >= lowest, np.maximum(frequency, 1) ** -slope, 0)
    noise = np.fft.irfft2(np.fft.rfft2(rng.normal(size=(SIZE, SIZE))) * gain)
    return noise / noise.std()


def make_textures(rng: np.random.Generator) -> Array:
    layers = np.ones((len(Layer), SIZE, SIZE, 4))
    grain = {Layer.PLAIN: 0.0, Layer.GRASS: 0.055, Layer.ROUGH: 0.07, Layer.LEAVES: 0.08}
    for layer in list(Layer)[: Layer.STRATA]:
        layers[layer, ..., :3] = 0.5 + grain.get(layer, 0.016) * tiling_noise(rng, 0.9, 2)[..., None]
    _meadow(layers[Layer.GRASS], rng)
    _fill(layers[Layer.ROAD], (0.49, 0.51, 0.1, 0.55), (0.85, 0.85, 0.8))
    for edge in (0.16, 0.83):
        _fill(layers[Layer.ROAD], (edge, edge + 0.01, 0, 1), (0.75, 0.75, 0.72))
    _courses(layers[Layer.PAVING], rng, 8, 8, 0.08)
    _courses(layers[Layer.ROOF], rng, 16, 16, 0.2)
    _courses(layers[Layer.BRICK], rng, 64, 32, 0.14)
    for layer in (Layer.SHOP, Layer.SHUTTERED, Layer.BRICK, Layer.OFFICE):
        _windows(layers[layer], layer, rng)
    layers[Layer.STRATA :, ..., :3] = np.array(_greys(rng))[..., None]
    return (layers.clip(0, 1) * 255).astype(np.uint8)


def _greys(rng: np.random.Generator) -> list[Array]:
    """The layers from STRATA on."""
    v, u = np.mgrid[:SIZE, :SIZE]
    grain, broad, folds = (tiling_noise(rng, slope, 2) for slope in (0.8, 1.3, 2.0))
    beds = tiling_noise(rng, 1.0, 3)[(v + 3 * folds).astype(int) % SIZE, 0]
    cracks = np.exp(-((5 * tiling_noise(rng, 1.7, 4)) ** 2))
    ripples = np.sin(2 * np.pi * 22 * u / SIZE + 3.5 * folds)
    panes = rng.uniform(-0.06, 0.06, (8, 8))[v // 64, u // 64] + 0.03 * folds
    return [
        0.5 + 0.06 * beds + 0.035 * grain,
        0.52 + 0.05 * broad + 0.04 * grain - 0.1 * cracks,
        0.5 + 0.018 * ripples + 0.012 * grain + 0.012 * folds,
        0.49 + 0.014 * broad + 0.006 * grain,
        np.where((v % 64 < 14) | (u % 64 < 4), 0.33, 0.56 + panes),
        0.5 + 0.05 * np.sin(2 * np.pi * 16 * u / SIZE) + 0.02 * broad,
    ]


def _fill(image: Array, box: tuple[float, float, float, float], colour: Array | tuple[float, ...]) -> None:
    """Paint u0, u1, v0, v1 in a colour of its own, which no vertex colour changes."""
    left, right, low, high = (round(edge * SIZE) for edge in box)
    image[low:high, left:right] = (*np.asarray(colour) / 2, 0)


def _meadow(image: Array, rng: np.random.Generator) -> None:
    image[..., 0] += 0.035 * tiling_noise(rng, 1.5, 2)
    flowers = (tiling_noise(rng, 1.6, 3) > 0.9) & (rng.random((SIZE, SIZE)) < 0.04)
    image[flowers] = (0.48, 0.47, 0.33, 0)


def _courses(image: Array, rng: np.random.Generator, rows: int, columns: int, contrast: float) -> None:
    """Staggered bricks, slabs or tiles."""
    v, u = np.mgrid[:SIZE, :SIZE]
    row = v * rows // SIZE
    u = (u + row % 2 * (SIZE // columns // 2)) % SIZE
    shade = 1 + contrast * rng.uniform(-0.7, 0.7, (rows, columns))[row, u * columns // SIZE]
    joint = (v % (SIZE // rows) < 2) | (u % (SIZE // columns) < 2)
    image[..., :3] *= np.where(joint, 0.82, shade)[..., None]


def _windows(image: Array, layer: Layer, rng: np.random.Generator) -> None:
    """Two bays by two storeys."""
    half_width, low, high = {Layer.SHOP: (0.2, 0.05, 0.36), Layer.OFFICE: (0.22, 0.14, 0.42)}.get(
        layer, (0.085, 0.14, 0.39)
    )
    trim, shutter = (0.92, 0.9, 0.86), rng.uniform(0.2, 0.45, 3)
    for u in (0.25, 0.75):
        for v in (0.0, 0.5):
            left, right, bottom, top = u - half_width, u + half_width, v + low, v + high
            if layer is Layer.SHUTTERED:
                _fill(image, (left - 0.075, right + 0.075, bottom, top), shutter)
            _fill(image, (left - 0.014, right + 0.014, bottom - 0.02, top + 0.014), trim)
            glass = np.array([0.17, 0.23, 0.3]) * rng.uniform(0.8, 1.5)
            for band, gain in enumerate((1.0, 1.15, 1.35, 0.6)):
                _fill(image, (left, right, bottom + (top - bottom) * (0, 0.3, 0.6, 0.9)[band], top), glass * gain)
            _fill(image, (u - 0.005, u + 0.005, bottom, top), trim)
            _fill(image, (left, right, top - 0.085, top - 0.077), trim)
