"""The transformer's graphs, and the attention cache that they all write in place."""

from pathlib import Path

import numpy as np

from dvg_geometry.arrays import Array
from dvg_geometry.errors import DvgError
from dvg_model.runtime.bundle import REPAIR, graph_names
from dvg_model.runtime.description import MOTIONS_PER_IMAGE, Network
from dvg_model.runtime.session import onnxruntime, open_session


class Decoder:
    """Values in and out are normalised. Every buffer is bound once, so no shape or address ever changes."""

    def __init__(self, folder: Path, network: Network, threads: int) -> None:
        self._network = network
        self._buffers: dict[str, Array] = {}
        self._graphs = {
            name: self._bind(open_session(folder / f"{name}.onnx", threads)) for name in graph_names(network)
        }
        if self._buffers["past_key_0"].shape != network.cache_shape:
            raise DvgError(f"the bundle {folder} is damaged (its graphs are not of the size it states); {REPAIR}")

    def read_image(self, frame: int, **inputs: Array | int) -> Array:
        """Append an image, and return what is predicted after it: five motions, the first of them, or a pose.

        Frame 0 takes `style` and `noise`. Later frames take `previous`, the motions that followed the last image,
        which overwrite those in the cache.
        """
        end = self._network.prefix_tokens + (frame + 1) * self._network.tokens_per_image - self._network.motion_tokens
        self._write(frame=frame, **inputs)
        return self._run("image" if frame else "start", end)

    def complete(self, first: Array, forced: Array | None = None) -> Array:
        """All five motions, from what `read_image` has just returned. Each follows the last, or that of `forced`."""
        motions, end = list(first), int(self._buffers["end"].item())
        while len(motions) < MOTIONS_PER_IMAGE:
            self._write(motion=(motions if forced is None else forced)[len(motions) - 1], step=len(motions) - 1)
            motions.append(self._run("motion", end + len(motions))[0])
        return np.array(motions)

    def _write(self, **inputs: Array | int) -> None:
        for name in inputs.keys() & self._buffers.keys():
            self._buffers[name][...] = inputs[name]

    def _run(self, graph: str, end: int) -> Array:
        self._write(end=end)
        session, binding = self._graphs[graph]
        session.run_with_iobinding(binding)
        return self._buffers["prediction"].reshape(self._network.prediction_shape).copy()

    def _bind(
        self, session: onnxruntime.InferenceSession
    ) -> tuple[onnxruntime.InferenceSession, onnxruntime.IOBinding]:
        binding = session.io_binding()
        kinds = {"tensor(float)": np.float32, "tensor(int32)": np.int32, "tensor(int64)": np.int64}
        for ports, bind in ((session.get_inputs(), binding.bind_input), (session.get_outputs(), binding.bind_output)):
            for port in ports:
                name = port.name.replace("present", "past")
                if name not in self._buffers:
                    self._buffers[name] = np.zeros(port.shape, kinds[port.type])
                buffer = self._buffers[name]
                bind(port.name, "cpu", 0, buffer.dtype.type, buffer.shape, buffer.ctypes.data)
        return session, binding
