"""What runs graphs. Every buffer is bound once, so no shape or address ever changes."""

from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from dvg_geometry.arrays import Array
from dvg_model.runtime.session import onnxruntime, open_session


class Engine:
    """The CPU, which runs graphs as they are stored."""

    provider, device = "cpu", "cpu"
    least_tolerance = 0.0  # of the reference output, in standard deviations of each motion

    def __init__(self, threads: int = 1) -> None:
        self.threads, self._sessions = threads, dict[Path, onnxruntime.InferenceSession]()

    def open(self, path: Path) -> list[onnxruntime.InferenceSession]:
        """The sessions that, run in turn, do what the stored graph does."""
        if path not in self._sessions:
            self._sessions[path] = open_session(path, self.threads)
        return [self._sessions[path]]


class Graphs:
    """Graphs whose inputs and outputs are one buffer wherever they have one name. `present` is written over `past`."""

    def __init__(self, engine: Engine, paths: dict[str, Path]) -> None:
        self._device, self._buffers = engine.device, dict[str, onnxruntime.OrtValue]()
        self._staged: dict[str, Array] = {}
        self._stages = {name: [self._bind(each) for each in engine.open(path)] for name, path in paths.items()}

    def shape(self, name: str) -> tuple[int, ...]:
        return self._staged[name].shape

    def run(self, graph: str, output: str, **inputs: ArrayLike) -> Array:
        """An input that is not given keeps its value, and one that no graph takes is passed over."""
        for name in inputs.keys() & self._buffers.keys():
            self._staged[name][...] = inputs[name]
            self._buffers[name].update_inplace(self._staged[name])
        for session, binding in self._stages[graph]:
            session.run_with_iobinding(binding)
        return self.read(output)

    def read(self, output: str) -> Array:
        return np.array(self._buffers[output].numpy())

    def _bind(
        self, session: onnxruntime.InferenceSession
    ) -> tuple[onnxruntime.InferenceSession, onnxruntime.IOBinding]:
        binding = session.io_binding()
        for ports, bind in (
            (session.get_inputs(), binding.bind_ortvalue_input),
            (session.get_outputs(), binding.bind_ortvalue_output),
        ):
            for port in ports:
                name = port.name.replace("present", "past")
                if name not in self._buffers:
                    kind = port.type.removeprefix("tensor(").removesuffix(")")
                    zeros = [np.zeros(port.shape, "float32" if kind == "float" else kind) for _ in range(2)]
                    self._staged[name] = zeros[0]
                    self._buffers[name] = onnxruntime.OrtValue.ortvalue_from_numpy(zeros[1], self._device)
                bind(port.name, self._buffers[name])
        return session, binding
