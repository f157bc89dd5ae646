"""`replace_onnxruntime` changes the process, so each test has its own."""

from pathlib import Path

import numpy as np
import onnx
import pytest

MODEL = """g (float[N, 3] x) => (float[rows, columns] y, float[?, ?] z)
  <float[3, 3] w = {1, 2, 3, 4, 5, 6, 7, 8, 9}> {
  t = Identity (x)
  z = MatMul (t, w)
  y = Concat <axis = 0> (z, z)
}"""

START = """
    import sys, warnings
    import numpy as np
    import tenon

    FEEDS = {"x": np.ones((1, 3), np.float32)}

    def is_real_loaded():
        return "onnxruntime_pybind11_state" in open("/proc/self/maps").read()

    def is_tenons(session):
        assert session.run(["z"], FEEDS)[0].tolist() == [[12, 15, 18]]
        return isinstance(session, tenon.InferenceSession)

    def raised(function):
        try:
            function()
        except Exception as error:
            return error
"""


@pytest.fixture(autouse=True)
def model(parse, tmp_path):
    model = parse(MODEL)
    del model.opset_import[1:]
    onnx.save(model, tmp_path / "m.onnx")


@pytest.fixture
def run_alone(run_script, tmp_path):
    """The interpreter sees only NumPy and tenon."""
    import tenon

    site = tmp_path / "site"
    site.mkdir()
    for package in (*Path(np.__file__).parents[1].glob("numpy*"), Path(tenon.__file__).parent):
        (site / package.name).symlink_to(package)
    return lambda *parts: run_script(*parts, flags=["-S"], only_from=site)


@pytest.fixture(params=["run_script", "run_alone"])
def run_either(request):
    return request.getfixturevalue(request.param)


def test_import_gives_tenon_and_probes_see_it(run_either):
    script = """
        import importlib, importlib.metadata, importlib.util

        tenon.replace_onnxruntime()
        import onnxruntime as ort
        from onnxruntime.capi import _pybind_state, onnxruntime_inference_collection

        state = list(sys.path), list(sys.meta_path)
        tenon.replace_onnxruntime()
        assert state == (sys.path, sys.meta_path) and sys.modules["onnxruntime"] is ort
        assert importlib.util.find_spec("onnxruntime").name == "onnxruntime"
        assert importlib.metadata.version("onnxruntime") == ort.__version__
        assert [d.name for d in importlib.metadata.distributions()].count("onnxruntime") >= 1
        assert isinstance(raised(lambda: importlib.metadata.version("onnxruntime-x")), ImportError)
        for module in (ort, _pybind_state, onnxruntime_inference_collection, importlib.reload(ort)):
            assert is_tenons(module.InferenceSession("m.onnx", module.SessionOptions()))
        ort.disable_telemetry_events()
        print(ort.get_available_providers(), raised(lambda: ort.set_seed), is_real_loaded())
    """
    assert run_either(START, script) == (
        "['CPUExecutionProvider'] tenon stands in for onnxruntime, and has no 'set_seed' False\n"
    )


def test_failures_are_caught_under_both_names(run_either):
    script = """
        tenon.replace_onnxruntime()
        import onnxruntime as ort
        from onnxruntime.capi.onnxruntime_pybind11_state import (
            EPFail, Fail, InvalidArgument, InvalidProtobuf, NoSuchFile)

        session, stopped = ort.InferenceSession("m.onnx"), ort.RunOptions()
        stopped.terminate = True
        for call, theirs, ours in [
            (lambda: ort.InferenceSession("absent.onnx"), NoSuchFile, tenon.InvalidArgument),
            (lambda: ort.InferenceSession(b"junk"), InvalidProtobuf, tenon.InvalidArgument),
            (lambda: session.run(["q"], FEEDS), InvalidArgument, tenon.InvalidArgument),
            (lambda: session.run(None, FEEDS, stopped), Fail, tenon.Cancelled),
        ]:
            error = raised(call)
            print(isinstance(error, theirs), isinstance(error, ours), isinstance(error, EPFail))
    """
    assert run_either(START, script) == "True True False\n" * 4


def test_without_the_real_package_only_its_type_names_are_translated(run_alone):
    script = """
        tenon.replace_onnxruntime()
        from onnxruntime.transformers.io_binding_helper import TypeHelper

        sys.modules["torch"] = type("Torch", (), {"float32": "torch.float32"})
        assert TypeHelper.ort_type_to_numpy_type("tensor(double)") is np.float64
        print(TypeHelper.ort_type_to_torch_type("tensor(float)"))
        print(raised(lambda: TypeHelper.ort_type_to_numpy_type("tensor(string)")))
        print(raised(lambda: __import__("onnxruntime.quantization")))
    """
    assert run_alone(START, script).splitlines() == [
        "torch.float32",
        "tensor(string) is not a tensor of numbers",
        "No module named 'onnxruntime.quantization'",
    ]


def test_the_children_of_multiprocessing_get_it_too(run_either):
    script = """
        import multiprocessing

        def work():
            import onnxruntime.capi._pybind_state

            print(is_tenons(onnxruntime.InferenceSession("m.onnx")), is_real_loaded(), flush=True)

        if __name__ == "__main__":
            tenon.replace_onnxruntime()
            for method in ("fork", "spawn", "forkserver"):
                child = multiprocessing.get_context(method).Process(target=work)
                child.start()
                child.join()
    """
    assert run_either(START, script) == "True False\n" * 3


def test_sessions_have_the_habits_of_onnxruntimes(run_script):
    script = """
        import onnx, onnxruntime as ort

        for source in ("m.onnx", open("m.onnx", "rb").read()):
            options = ort.SessionOptions()
            options.add_free_dimension_override_by_name("absent", 2)
            options.graph_optimization_level = ort.GraphOptimizationLevel.ORT_ENABLE_BASIC
            options.optimized_model_filepath = "saved.onnx"
            disabled = ["EliminateIdentity", "BiasSoftmaxFusion"]
            session = ort.InferenceSession(source, options, disabled_optimizers=disabled)
            print([output.shape for output in session.get_outputs()], session._model_path)
            print([node.op_type for node in onnx.load("saved.onnx").graph.node])
    """
    ours = run_script(START, "tenon.replace_onnxruntime()", script)
    assert "[['rows', 3], ['N', 3]] m.onnx" in ours and "Identity" in ours
    assert ours == run_script(START, script)


def test_the_real_tools_run_on_tenons_sessions(run_script):
    script = """
        import logging, onnx
        from onnxruntime.quantization import CalibrationDataReader, quantize_static

        class Reader(CalibrationDataReader):
            items = iter([FEEDS])

            def get_next(self):
                return next(self.items, None)

        logging.disable(logging.WARNING)
        quantize_static("m.onnx", "q.onnx", Reader())
        print(onnx.printer.to_text(onnx.load("q.onnx")))
    """
    ours = run_script(START, "tenon.replace_onnxruntime()", script, "assert not is_real_loaded()")
    assert "QuantizeLinear" in ours
    assert ours == run_script(START, script)


def test_other_names_come_from_the_real_library(run_script):
    script = """
        tenon.replace_onnxruntime()
        import onnxruntime as ort
        from onnxruntime.capi._pybind_state import quantize_matmul_4bits
        from onnxruntime.capi.onnxruntime_pybind11_state import InferenceSession

        assert is_real_loaded() and callable(quantize_matmul_4bits)
        assert ort.OrtDevice.make("cpu", 0).device_id() == 0
        assert is_tenons(InferenceSession("m.onnx"))
        print(raised(lambda: ort.absent))
    """
    assert run_script(START, script) == "tenon stands in for onnxruntime, and has no 'absent'\n"


def test_names_that_were_imported_before_become_tenons(run_script):
    script = """
        import onnxruntime as ort
        from onnxruntime import GraphOptimizationLevel, InferenceSession, SessionOptions
        from onnxruntime import InferenceSession as Kept
        from onnxruntime.capi.onnxruntime_pybind11_state import NoSuchFile

        early, early_options = InferenceSession("m.onnx"), SessionOptions()
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            tenon.replace_onnxruntime()
            options = SessionOptions()
            options.graph_optimization_level = GraphOptimizationLevel.ORT_ENABLE_BASIC
            assert is_tenons(InferenceSession("m.onnx", options))
            assert is_tenons(ort.InferenceSession("m.onnx"))
            assert isinstance(raised(lambda: InferenceSession("absent.onnx")), NoSuchFile)
            assert not is_tenons(early) and not is_tenons(Kept("m.onnx"))
        assert isinstance(raised(lambda: InferenceSession("m.onnx", early_options)), TypeError)
        for warning in caught:
            print(str(warning.message).split(",")[0])
    """
    assert run_script(START, script).splitlines() == [
        "1 session(s) stay on onnxruntime",
        "this session runs on onnxruntime",
    ]
