"""ONNX Runtime sessions."""

import os
from pathlib import Path

from dvg_geometry.errors import DvgError

# ONNX Runtime otherwise keeps an id for this machine, and reports its use to Microsoft. It reads this as it loads.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")

try:
    import onnxruntime as onnxruntime
except ImportError as error:
    raise DvgError(f"ONNX Runtime is missing ({error}); install dvg with its `cpu` or `gpu` extra") from error

CPU = "CPUExecutionProvider"

Providers = dict[str, dict[str, str]]  # ONNX Runtime's names, the preferred first, each with its options


def start_session(model: Path | bytes, threads: int, providers: Providers) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    # Spinning threads would take a core from the guard.
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    options.log_severity_level = 4
    return onnxruntime.InferenceSession(model, options, list(providers), list(providers.values()), enable_fallback=0)


def open_session(path: Path, threads: int) -> onnxruntime.InferenceSession:
    """On the CPU."""
    try:
        return start_session(path, threads, {CPU: {}})
    except Exception as error:  # ONNX Runtime's errors share no narrower base
        raise DvgError(f"ONNX Runtime cannot load {path} ({error}); delete it and make it again") from error
