"""The operators of opset 29, which onnxruntime lacks, against ONNX's reference evaluator."""

import os

import numpy as np
import oracle
import pytest
from onnx.reference import ReferenceEvaluator
from single_node import Case, Draw

import tenon

# The elements and the bytes of a block.
FORMATS = {
    **{"q1_0": (128, 18), "q2_0": (64, 18), "q4_0": (32, 18), "q4_1": (32, 20), "q5_0": (32, 22)},
    **{"q5_1": (32, 24), "q8_0": (32, 34), "q8_1": (32, 36), "q2_k": (256, 84), "q3_k": (256, 110)},
    **{"q4_k": (256, 144), "q5_k": (256, 176), "q6_k": (256, 210), "q8_k": (256, 292)},
    **{"iq4_nl": (32, 18), "iq4_xs": (256, 136), "tq1_0": (256, 54), "tq2_0": (256, 66)},
    **{"mxfp4": (32, 17), "nvfp4": (64, 36)},
}


def check(case):
    expected = None
    for model, feeds in case.models():
        with np.errstate(all="ignore"):
            expected = expected or [
                np.asarray(y) for y in ReferenceEvaluator(model).run(None, feeds)
            ]
        optimized = tenon.optimize(model, fail_on_violation=True).to_proto()
        for form in (model, optimized):
            actual = oracle.tenon_session(form).run(None, feeds)
            oracle.assert_same(actual, expected, case.tolerance(), repr(case))
        oracle.assert_shapes_hold(tenon.infer_shapes(model).to_proto(), feeds, expected, repr(case))


def near_zero(d):
    x = d.among([-1, -0.5, -1e-8, 0, 1e-8, 1e-20, 1], d.shape(), d.one_of("float32", "float64"))
    return Case(d.one_of("Expm1", "Log1p"), [x], opset=29)


def gated(d):
    shape = d.shape(1)
    options = d.one_of({"alpha": d.maybe(1.5)}, {"approximate": d.one_of("none", "tanh")})
    op = "SwiGLU" if "alpha" in options else "GeGLU"
    return Case(op, [d.normal(shape), d.normal(shape)], opset=29, **options)


def gemm(d):
    rows, depth, columns = d.shape(0, 3), d.randint(1, 4), d.randint(1, 4)
    flip_a, flip_b = d.flag(), d.flag()
    a, b = d.tensor([*rows, depth]), d.tensor([depth, columns])
    a = a.swapaxes(-1, -2).copy() if flip_a and rows else a
    bias = d.maybe(d.tensor(d.broadcastable([*rows, columns])))
    options = {"transA": flip_a, "transB": flip_b, "alpha": d.maybe(0.5), "beta": d.maybe(2.0)}
    return Case("Gemm", [a], [b.T.copy() if flip_b else b, bias], opset=29, **options)


def grouped_matmul(d):
    tokens, groups, depth, columns, flip = d.size(), d.randint(1, 3), 3, 2, d.flag()
    dtype = d.one_of("float32", "float64")
    w = d.tensor([groups, columns, depth] if flip else [groups, depth, columns], dtype)
    picks = d.among(range(groups), [tokens, d.size()], d.one_of("int32", "int64"))
    bias = d.maybe(d.tensor([groups, columns], dtype))
    return Case(
        "GroupedMatMul", [d.tensor([tokens, depth], dtype)], [w, picks, bias], 29, transB=flip
    )


def log_cum_sum_exp(d):
    x = d.among([-np.inf, -200, 0, 1, 200, np.inf, np.nan], d.shape(1), "float32")
    return Case("LogCumSumExp", [x], opset=29, axis=d.randrange(-x.ndim, x.ndim))


def scatter_mean(d):
    dtype, count = d.one_of("float32", "int8", "int64", "uint8"), d.size()
    draw = d.tensor if dtype == "float32" else d.extremes
    indices = d.among(range(-3, 3), [count, 1], d.one_of("int32", "int64"))
    op, width = d.one_of(("ScatterND", 2), ("ScatterElements", 1))
    inputs = [draw([3, 2], dtype), indices, draw([count, width], dtype)]
    return Case(op, inputs, opset=29, reduction="mean")


def packing(d):
    radix, size = d.one_of((2 ** d.randint(1, 8), None), (3, 5), (5, 3), (200, 8))
    layout = {"radix": radix, "group_size": size} if size else {"bits": radix.bit_length() - 1}
    x = d.among(range(radix), [d.size(), d.randint(0, 20), 2], "uint8")
    axis = d.randrange(-3, 3)
    case = Case("Pack", [x], opset=29, axis=axis, output_type=d.maybe(12), **layout)
    if d.flag():
        return case
    model, feeds = case.model(1, "static")
    packed = ReferenceEvaluator(model).run(None, feeds)
    return Case("Unpack", packed, [np.int64(x.shape[axis])], 29, axis=axis, **layout)


def causal_conv(d):
    batch, channels, taps, dilation = (
        d.randint(1, 2),
        d.randint(1, 3),
        d.randint(1, 4),
        d.randint(1, 3),
    )
    past = d.maybe(d.normal([batch, channels, (taps - 1) * dilation]))
    inputs = [d.normal([channels, 1, taps]), d.maybe(d.normal([channels])), past]
    x = d.normal([batch, channels, d.size()])
    return Case(
        "CausalConvWithState", [x], inputs, 29, 2, dilation=dilation, activation=d.maybe("silu")
    )


def linear_attention(d):
    tokens, keys, rule = (
        d.size(),
        d.randint(1, 2),
        d.one_of("linear", "gated", "delta", "gated_delta"),
    )
    queries, listed = d.one_of((keys * d.randint(1, 2), None), (keys, 2 * keys))
    heads = listed or keys
    inputs = [d.normal([2, tokens, width]) for width in (queries * 3, keys * 3, heads * 2)]
    inputs.append(d.maybe(d.normal([2, heads, 3, 2])))
    inputs.append(-abs(d.normal([2, tokens, heads * d.one_of(1, 3)])) if "gated" in rule else None)
    inputs.append(d.normal([2, tokens, d.one_of(1, heads)]) if "delta" in rule else None)
    counts = {"q_num_heads": queries, "kv_num_heads": keys, "v_num_heads": listed}
    return Case(
        "LinearAttention", inputs, (), 29, 3, update_rule=rule, scale=d.maybe(0.5), **counts
    )


def new_defaults(d):
    if d.flag():
        return Case("HammingWindow", [], [np.int64(d.randint(2, 9))], 29, alpha=d.maybe(0.5))
    x = d.normal([2, 3, 2, 2])
    return Case("MeanVarianceNormalization", [x], opset=29, epsilon=d.maybe(0.5))


@pytest.mark.parametrize(
    "make_case",
    [
        near_zero,
        gated,
        gemm,
        grouped_matmul,
        log_cum_sum_exp,
        scatter_mean,
        packing,
        causal_conv,
        linear_attention,
        new_defaults,
    ],
)
def test_edges(make_case):
    for seed in range(int(os.environ.get("TENON_CASES", "20"))):
        check(make_case(Draw(seed)))


@pytest.mark.parametrize("name", FORMATS)
def test_dequantize_packed(name):
    elements, size = FORMATS[name]
    blocks = np.random.default_rng(0).integers(0, 256, (4, size), np.uint8)
    # So that no scale is NaN.
    scales = {"q2_k": 80, "q3_k": 108, "q6_k": 208, "tq1_0": 52, "tq2_0": 64}.get(name, 0)
    blocks[:, scales : scales + 4] &= 0xDF
    options = {"format": f"gguf:{name}", "shape": [2, 2 * elements], "output_dtype": 1}
    check(Case("DequantizePacked", [blocks.ravel()], opset=29, **options))


def test_a_format_with_a_codebook_is_inferred_and_refused():
    options = {"format": "gguf:iq1_s", "shape": [256], "output_dtype": 1}
    model, _ = Case("DequantizePacked", [np.zeros(50, np.uint8)], opset=29, **options).model(
        1, "static"
    )
    assert (
        tenon.infer_shapes(model).to_proto().graph.output[0].type.tensor_type.shape.dim[0].dim_value
        == 256
    )
    with pytest.raises(tenon.Unsupported, match="the format 'gguf:iq1_s' is not supported"):
        tenon.InferenceSession(model)
