import numpy as np
import onnx.parser
import pytest
from onnx import TensorProto
from oracle import tenon_session
from single_node import Case, assert_agrees, assert_draws_agree


def window(d):
    return Case(
        d.one_of("HannWindow", "HammingWindow", "BlackmanWindow"),
        [d.scalar(d.one_of(0, 3, 4, 7, 400), d.one_of("int32", "int64"))],
        opset=d.one_of(17, 21),
        periodic=d.flag(),
        output_datatype=d.one_of(None, TensorProto.DOUBLE),
    )


def dft(d):
    opset, shape = d.one_of(17, 20), d.shape(1, 3) + d.one_of([1], [1], [2], [2], [], [3])
    axis = d.maybe(d.axis(len(shape)), 0.7)
    inverse, onesided = d.flag(), d.flag()
    # onnxruntime neither pads nor cuts half a spectrum to the length.
    length = d.maybe(d.scalar(d.randint(1, 8)), 0 if inverse and onesided else 0.5)
    return Case(
        "DFT",
        [d.normal(shape, d.one_of("float32", "float64"))],
        [length, axis if opset == 20 else None],
        opset=opset,
        axis=axis if opset == 17 else None,
        inverse=inverse,
        onesided=onesided,
    )


def stft(d):
    dtype, frame = d.one_of("float32", "float64"), d.randint(1, 6)
    shape = [d.size(), d.randint(1, 12), *d.one_of([1], [1], [2], [])]
    return Case(
        "STFT",
        [d.normal(shape, dtype)],
        [
            d.scalar(d.randint(1, 4)),
            d.maybe(d.normal([frame, *d.one_of([], [], [], [2])], dtype), 0.7),
            d.maybe(d.scalar(frame), 0.7),
        ],
        opset=17,
        onesided=d.flag(),
    )


def mel_weight_matrix(d):
    rate = d.one_of(8000, 16000, 22050)
    sizes = [d.scalar(n) for n in (d.one_of(0, 1, 3, 8, 80), d.one_of(1, 2, 15, 16, 400), rate)]
    edges = [d.one_of(0, 20, 1000), d.one_of(1000, 3000, rate / 2)]
    return Case(
        "MelWeightMatrix",
        sizes + [d.scalar(edge, "float32") for edge in edges],
        opset=17,
        output_datatype=d.one_of(None, TensorProto.DOUBLE),
    )


@pytest.mark.parametrize("make_case", [window, dft, stft, mel_weight_matrix])
def test_edges(make_case):
    assert_draws_agree(make_case)


@pytest.mark.parametrize(
    "case",
    [
        Case("DFT", [np.ones([2, 0, 2], "float32")], opset=20),
        Case("HammingWindow", [[[1]]], opset=17),
    ],
    ids=lambda case: case.op,
)
def test_rare_cases(case):
    assert_agrees(case)


def test_a_negative_mean_has_the_phase_pi_in_pytorchs_atan2():
    model = onnx.parser.parse_model("""<ir_version: 10, opset_import: ["" : 18]>
        g (float[1, 20, 1] x) => (bool[1, 1, 1, 1] is_above)
        <int64 size = {20}, float zero = {0}, int64[2] starts = {0, 1}, int64[2] ends = {1, 2},
         int64[2] axes = {2, 3}> {
          bins = STFT (x, size, , size)
          imaginary = Slice (bins, starts, ends, axes)
          is_above = Greater (imaginary, zero)
        }""")
    (is_above,) = tenon_session(model).run(None, {"x": np.full([1, 20, 1], -1, "float32")})
    assert is_above.item()
