"""Models whose opsets are not quite as the standard has them."""

import numpy as np
import onnx.parser
import oracle
import pytest
from single_node import Case, assert_agrees, assert_draws_agree

import tenon

X = {"x": np.random.default_rng(0).normal(size=(2, 3, 4)).astype(np.float32)}


@pytest.mark.parametrize("domains", [("", ""), ("", "ai.onnx"), ("ai.onnx", "")])
@pytest.mark.parametrize("versions", [(11, 13), (13, 11)])
def test_the_last_import_of_a_domain_counts(domains, versions):
    imports = ", ".join(f'"{d}" : {v}' for d, v in zip(domains, versions, strict=True))
    model = onnx.parser.parse_model(f"""<ir_version: 8, opset_import: [{imports}]>
        g (float[2, 3, 4] x) => (float[?, ?, ?] y) {{ y = Softmax (x) }}""")
    oracle.assert_agrees(model, X)
    assert [i.version for i in tenon.optimize(model).to_proto().opset_import] == [versions[1]]


@pytest.mark.parametrize("opset", [11, 13, 16, 17])
def test_layer_normalization_takes_a_gain_and_a_bias_in_any_opset(opset):
    graph = """g (float[N, 3, 4] x) => (float[N, 3, 4] y)
        <float[4] ones = {1, 1, 1, 1}, float[4] gain = {1, 2, 3, 4}, float[4] bias = {4, 3, 2, 1}> {
      normal = LayerNormalization <axis = -1> (x, ones)
      scaled = Mul (normal, gain)
      y = Add (scaled, bias)
    }"""
    model = oracle.parse(graph, opset)
    oracle.assert_agrees(model, X)
    assert tenon.optimize(model).nodes_after == 1


def test_layer_normalization_is_held_to_its_signature_before_opset_17():
    graph = """g (float[N, 4] x, float[4] gain) => (float[N, 4] y) {
      y = LayerNormalization <simplified = 1> (x, gain)
    }"""
    with pytest.raises(tenon.Error, match="no attribute 'simplified'"):
        tenon.infer_shapes(oracle.parse(graph, 13))


def experimental(d):
    x, both = d.normal([1, 2, 4, 5]), {"alpha": 0.5, "beta": 2.0}
    starts, ends = (np.array(d.ints(2, -5, 5)) for _ in range(2))
    return d.one_of(
        Case(d.one_of("Affine", "ParametricSoftplus", "ScaledTanh"), [x], opset=8, **both),
        Case("ThresholdedRelu", [x], opset=d.one_of(7, 9), alpha=d.maybe(0.5)),
        Case("Scale", [x], opset=8, scale=1.5),
        Case("ImageScaler", [x], opset=8, scale=0.5, bias=[1.0, -2.0]),
        Case("Crop", [x], opset=8, border=d.ints(4, 0, 2), scale=d.maybe(d.ints(2, 1, 3))),
        Case("DynamicSlice", [x], [starts, ends, d.maybe(np.array([3, 2]))], opset=9),
    )


def opset_28(d):
    shape = d.shape()
    dtype = d.one_of("int8", "int32", "int64", "uint8")
    counts = d.among([0, 1, 7, 8, 31, 63, 64] + [-1] * (dtype != "uint8"), shape, dtype)
    reals = [d.among([-5.5, -2, -0.0, 0, 2, 3.5, np.inf], shape, "float32") for _ in range(2)]
    return d.one_of(
        Case(
            "BitShift",
            [d.extremes(shape, dtype), counts],
            opset=28,
            direction=d.one_of("LEFT", "RIGHT"),
        ),
        Case("Mod", reals, opset=28, fmod=d.flag()),
        Case(
            "SpaceToDepth",
            [d.normal([1, 3, 4, 2])],
            opset=28,
            blocksize=2,
            mode=d.one_of("DCR", "CRD"),
        ),
        Case("SwiGLU", [d.normal(shape), d.normal(shape)], opset=28, alpha=d.maybe(1.5)),
    )


def attention_window(d):
    queries, keys, past = d.randint(1, 4), d.randint(1, 4), d.maybe(d.normal([1, 2, 3, 4]))
    inputs = [d.normal([1, 2, length, 4]) for length in (queries, keys, keys)]
    sizes = {
        "left_window_size": d.maybe(d.randint(0, 3)),
        "right_window_size": d.maybe(d.randint(0, 3)),
    }
    outputs = 1 if past is None else 3
    return Case(
        "Attention", [*inputs, None, past, past], (), 25, outputs, is_causal=d.flag(), **sizes
    )


@pytest.mark.parametrize("make_case", [experimental, opset_28, attention_window])
def test_edges(make_case):
    assert_draws_agree(make_case)


def test_a_stash_type_of_zero():
    assert_agrees(Case("LayerNormalization", [X["x"]], [X["x"][0, 0]], stash_type=0))


@pytest.mark.parametrize("opset", [7, 9])
def test_an_old_batch_normalization_that_lists_statistics_is_in_training(opset):
    vectors = [np.float32([1, 2, 3]) * k for k in (1, -1, 0.1, 2)]
    assert_agrees(Case("BatchNormalization", [X["x"]], vectors, opset, outputs=5))


def test_outputs_with_no_name_are_not_asked_for():
    graph = """g (float[2, 3, 4] x) => (float[2, 3, 4] y)
        <float[3] one = {1, 1, 1}, float[3] zero = {0, 0, 0}> {
      y, a, b, c, d = BatchNormalization <epsilon = 0.0> (x, one, zero, one, one)
    }"""
    model = oracle.parse(graph, 9)
    model.graph.node[0].output[1:] = [""] * 4
    for level in (oracle.LEVELS.ORT_DISABLE_ALL, oracle.LEVELS.ORT_ENABLE_ALL):
        oracle.assert_same(oracle.tenon_session(model, level).run(None, X), [X["x"] - 1], 1e-6, "y")


@pytest.mark.parametrize("shape", [(), (1,), (1, 1)])
def test_one_element_stands_for_a_scalar(shape):
    graph = """g (float k) => (y, s) <float two = {2}> { y = Mul (k, two)  s = Shape (y) }"""
    model, feeds = oracle.parse(graph), {"k": np.full(shape, 3, np.float32)}
    expected = oracle.reference_session(model).run(None, feeds)
    oracle.assert_same(oracle.tenon_session(model).run(None, feeds), expected, 0, "the session")
