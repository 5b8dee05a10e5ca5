"""TensorRT and CUDA, and the choice of a provider."""

import ctypes
import hashlib
import sys
from pathlib import Path

from dvg_geometry.errors import DvgError
from dvg_geometry.files import cache_dir, written_whole
from dvg_model.runtime.engine import Engine
from dvg_model.runtime.session import CPU, Providers, onnxruntime, start_session

PROVIDERS = {"tensorrt": "TensorrtExecutionProvider", "cuda": "CUDAExecutionProvider", "cpu": CPU}
_TENSORRT, _CUDA, _ = PROVIDERS.values()


def engine_for(provider: str, threads: int) -> Engine:
    """`auto` is the first provider that starts. Any other must start."""
    if provider not in ("auto", *PROVIDERS):
        raise DvgError(f"unknown provider {provider!r}; choose one of: auto, {', '.join(PROVIDERS)}")
    active = "cpu" if provider == "cpu" else _first_active("tensorrt" if provider == "auto" else provider)
    if provider not in ("auto", active):
        raise DvgError(
            f"the provider {provider} was asked for, but {active} is active; install an ONNX Runtime that has "
            f"{PROVIDERS[provider]}, with the NVIDIA libraries that it was built for, or use --provider {active}"
        )
    return Engine(threads) if active == "cpu" else GpuEngine(active, threads)


class GpuEngine(Engine):
    """Runs the graphs of `gpu_graphs`. With `cpu` as its provider, it tries them where there is no GPU."""

    least_tolerance = 0.05

    def __init__(self, provider: str, threads: int = 1) -> None:
        super().__init__(threads)
        self.provider, self.device = provider, "cpu" if provider == "cpu" else "cuda"

    def open(self, path: Path) -> list[onnxruntime.InferenceSession]:
        """Never shared: a CUDA graph holds the addresses of its first run."""
        import onnx

        from dvg_model.runtime.gpu_graphs import for_gpu

        main, *store = (each.SerializeToString() for each in for_gpu(onnx.load(path)))
        plain: Providers = {CPU: {}} if self.provider == "cpu" else {_CUDA: {"enable_cuda_graph": "1"}}
        first = self._built(path, main) if self.provider == "tensorrt" else self._start(path, main, plain)
        return [first, *(self._start(path, each, plain) for each in store)]

    def _built(self, path: Path, model: bytes) -> onnxruntime.InferenceSession:
        """With fixed shapes, TensorRT builds its engine as the session starts, and never later."""
        key = hashlib.sha256(model + f"{onnxruntime.__version__} {device_name()}".encode()).hexdigest()[:16]
        folder = cache_dir("tensorrt") / key
        if not folder.exists():
            print(
                f"Building the TensorRT engine of {path.name}, once: it may take minutes", file=sys.stderr, flush=True
            )
            with written_whole(folder) as scratch:  # a build that is cut short leaves no half engine
                scratch.mkdir()
                self._start(path, model, _tensorrt(scratch))
        return self._start(path, model, _tensorrt(folder))

    def _start(self, path: Path, model: bytes, providers: Providers) -> onnxruntime.InferenceSession:
        fix = f"use --provider {'cuda' if self.provider == 'tensorrt' else 'cpu'}"
        try:
            session = start_session(model, self.threads, providers)
        except Exception as error:  # ONNX Runtime's errors share no narrower base
            raise DvgError(f"{self.provider} cannot run {path} ({error}); {fix}") from error
        if (active := session.get_providers()[0]) != (asked := next(iter(providers))):
            raise DvgError(f"{asked} was asked for, but {active} is active; {fix}")
        return session


def device_name() -> str:
    """The first GPU and its driver's version. ONNX Runtime's own key tells no Orin from another."""
    driver, name, version = ctypes.CDLL("libcuda.so.1"), ctypes.create_string_buffer(256), ctypes.c_int()
    if (
        driver.cuInit(0)
        or driver.cuDeviceGetName(name, len(name), 0)
        or driver.cuDriverGetVersion(ctypes.byref(version))
    ):
        raise DvgError("the CUDA driver names no GPU; use --provider cpu")
    return f"{name.value.decode()} {version.value}"


def _tensorrt(folder: Path) -> Providers:
    switches = ("fp16_enable", "layer_norm_fp32_fallback", "cuda_graph_enable", "engine_cache_enable")
    return {_TENSORRT: {f"trt_{name}": "True" for name in switches} | {"trt_engine_cache_path": str(folder)}, _CUDA: {}}


def _first_active(best: str) -> str:
    """A provider that is installed may still fail to load, which ONNX Runtime only logs."""
    for name in list(PROVIDERS)[list(PROVIDERS).index(best) : -1]:
        if PROVIDERS[name] in onnxruntime.get_available_providers() and _starts(PROVIDERS[name]):
            return name
    return "cpu"


def _starts(provider: str) -> bool:
    from onnx import parser

    onnxruntime.preload_dlls()  # CUDA and cuDNN, where pip installed them
    model = parser.parse_model('<ir_version: 9, opset_import: ["": 20]> g (float[1] x) => (float[1] y) {y = Neg(x)}')
    try:
        return bool(start_session(model.SerializeToString(), 1, {provider: {}}).get_providers()[0] == provider)
    except Exception:  # ONNX Runtime's errors share no narrower base
        return False
