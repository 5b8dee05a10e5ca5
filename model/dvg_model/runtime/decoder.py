"""The transformer's graphs, and the attention cache that they all write in place."""

from pathlib import Path

import numpy as np

from dvg_geometry.arrays import Array
from dvg_geometry.errors import DvgError
from dvg_model.runtime.bundle import REPAIR, graph_names
from dvg_model.runtime.description import MOTIONS_PER_IMAGE, Network
from dvg_model.runtime.engine import Engine, Graphs


class Decoder:
    """Values in and out are normalised."""

    def __init__(self, folder: Path, network: Network, engine: Engine) -> None:
        self._network, self._end = network, 0
        self._graphs = Graphs(engine, {name: folder / f"{name}.onnx" for name in graph_names(network)})
        if self._graphs.shape("past_key_0") != network.cache_shape:
            raise DvgError(f"the bundle {folder} is damaged (its graphs are not of the size it states); {REPAIR}")

    def read_image(self, frame: int, **inputs: Array | int) -> Array:
        """Append an image, and return what is predicted after it: five motions, the first of them, or a pose.

        Frame 0 takes `style` and `noise`. Later frames take `previous`, the motions that followed the last image,
        which overwrite those in the cache.
        """
        network = self._network
        self._end = network.prefix_tokens + (frame + 1) * network.tokens_per_image - network.motion_tokens
        return self._run("image" if frame else "start", frame=frame, end=self._end, **inputs)

    def thought(self) -> Array:
        """The token from which `read_image` has just predicted. Only a guided network gives it."""
        return self._graphs.read("thought")

    def complete(self, first: Array, forced: Array | None = None) -> Array:
        """All five motions, from what `read_image` has just returned. Each follows the last, or that of `forced`."""
        motions = list(first)
        for step in range(MOTIONS_PER_IMAGE - len(motions)):
            motion = (motions if forced is None else forced)[step]
            motions.append(self._run("motion", motion=motion, step=step, end=self._end + step + 1)[0])
        return np.array(motions)

    def _run(self, graph: str, **inputs: Array | int) -> Array:
        return self._graphs.run(graph, "prediction", **inputs).reshape(self._network.prediction_shape)
