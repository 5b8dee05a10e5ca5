"""The GPU's path, on the CPU provider and with stand-ins for what only a GPU has."""

import numpy as np
import onnx
import pytest

from dvg_geometry.errors import DvgError
from dvg_model import Policy
from dvg_model.runtime import gpu
from dvg_model.runtime.backbone import backbone_path
from dvg_model.runtime.bundle import find_bundle
from dvg_model.runtime.engine import Engine, Graphs
from dvg_model.runtime.gpu_graphs import for_gpu
from dvg_model.runtime.session import CPU, onnxruntime, start_session

STARTER = find_bundle("starter")
no_gpu = pytest.mark.skipif(onnxruntime.get_device() != "CPU", reason="this ONNX Runtime has GPU providers")


def test_the_gpus_graphs_fly_like_the_cpus_at_any_resolution_and_length():
    on_gpu, on_cpu = (Policy.load("starter", provider=each) for each in (gpu.GpuEngine("cpu"), "cpu"))
    for rows, columns in ((360, 640), (1080, 1920), (90, 120), (500, 300)):
        rgb = np.linspace((90, 140, 230), (40, 90, 30), rows, dtype=np.uint8)[:, None].repeat(columns, 1)
        assert np.abs((on_gpu.step(rgb) - on_cpu.step(rgb)) / on_cpu.description.motion.std).max() < 0.3


def test_they_are_standard_fp16_and_of_fixed_shape():
    stored = [backbone_path((126, 224), (4, 8), "int8"), STARTER / "image.onnx"]
    models = [model for path in stored for model in for_gpu(onnx.load(path))]
    assert len(models) == 3
    for model in models:
        onnx.checker.check_model(model, full_check=True)
        graph = onnx.shape_inference.infer_shapes(model).graph
        assert {node.domain for node in graph.node} == {""}
        assert onnx.TensorProto.FLOAT not in {tensor.data_type for tensor in graph.initializer}
        values = (*graph.input, *graph.value_info, *graph.output)
        assert all(size.dim_value for value in values for size in value.type.tensor_type.shape.dim)
        assert all(option.i == 1 for node in graph.node for option in node.attribute if option.name == "stash_type")


@no_gpu
@pytest.mark.filterwarnings("ignore:Specified provider")
@pytest.mark.parametrize("listed", [[CPU], list(gpu.PROVIDERS.values())], ids=["absent", "fails to load"])
def test_a_provider_that_is_not_active_is_an_error_that_names_both(monkeypatch, listed):
    monkeypatch.setattr(onnxruntime, "get_available_providers", lambda: listed)
    with pytest.raises(DvgError, match="tensorrt was asked for, but cpu is active"):
        Policy.load("starter", provider="tensorrt")
    with pytest.raises(DvgError, match=f"CUDAExecutionProvider was asked for, but {CPU} is active"):
        gpu.GpuEngine("cuda").open(STARTER / "image.onnx")
    assert gpu.engine_for("auto", 1).provider == "cpu"


def test_an_engine_is_built_in_sight_once_for_each_model_and_device(monkeypatch, tmp_path, capsys):
    def start(model, threads, providers):
        session = start_session(model, threads, {CPU: {}})
        session.get_providers = lambda: list(providers)
        return session

    def builds(policy, device):
        monkeypatch.setattr(gpu, "device_name", lambda: device)
        gpu.GpuEngine("tensorrt").open(find_bundle(policy) / "image.onnx")
        return "Building the TensorRT engine of image.onnx" in capsys.readouterr().err

    monkeypatch.setattr(gpu, "start_session", start)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    tries = ("starter", "Orin Nano"), ("starter", "Orin Nano"), ("blind", "Orin Nano"), ("starter", "Orin NX")
    assert [builds(*each) for each in tries] == [True, False, True, True]


@pytest.mark.parametrize("graph", ["backbone", "image"])
@pytest.mark.parametrize("spoil", [lambda values: values * np.nan, np.negative], ids=["NaN", "finite"])
def test_a_back_end_that_computes_wrongly_is_refused(monkeypatch, graph, spoil):
    run = Graphs.run
    monkeypatch.setattr(
        Graphs, "run", lambda self, name, *a, **k: (spoil if name == graph else np.copy)(run(self, name, *a, **k))
    )
    with pytest.raises(DvgError, match="does not give its reference output"):
        Policy.load("starter", provider=Engine())
