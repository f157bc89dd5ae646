"""What onnxruntime's quantizers and model builders write, against onnxruntime."""

import ml_dtypes
import numpy as np
import oracle
import pytest
from single_node import Case, assert_draws_agree

import tenon


def codes(d, shape, dtype="uint8"):
    """Of 7 bits where signed, since onnxruntime's sums saturate on a CPU without VNNI."""
    return d.among(range(-64, 64) if dtype == "int8" else range(256), shape, dtype)


def scales(d, shape, near=0.02):
    return (near * (1 + 0.1 * d.normal(shape))).astype(np.float32)


def gather_block_quantized(d):
    dtype = d.one_of("uint8", "uint8", ml_dtypes.int4, ml_dtypes.uint4, ml_dtypes.float8_e4m3fn)
    bits, blocks = d.one_of(2, 4, 8), d.randint(1, 3)
    if dtype == "uint8":
        packed = 8 // bits
        data, axes = codes(d, [5, blocks * 16 // packed]), {"bits": bits}
        parameters, zeros = [5, blocks], codes(d, [5, -(-blocks // packed)])
    else:
        shape, axis = [5, 3, 4], d.randint(0, 2)
        shape[axis] = 16 * blocks - d.randint(0, 3)
        parameters = [blocks if i == axis else size for i, size in enumerate(shape)]
        data, zeros = (d.among(range(8), dims, dtype) for dims in (shape, parameters))
        axes = {"quantize_axis": axis, "gather_axis": d.randint(0, 2)}
    zeros = None if dtype is ml_dtypes.float8_e4m3fn else d.maybe(zeros)
    indices = d.among([-3, 0, 1, 2, 99], d.shape(0, 2), d.one_of("int32", "int64"))
    return TableCase(
        "com.microsoft.GatherBlockQuantized",
        [data, indices, scales(d, parameters), zeros],
        opset=1,
        block_size=16,
        **axes,
    )


class TableCase(Case):
    """Only its second input is ever fed, since NumPy cannot give onnxruntime 4-bit elements."""

    def nodes(self, inputs, outputs):
        return super().nodes([inputs[1], inputs[0], *inputs[2:]], outputs)

    def __init__(self, op, inputs, **settings):
        super().__init__(op, inputs[1:2], [inputs[0], *inputs[2:]], **settings)

    def models(self):
        yield from (self.model(1, "symbolic"), self.model(1, "static"), self.model(0, "static"))


def matmul_bnb4(d):
    depth, columns = d.one_of(7, 16, 40), d.randint(1, 5)
    size = depth * columns
    weights = [codes(d, [-(-size // 2)]), scales(d, [-(-size // 16)], 1)]
    a = d.normal([d.randint(1, 3), depth])
    options = {"K": depth, "N": columns, "block_size": 16, "quant_type": d.randint(0, 1)}
    return Case("com.microsoft.MatMulBnb4", [a], weights, 1, **options)


def dynamic_quantize_lstm(d):
    direction, dtype = d.one_of("forward", "reverse", "bidirectional"), d.one_of("int8", "uint8")
    count, batch, size = 1 + (direction == "bidirectional"), d.randint(1, 2), d.randint(1, 5)
    per = d.one_of([count], [count, 4 * size])
    zero = np.full(per, 0 if dtype == "int8" else 120, dtype)
    state = [d.maybe(d.normal([count, batch, size])) for _ in range(2)]
    weights = [codes(d, [count, depth, 4 * size], dtype) for depth in (3, size)]
    rest = [
        d.maybe(d.normal([count, 8 * size])),
        None,
        *state,
        None,
        *[scales(d, per, 0.01), zero] * 2,
    ]
    x = d.normal([d.randint(1, 4), batch, 3])
    return Case(
        "com.microsoft.DynamicQuantizeLSTM",
        [x],
        weights + rest,
        1,
        3,
        hidden_size=size,
        direction=direction,
    )


def quantized_attention(d):
    batch, length, dtype, per = (
        d.randint(1, 2),
        d.randint(1, 4),
        d.one_of("int8", "uint8"),
        d.one_of([], [24]),
    )
    past = d.maybe(d.normal([2, batch, 2, 3, 4]))
    mask = d.maybe(d.among([1, length], [batch], "int32"))
    zeros = [np.uint8(128), np.full(per, 0 if dtype == "int8" else 128, dtype)]
    arguments = [
        codes(d, [8, 24], dtype),
        d.normal([24]),
        scales(d, []),
        scales(d, per, 0.01),
        mask,
        *zeros,
        past,
    ]
    options = {"num_heads": 2, "unidirectional": d.flag(), "scale": d.maybe(0.3)}
    return Case(
        "com.microsoft.QAttention",
        [codes(d, [batch, length, 8])],
        arguments,
        1,
        1 if past is None else 2,
        **options,
    )


def quantized_embedding(d):
    shape, dtype, has_segments = (
        [d.randint(1, 2), d.randint(1, 4)],
        d.one_of("int8", "uint8"),
        d.flag(),
    )

    def each(make):
        return [
            make(rows) if rows != [2] or has_segments else None for rows in ([9], [4], [2], [], [])
        ]

    ids = [
        d.among(range(9), shape, "int32"),
        d.among([0, 1], shape, "int32") if has_segments else None,
    ]
    tables = each(lambda rows: codes(d, [*rows, 6], dtype))
    parameters = each(lambda _: scales(d, [])) + each(lambda _: codes(d, [], dtype))
    mask = d.maybe(d.among([0, 1], shape, "int32"))
    return Case("com.microsoft.QEmbedLayerNormalization", ids, [*tables, mask, *parameters], 1, 2)


def mixture(d):
    activation, tokens = (
        d.one_of("relu", "gelu", "silu", "identity", "swiglu", "swiglu"),
        d.randint(1, 5),
    )
    gated, hidden, inner = activation == "swiglu", 32, d.one_of(32, 96)
    shapes = [[4, inner * (1 + gated), hidden], [4, hidden, inner]]
    data = [d.normal([*d.one_of([], [1]), tokens, hidden]), d.normal([tokens, 4])]
    options = {
        "k": d.randint(1, 3),
        "activation_type": activation,
        "normalize_routing_weights": d.flag(),
    }
    if gated:
        options |= {
            "swiglu_fusion": 1,
            "activation_alpha": d.maybe(1.7),
            "activation_beta": d.maybe(1.0),
            "swiglu_limit": d.maybe(1.5),
        }
    return shapes, data, options


def moe(d):
    shapes, data, options = mixture(d)
    layers = [x for shape in shapes for x in (d.normal(shape) / 4, d.maybe(d.normal(shape[:2])))]
    return Case("com.microsoft.MoE", data, layers, 1, **options)


def quantized_moe(d):
    shapes, data, options = mixture(d)
    # With blocks of 8 bits, onnxruntime quantizes the activations too.
    bits, block = d.one_of((8, None), (4, None), (4, 16), (4, 32), (2, 16))
    layers, zeros, has_zeros = [], [], d.flag()
    for experts, columns, depth in shapes:
        parameters = [experts, columns] + ([depth // block] if block else [])
        layers += [codes(d, [experts, columns, depth * bits // 8]), scales(d, parameters, 2**-bits)]
        layers.append(d.maybe(d.normal([experts, columns])))
        zeros.append(
            codes(d, [*parameters[:-1], -(-parameters[-1] * bits // 8)]) if has_zeros else None
        )
    routing = d.maybe(abs(d.normal(data[1].shape)), 0.3)
    arguments = [*layers, None, None, None, *zeros, None, routing]
    return Case(
        "com.microsoft.QMoE",
        data,
        arguments,
        1,
        expert_weight_bits=bits,
        block_size=block,
        **options,
    )


def quantized_cache(d):
    bits, per, stored = d.one_of(4, 8), d.one_of([1], [1, 2, 1, 8]), d.randint(0, 3)
    length = 1 if stored else d.randint(1, 3)
    past = [codes(d, [1, 2, stored, bits], "uint8" if bits == 4 else "int8") for _ in range(2)]
    fresh = [d.normal([1, length, heads * 8]) for heads in (4, 2, 2)]
    lengths = [np.int32([stored + length - 1]), np.int32(stored + length)]
    kind = "PER_TENSOR" if per == [1] else "PER_CHANNEL"
    options = {"k_quant_type": kind, "v_quant_type": kind, "kv_cache_bit_width": bits}
    arguments = [*lengths, *[None] * 5, scales(d, per, 4 / 2**bits), scales(d, per, 4 / 2**bits)]
    return Case(
        "com.microsoft.GroupQueryAttention",
        fresh + past,
        arguments,
        1,
        3,
        num_heads=4,
        kv_num_heads=2,
        **options,
    )


def shared_buffer(d):
    beams, length = d.randint(1, 3), d.randint(1, 2)
    fresh = [d.normal([2 * beams, length, 8]) for _ in range(3)]
    past = [d.normal([2 * beams, 2, 6, 4]) for _ in range(2)]
    indirection = d.maybe(d.among(range(beams), [2, beams, 6], "int32"))
    inputs = [
        *fresh,
        d.maybe(d.normal([24])),
        None,
        None,
        *past,
        np.int32([d.randint(0, 4)]),
        indirection,
    ]
    return Case(
        "com.microsoft.MultiHeadAttention", inputs, (), 1, 3, num_heads=2, unidirectional=d.flag()
    )


def causal_cross_attention(d):
    queries = d.randint(1, 3)
    inputs = [d.normal([1, length, 8]) for length in (queries, 4, 4)]
    return Case("com.microsoft.MultiHeadAttention", inputs, opset=1, num_heads=2, unidirectional=1)


def multimodal_rotary(d):
    x = d.one_of(d.normal([2, 3, 24]), d.normal([2, 2, 3, 12]))
    tables = [d.normal([9, 6]) for _ in range(2)]
    options = {
        "mrope_section": d.one_of([2, 2, 2], [3, 2, 1], [6, 0, 0]),
        "mrope_layout": d.flag(),
        "interleaved": d.flag(),
        "scale": d.maybe(2.0),
    }
    return Case(
        "com.microsoft.MRotaryEmbedding",
        [x, d.among(range(9), [3, 2, 3], "int64")],
        tables,
        1,
        num_heads=2,
        **options,
    )


def causal_conv(d):
    taps, dilation, last = d.randint(1, 4), d.randint(1, 2), d.flag()
    x, past = (
        d.normal([2, n, 3] if last else [2, 3, n]) for n in (d.randint(1, 4), (taps - 1) * dilation)
    )
    arguments = [d.normal([3, 1, taps]), d.maybe(d.normal([3])), d.maybe(past)]
    options = {
        "dilation": dilation,
        "channels_last": last,
        "activation": d.maybe("silu"),
        "ndim": 1,
    }
    return Case("com.microsoft.CausalConvWithState", [x], arguments, 1, 2, **options)


def linear_attention(d):
    queries, keys, heads = d.one_of((2, 2, 2), (4, 2, 2), (2, 4, 4), (2, 2, 4))
    inputs = [d.normal([2, 3, width]) for width in (queries * 3, keys * 3, heads * 2)]
    inputs += [
        d.maybe(d.normal([2, heads, 3, 2])),
        -abs(d.normal([2, 3, heads])),
        d.normal([2, 3, heads]),
    ]
    return Case(
        "com.microsoft.LinearAttention", inputs, (), 1, 2, q_num_heads=queries, kv_num_heads=heads
    )


def gates(d):
    x, y = d.normal([2, 3, 4]), d.normal([2, 3, 4])
    return d.one_of(
        Case("com.microsoft.GatedAdd", [x, y, d.normal([2, 3, 1])], opset=1),
        Case(
            "com.microsoft.GatedRMSNorm",
            [x, d.normal([d.one_of(2, 4)]), y],
            opset=1,
            activation=d.maybe("sigmoid"),
        ),
        Case(
            "com.microsoft.LinearAttentionGate",
            [x, d.normal([4]), d.normal([4]), y],
            (),
            1,
            d.randint(1, 2),
        ),
    )


def distances(d):
    dtype = d.one_of("float32", "float64")
    a, b = (d.normal([d.randint(1, 4), 3], dtype) for _ in range(2))
    return Case("com.microsoft.CDist", [a], [b], 1, metric=d.one_of("euclidean", "sqeuclidean"))


@pytest.mark.parametrize(
    "make_case",
    [
        gather_block_quantized,
        matmul_bnb4,
        dynamic_quantize_lstm,
        quantized_attention,
        quantized_embedding,
        moe,
        quantized_moe,
        quantized_cache,
        shared_buffer,
        causal_cross_attention,
        multimodal_rotary,
        causal_conv,
        linear_attention,
        gates,
        distances,
    ],
)
def test_edges(make_case):
    assert_draws_agree(make_case)


def assert_same_as(case, twin):
    """For what onnxruntime has only for GPUs. It runs `twin`, which means the same."""
    model, feeds = twin.model(len(twin.inputs), "static")
    expected = oracle.reference_session(model).run(None, feeds)
    for model, feeds in case.models():
        oracle.assert_same(oracle.tenon_session(model).run(None, feeds), expected, 1e-5, repr(case))
        oracle.assert_shapes_hold(tenon.infer_shapes(model).to_proto(), feeds, expected, repr(case))


def normal(*shape):
    return np.random.default_rng(shape).standard_normal(shape, np.float32)


def test_packed_inputs():
    packed, op = normal(2, 3, 2, 3, 4), "com.microsoft.MultiHeadAttention"
    parts = [packed[:, :, :, i].reshape(2, 3, 8) for i in range(3)]
    for inputs in ([packed], [parts[0], packed[:, :, :, 1:]]):
        assert_same_as(
            Case(op, inputs, opset=1, num_heads=2), Case(op, parts, opset=1, num_heads=2)
        )


def test_a_square_mask():
    square = (normal(2, 1, 7, 7) > -1).astype(np.int32)
    cases = [
        Case(
            "com.microsoft.Attention",
            [normal(2, 3, 8), normal(8, 24), normal(24), mask, normal(2, 2, 2, 2, 4)],
            (),
            1,
            2,
            num_heads=2,
        )
        for mask in (square, square[:, 0, 2:5, :5])
    ]
    assert_same_as(*cases)


def test_normalized_queries_and_keys():
    q, k, gains = normal(1, 3, 2, 8), normal(1, 3, 1, 8), normal(2, 8)
    rest = [normal(1, 3, 8), None, None, np.int32([2]), np.int32(3)]

    def case(q, k, more):
        inputs = [q.reshape(1, 3, 16), k.reshape(1, 3, 8), *rest, *more]
        return Case(
            "com.microsoft.GroupQueryAttention", inputs, (), 1, 3, num_heads=2, kv_num_heads=1
        )

    scaled = [
        x / np.sqrt((x * x).mean(-1, keepdims=True) + 1e-6) * gain
        for x, gain in zip((q, k), gains, strict=True)
    ]
    assert_same_as(case(q, k, [None] * 7 + list(gains)), case(*scaled, []))


@pytest.mark.parametrize(
    ("case", "reason"),
    [
        (
            Case(
                "com.microsoft.Attention",
                [normal(1, 1, 8), normal(8, 24)],
                opset=1,
                num_heads=2,
                do_rotary=1,
            ),
            "do_rotary is not supported",
        ),
        (
            Case(
                "com.microsoft.MoE",
                [normal(1, 2), normal(1, 1), *[normal(1, 2, 2), None] * 3],
                opset=1,
            ),
            "its input 6 is not supported",
        ),
        (Case("com.microsoft.Gelu", [np.ones(2)], opset=1), "does not take double"),
        (
            Case("LSTM", [np.ones((1, 1, 1)), np.ones((1, 4, 1)), np.ones((1, 4, 1))]),
            "does not take double",
        ),
        (Case("Pad", [normal(2)], [np.array([1, 1])], mode="mirror"), "mode is 'mirror'"),
        (Case("RegexFullMatch", [np.array(["a"], object)], pattern="("), r"the pattern '\('"),
        (
            Case(
                "ai.onnx.ml.LinearRegressor", [normal(1, 2)], opset=1, coefficients=[1.0], targets=2
            ),
            "1 coefficients do not make up 2 rows",
        ),
    ],
    ids=lambda value: getattr(value, "op", ""),
)
def test_what_cannot_run_is_refused_with_the_session(case, reason):
    model, _ = case.model(1, "symbolic")
    with pytest.raises(tenon.Error, match=f"main/.*{reason}"):
        tenon.InferenceSession(model)
