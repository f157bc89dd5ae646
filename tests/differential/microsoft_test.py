"""com.microsoft's operators outside the attention family, against onnxruntime."""

import itertools

import numpy as np
import oracle
import pytest
from onnx import helper, numpy_helper

f16, f32, f64 = np.float16, np.float32, np.float64
i8, u8, i32 = np.int8, np.uint8, np.int32
BYTES = pytest.mark.parametrize("dtype", [u8, i8])
EXTREMES = np.array([-1e30, -100, -10, -1e-30, -0.0, 0, 1e-30, 10, 100], f32)
random = np.random.default_rng()


@pytest.fixture(autouse=True)
def seed():
    random.bit_generator.state = np.random.default_rng(0).bit_generator.state


def reals(*shape, dtype=f32):
    return random.normal(size=shape).astype(dtype)


def integers(dtype, *shape):
    return random.integers(np.iinfo(dtype).min, np.iinfo(dtype).max, shape, dtype, endpoint=True)


def weights(dtype, *shape):
    """Of 7 bits, since onnxruntime's sums of two products saturate on a CPU without VNNI."""
    return integers(dtype, *shape) // (2 if dtype is i8 else 1)


def scales(*shape, near=0.05, dtype=f32):
    return np.asarray(near * random.uniform(0.7, 1.4, shape), dtype)


def parameters(dtype, near=0.05):
    """A scale, and a zero point in the middle half of the type's range."""
    return [scales(near=near), np.asarray(np.iinfo(dtype).min + random.integers(64, 192), dtype)]


def quantized(dtype, *shape):
    return [integers(dtype, *shape), *parameters(dtype)]


def element_type(dtype):
    return helper.np_dtype_to_tensor_dtype(np.dtype(dtype))


def models(operator, inputs, outputs=(f32,), fed=None, **attributes):
    """Two models of one node, each with its feeds.

    In one, the first `fed` inputs have symbolic dims. In the other, the first input has a static
    shape. The rest are constants. `outputs` are types, and None is an omitted input or output.
    """
    given = {f"x{i}": np.asarray(x) for i, x in enumerate(inputs) if x is not None}
    wanted = {f"y{i}": dtype for i, dtype in enumerate(outputs) if dtype}
    domain, _, name = operator.rpartition(".")
    node = helper.make_node(
        name,
        [f"x{i}" * (x is not None) for i, x in enumerate(inputs)],
        [f"y{i}" * bool(dtype) for i, dtype in enumerate(outputs)],
        domain=domain,
        **attributes,
    )
    for count, symbolic in [(fed, True), (1, False)]:
        feeds = dict(list(given.items())[:count])
        declared = [
            helper.make_tensor_value_info(
                n,
                element_type(x.dtype),
                [f"{n}_{a}" for a in range(x.ndim)] if symbolic else x.shape,
            )
            for n, x in feeds.items()
        ]
        results = [
            helper.make_tensor_value_info(n, element_type(t), None) for n, t in wanted.items()
        ]
        constants = [numpy_helper.from_array(x, n) for n, x in given.items() if n not in feeds]
        model = helper.make_model(
            helper.make_graph([node], "g", declared, results, constants),
            ir_version=10,
            opset_imports=[helper.make_opsetid("", 21), helper.make_opsetid("com.microsoft", 1)],
        )
        yield model, feeds


def check(operator, inputs, outputs=(f32,), tolerance=1e-5, **settings):
    for model, feeds in models(operator, inputs, outputs, **settings):
        oracle.assert_agrees(model, feeds, tolerance=tolerance)


def check_against(expected, operator, inputs, **settings):
    """For where onnxruntime departs from its documentation."""
    for model, feeds in models(operator, inputs, **settings):
        oracle.assert_same(oracle.tenon_session(model).run(None, feeds), [expected], 1e-5, operator)


def cases(names, *values):
    return pytest.mark.parametrize(names, values, ids=str if "," not in names else None)


def precision(dtype):
    return 2e-3 if dtype is f16 else 1e-5


# Activations


@cases("shape", (0,), (1,), (2, 0, 3), (3, 0), (2, 3, 700))
@cases("operator", "com.microsoft.Gelu", "com.microsoft.FastGelu", "com.microsoft.QuickGelu")
def test_gelu(operator, shape):
    check(operator, [3 * reals(*shape)])


@cases("operator", "com.microsoft.Gelu", "com.microsoft.FastGelu", "com.microsoft.QuickGelu")
def test_gelu_of_extremes(operator):
    check(operator, [np.append(EXTREMES, f32([np.inf, -np.inf, np.nan]))], tolerance=1e-7)


@cases("alpha", 0.0, 1.0, -2.5)
def test_quick_gelu_with_alpha(alpha):
    check("com.microsoft.QuickGelu", [reals(2, 9)], alpha=alpha)


@cases("shape", (1,), (5,), (0, 3), (3, 0), (2, 1), (2, 3, 700))
@cases("operator", "com.microsoft.BiasGelu", "com.microsoft.FastGelu")
@cases("dtype", f32, f16)
def test_gelu_with_bias(operator, shape, dtype):
    inputs = [reals(*shape, dtype=dtype), reals(shape[-1], dtype=dtype)]
    check(operator, inputs, [dtype], precision(dtype))


# Float products


@cases(
    "a, b",
    ((3, 4), (4, 5)),
    ((2, 3, 4), (4, 5)),
    ((3, 4), (2, 4, 5)),
    ((2, 1, 3, 4), (3, 4, 1)),
    ((4,), (4, 5)),
    ((4,), (2, 4, 5)),
    ((2, 3, 4), (4,)),
    ((4,), (4,)),
    ((0, 4), (4, 5)),
    ((3, 0), (0, 5)),
    ((0, 3, 4), (1, 4, 5)),
)
@cases("flip_a, flip_b", *itertools.product([0, 1], repeat=2))
def test_fused_matmul(a, b, flip_a, flip_b):
    inputs = [reals(*s) for s in (a, b)]
    inputs = [
        x.mT.copy() if f and x.ndim > 1 else x
        for x, f in zip(inputs, (flip_a, flip_b), strict=True)
    ]
    attributes = {"transA": flip_a, "transB": flip_b, "alpha": -0.3}
    if flip_a and len(a) > 1 and len(b) == 1:
        expected = f32(-0.3) * (inputs[0].mT @ inputs[1])
        check_against(expected, "com.microsoft.FusedMatMul", inputs, **attributes)
    else:
        check("com.microsoft.FusedMatMul", inputs, **attributes)


@cases("flags", *itertools.product([0, 1], repeat=4))
@cases("batch", (2,), (2, 3))
def test_fused_matmul_with_moved_batches(flags, batch):
    def operand(rows, columns, flip, move):
        x = reals(*batch, *((columns, rows) if flip else (rows, columns)))
        return np.moveaxis(x, -2, 0).copy() if move else x

    attributes = dict(zip(["transA", "transBatchA", "transB", "transBatchB"], flags, strict=True))
    inputs = [operand(4, 5, *flags[:2]), operand(5, 6, *flags[2:])]
    check("com.microsoft.FusedMatMul", inputs, **attributes)


@cases("dtype", f16, f64)
def test_fused_matmul_in_other_types(dtype):
    inputs = [reals(2, 4, 3, dtype=dtype), reals(4, 5, dtype=dtype)]
    check("com.microsoft.FusedMatMul", inputs, [dtype], precision(dtype), transA=1, alpha=0.5)


@cases(
    "activation, settings",
    ("Relu", {}),
    ("Sigmoid", {}),
    ("Tanh", {}),
    ("Softplus", {}),
    ("Softsign", {}),
    ("Elu", {"alpha": 0.7}),
    ("Celu", {"alpha": 0.7}),
    ("LeakyRelu", {"alpha": 0.2}),
    ("ThresholdedRelu", {"alpha": 0.4}),
    ("HardSigmoid", {"alpha": 0.3, "beta": 0.4}),
    ("ScaledTanh", {"alpha": 1.3, "beta": 0.4}),
    ("ParametricSoftplus", {"alpha": 1.3, "beta": 0.4}),
    ("Selu", {"alpha": 1.3, "gamma": 0.4}),
)
def test_fused_gemm_activations(activation, settings):
    settings = {f"activation_{name}": value for name, value in settings.items()}
    inputs = [reals(3, 4), reals(4, 5), reals(5)]
    check("com.microsoft.FusedGemm", inputs, activation=activation, **settings)


@cases("bias", None, (), (1,), (5,), (1, 5), (3, 1), (3, 5))
@cases("depth", 0, 4)
@cases("beta", 0.0, -0.5)
def test_fused_gemm(bias, depth, beta):
    inputs = [reals(depth, 3), reals(5, depth), None if bias is None else reals(*bias)]
    attributes = {"transA": 1, "transB": 1, "alpha": 0.7, "beta": beta}
    check("com.microsoft.FusedGemm", inputs, activation="Sigmoid", **attributes)


@cases("a, b", ((0, 4), (4, 5)), ((3, 4), (4, 0)), ((1, 1), (1, 1)))
def test_fused_gemm_at_small_sizes(a, b):
    check("com.microsoft.FusedGemm", [reals(*a), reals(*b)], activation="Tanh")


@cases(
    "activation",
    {},
    {"activation": "Relu"},
    {"activation": "Tanh"},
    {"activation": "Sigmoid"},
    {"activation": "HardSwish"},
    {"activation": "LeakyRelu", "activation_params": [0.2]},
    {"activation": "Clip", "activation_params": [-0.5, 1.5]},
    {"activation": "Clip", "activation_params": [1.5, -0.5]},
    {"activation": "HardSigmoid", "activation_params": [0.3, 0.4]},
)
@cases("adds", False, True)
def test_fused_conv_activations(activation, adds):
    inputs = [reals(2, 3, 5, 6), reals(4, 3, 3, 3), reals(4), reals(2, 4, 3, 4) if adds else None]
    check("com.microsoft.FusedConv", inputs, **activation)


@cases(
    "x, w, attributes",
    ((1, 4, 9), (6, 2, 3), {"group": 2, "dilations": [2], "pads": [3, 0]}),
    ((1, 4, 5, 6), (4, 1, 3, 2), {"group": 4, "strides": [2, 3], "auto_pad": "SAME_UPPER"}),
    ((1, 2, 5, 6), (3, 2, 2, 2), {"auto_pad": "SAME_LOWER", "kernel_shape": [2, 2]}),
    ((2, 2, 3, 4, 5), (3, 2, 2, 1, 3), {"auto_pad": "VALID"}),
    ((1, 2, 3, 3, 2, 2), (3, 2, 2, 1, 1, 2), {}),
    ((0, 2, 4, 4), (3, 2, 1, 1), {}),
    ((1, 2, 1, 1), (3, 2, 3, 3), {"pads": [1, 1, 1, 1]}),
)
def test_fused_conv_windows(x, w, attributes):
    check("com.microsoft.FusedConv", [reals(*x), reals(*w)], activation="Relu", **attributes)


# Normalizations


@cases(
    "x, skip",
    ((2, 3, 8), (2, 3, 8)),
    ((2, 3, 8), (1, 3, 8)),
    ((2, 3, 8), (3, 8)),
    ((3, 70), (3, 70)),
    ((1, 1, 1), (1, 1, 1)),
    ((0, 3, 8), (0, 3, 8)),
    ((2, 0, 8), (0, 8)),
)
@cases("dtype", f32, f16)
@cases(
    "operator, vectors",
    *[("com.microsoft.SkipLayerNormalization", count) for count in (1, 2, 3)],
    *[("com.microsoft.SkipSimplifiedLayerNormalization", count) for count in (1, 2)],
)
def test_skip_layer_normalization(operator, vectors, dtype, x, skip):
    inputs = [reals(*shape, dtype=dtype) for shape in [x, skip, *[x[-1:]] * vectors]]
    check(operator, inputs, [dtype, None, None, dtype], precision(dtype), epsilon=1e-3)


@cases(
    "operator",
    "com.microsoft.SkipLayerNormalization",
    "com.microsoft.SkipSimplifiedLayerNormalization",
)
def test_skip_layer_normalization_statistics(operator):
    check(operator, [reals(2, 3, 8), reals(2, 3, 8), reals(8)], [f32] * 4)
    check(operator, [1e-6 * reals(2, 8), np.zeros((2, 8), f32), reals(8)])


def test_skip_layer_normalization_with_a_bias_and_no_beta():
    inputs = [reals(2, 3, 8), reals(2, 3, 8), reals(8), None, reals(8)]
    check("com.microsoft.SkipLayerNormalization", inputs)


@cases("axis", 0, 1, -1)
@cases("dtype", f32, f16, f64)
def test_simplified_layer_normalization(axis, dtype):
    x = reals(2, 3, 4, dtype=dtype)
    inputs = [x, reals(*x.shape[axis:], dtype=dtype)]
    check("SimplifiedLayerNormalization", inputs, [dtype, f32], precision(dtype), axis=axis)


@cases("batch, length", (2, 5), (1, 1), (0, 5), (2, 0))
@cases("segments", False, True)
@cases("positions", None, "shared", "own")
@cases("mask", None, "any")
def test_embed_layer_normalization(batch, length, segments, positions, mask):
    def ids(limit, rows=batch):
        return random.integers(0, limit, (rows, length), i32)

    inputs = [ids(11), ids(2) if segments else None, reals(11, 8), reals(7, 8)]
    inputs += [reals(2, 8) if segments else None, reals(8), reals(8), mask and ids(3)]
    inputs += [positions and ids(7, 1 if positions == "shared" else batch)]
    check("com.microsoft.EmbedLayerNormalization", inputs, [f32, i32, f32], fed=1 + segments)


@cases("kind", 0, 1)
def test_embed_layer_normalization_mask_index_type(kind):
    inputs = [np.array([[1, 2, 0]], i32), None, reals(3, 8), reals(3, 8), None, reals(8), reals(8)]
    inputs += [np.array([[1, 1, 0]], i32)]
    for outputs in ([f32, i32], [f32, None, f32] if kind else [f32]):
        check("com.microsoft.EmbedLayerNormalization", inputs, outputs, fed=1, mask_index_type=kind)


# Quantizing


@cases("dtype", u8, i8, np.uint16, np.int16)
@cases(
    "shape, per, attributes",
    ((), (), {}),
    ((0, 3), (3,), {}),
    ((5,), (1,), {}),
    ((2, 3, 4), (), {"axis": 7}),
    ((2, 3, 4), (3,), {}),
    ((2, 3, 4), (2,), {"axis": 0}),
    ((2, 3, 4), (4,), {"axis": -1}),
)
def test_quantize_and_dequantize(dtype, shape, per, attributes):
    grid = [scales(*per, near=0.01), integers(dtype, *per)]
    check("com.microsoft.QuantizeLinear", [reals(*shape), *grid], [dtype], **attributes)
    check("com.microsoft.DequantizeLinear", [integers(dtype, *shape), *grid], **attributes)


@cases("dtype", u8, i8, np.uint16, np.int16)
def test_quantize_rounds_to_even_and_saturates(dtype):
    x = np.concatenate([np.arange(-9, 9, dtype=f32) / 4, EXTREMES, f32([np.inf, -np.inf])])
    check("com.microsoft.QuantizeLinear", [x, f32(0.5), dtype(7)], [dtype])


def test_quantizing_half_precision():
    check("com.microsoft.QuantizeLinear", [reals(999, dtype=f16), f16(0.013), u8(128)], [u8])
    check("com.microsoft.DequantizeLinear", [integers(u8, 99), f16(0.013), u8(9)], [f16], 1e-3)


def test_quantizing_without_a_zero_point():
    check("com.microsoft.QuantizeLinear", [reals(9), scales()], [u8])
    for dtype in (i8, u8, i32):
        check("com.microsoft.DequantizeLinear", [integers(dtype, 9), scales()])


@BYTES
@cases(
    "a, b",
    ((2, 3, 40), (2, 3, 40)),
    ((2, 1, 4), (3, 1)),
    ((), (33,)),
    ((33,), (1,)),
    ((), ()),
    ((0, 3), (1, 3)),
)
@cases("operator", "com.microsoft.QLinearAdd", "com.microsoft.QLinearMul")
def test_quantized_arithmetic(operator, dtype, a, b):
    inputs = [*quantized(dtype, *a), *quantized(dtype, *b), *parameters(dtype, 0.1)]
    check(operator, inputs, [dtype])
    check(operator, inputs[:7], [dtype])


@BYTES
@cases("operator", "com.microsoft.QLinearAdd", "com.microsoft.QLinearMul")
@cases("zero", 10, 11)
def test_quantized_arithmetic_ties(operator, dtype, zero):
    a, b = np.arange(64, dtype=dtype), np.ones(64, dtype)
    scale = f32(0.3 if operator.endswith("Add") else 1)
    check(operator, [a, scale, dtype(0), b, scale, dtype(0), 2 * scale, dtype(zero)], [dtype])


@cases("zero", 10, 11)
@cases("length", 2, 8)
def test_quantized_pooling_ties(zero, length):
    inputs = [np.arange(16, dtype=u8).reshape(1, -1, length), f32(1), u8(0), f32(1), u8(zero)]
    check("com.microsoft.QLinearAveragePool", inputs, [u8], kernel_shape=[2])
    check("com.microsoft.QLinearGlobalAveragePool", inputs, [u8])


@BYTES
@cases(
    "operator, attributes",
    ("com.microsoft.QLinearSigmoid", {}),
    ("com.microsoft.QLinearLeakyRelu", {}),
    ("com.microsoft.QLinearLeakyRelu", {"alpha": -1.3}),
)
def test_quantized_activations(operator, attributes, dtype):
    every = np.arange(256).astype(dtype)
    for x in (every, every[:0], every[7]):
        inputs = [x, *parameters(dtype), *parameters(dtype, 0.01)]
        check(operator, inputs, [dtype], **attributes)
    check(operator, [every, scales(), None, scales(near=0.01), None], [dtype], **attributes)


@BYTES
@cases("opset", 11, 13)
@cases("shape", (2, 3, 4), (1, 1), (0, 3), (3, 0), (2, 300))
@cases("attributes", {}, {"axis": 0}, {"axis": 1}, {"axis": -2})
def test_quantized_softmax(dtype, opset, shape, attributes):
    inputs = [*quantized(dtype, *shape), f32(1 / 256), dtype(np.iinfo(dtype).min)]
    check("com.microsoft.QLinearSoftmax", inputs, [dtype], opset=opset, **attributes)


@BYTES
@cases("scale, zero", (1 / 255, 0), (0.0071, 3), (0.3, 20), (0.001, 0))
def test_quantized_softmax_with_other_output_parameters(dtype, scale, zero):
    inputs = [*quantized(dtype, 9, 4), f32(scale), dtype(zero)]
    check("com.microsoft.QLinearSoftmax", inputs, [dtype], opset=13)


@BYTES
@cases("shapes", [(2, 3)] * 3, [(3, 1), (4,), ()], [(), (), ()], [(0,), (1,), (0,)])
def test_quantized_where(dtype, shapes):
    condition = np.asarray(reals(*shapes[0]) > 0)
    a, b = quantized(dtype, *shapes[1]), quantized(dtype, *shapes[2])
    for output in (parameters(dtype), a[1:]):
        check("com.microsoft.QLinearWhere", [condition, *a, *b, *output], [dtype])


@BYTES
@cases(
    "shapes, axis",
    ([(2, 3)], 0),
    ([(2, 3), (2, 1), (2, 40)], -1),
    ([(2, 3), (0, 3)], 0),
    ([(0, 3), (0, 2)], 1),
)
def test_quantized_concat(dtype, shapes, axis):
    parts = [x for shape in shapes for x in quantized(dtype, *shape)]
    for output in (parameters(dtype), parts[1:3]):
        check("com.microsoft.QLinearConcat", [*output, *parts], [dtype], axis=axis)


def test_quantized_concat_skips_an_empty_part_of_other_dims():
    inputs = [*parameters(u8), *quantized(u8, 2, 3), *quantized(u8, 0, 0)]
    # onnxruntime does not load the model with static shapes.
    oracle.assert_agrees(*next(models("com.microsoft.QLinearConcat", inputs, [u8], axis=0)))


def in_layout(shape, channels_last):
    return (shape[0], *shape[2:], shape[1]) if channels_last else shape


@BYTES
@cases("channels_last", 0, 1)
@cases("shape", (2, 3, 7), (1, 20, 5, 6), (2, 3, 1, 1), (1, 2, 3, 2, 3), (0, 3, 2, 2))
def test_quantized_global_average_pool(dtype, channels_last, shape):
    inputs = [*quantized(dtype, *in_layout(shape, channels_last)), *parameters(dtype, 0.02)]
    check("com.microsoft.QLinearGlobalAveragePool", inputs, [dtype], channels_last=channels_last)


@BYTES
@cases("channels_last, counts_pads", *itertools.product([0, 1], repeat=2))
@cases(
    "shape, kernel, attributes",
    ((2, 3, 7), [3], {"pads": [1, 2]}),
    ((1, 3, 6, 7), [3, 2], {"strides": [2, 3], "pads": [1, 0, 0, 1]}),
    ((1, 3, 6, 7), [3, 2], {"strides": [2, 3], "ceil_mode": 1}),
    ((1, 3, 5, 5), [2, 2], {"strides": [2, 2], "pads": [1] * 4, "ceil_mode": 1}),
    ((1, 3, 6, 7), [3, 2], {"strides": [2, 2], "auto_pad": "SAME_UPPER"}),
    ((1, 3, 6, 7), [3, 2], {"auto_pad": "SAME_LOWER"}),
    ((1, 3, 6, 7), [3, 2], {"strides": [2, 2], "auto_pad": "VALID", "ceil_mode": 1}),
    ((1, 3, 4, 4), [4, 4], {}),
    ((1, 3, 2, 2), [3, 3], {"strides": [2, 2]}),
    ((1, 2, 3, 4, 5), [2, 2, 3], {"strides": [2, 1, 3], "ceil_mode": 1}),
    ((0, 3, 4, 4), [2, 2], {}),
)
def test_quantized_average_pool(dtype, channels_last, counts_pads, shape, kernel, attributes):
    inputs = [*quantized(dtype, *in_layout(shape, channels_last)), *parameters(dtype, 0.03)]
    layout = {"channels_last": channels_last, "count_include_pad": counts_pads}
    operator = "com.microsoft.QLinearAveragePool"
    check(operator, inputs, [dtype], kernel_shape=kernel, **layout, **attributes)


# Quantized products

PAIRS = cases("left, right", (u8, u8), (u8, i8), (i8, i8))
PRODUCTS = cases(
    "a, b, per",
    ((3, 20), (20, 5), ()),
    ((2, 3, 20), (20, 5), (5,)),
    ((2, 3, 20), (20, 5), (1,)),
    ((2, 3, 20), (2, 20, 5), (2, 1, 5)),
    ((3, 20), (2, 20, 5), ()),
    ((3, 20), (20, 5), (1, 5)),
    ((20,), (20, 5), (5,)),
    ((20,), (2, 20, 5), (2, 1, 5)),
    ((3, 20), (20,), ()),
    ((0, 20), (20, 5), ()),
)


@PAIRS
@cases("per, bias", ((), None), ((5,), (5,)), ((1,), (3, 5)), ((), (3, 1)), ((), ()))
@cases("flip", 0, 1)
@cases("requantizes", False, True)
def test_quantized_gemm(left, right, per, bias, flip, requantizes):
    inputs = quantized(left, *((20, 3) if flip else (3, 20)))
    inputs += [weights(right, *((5, 20) if flip else (20, 5))), scales(*per), weights(right, *per)]
    inputs += [None if bias is None else integers(np.int16, *bias).astype(i32)]
    inputs += parameters(left, 2) * requantizes
    outputs = [left if requantizes else f32]
    check("com.microsoft.QGemm", inputs, outputs, transA=flip, transB=flip, alpha=0.7)


@cases("rows, depth, columns", (0, 4, 5), (3, 4, 0), (1, 1, 1))
def test_quantized_gemm_at_small_sizes(rows, depth, columns):
    inputs = [*quantized(u8, rows, depth), *quantized(u8, depth, columns)]
    check("com.microsoft.QGemm", [*inputs, integers(i8, columns).astype(i32)])


def test_a_quantized_product_over_nothing_is_its_bias():
    a, b, bias = integers(u8, 3, 0), integers(u8, 0, 2), i32([3, -4])
    expected = np.tile(f32(bias), (3, 1))
    check_against(expected, "com.microsoft.QGemm", [a, f32(1), u8(3), b, f32(1), u8(4), bias])
    inputs = [a, b, scales(), scales(), None, None, f32(bias)]
    check_against(expected, "com.microsoft.MatMulIntegerToFloat", inputs)
    inputs = [f32(a), b, scales(), None, f32(bias)]
    check_against(expected, "com.microsoft.DynamicQuantizeMatMul", inputs)


@PAIRS
@PRODUCTS
def test_matmul_integer_to_float(left, right, a, b, per):
    inputs = [integers(left, *a), weights(right, *b), scales(), scales(*per)]
    check("com.microsoft.MatMulIntegerToFloat", inputs)
    inputs += [integers(left), weights(right, *per), reals(b[-1]) if len(b) > 1 else None]
    check("com.microsoft.MatMulIntegerToFloat", inputs)


@cases(
    "a_scale, b_scale",
    ((3, 1), ()),
    ((3, 1), (3,)),
    ((3,), ()),
    ((3,), (3,)),
    ((), (3, 1)),
    ((2, 1, 1), ()),
    ((2, 3, 1), (3,)),
    ((1, 1), (1, 1)),
)
def test_matmul_integer_to_float_broadcasts_its_scales(a_scale, b_scale):
    inputs = [integers(u8, 2, 3, 20), integers(u8, 20, 3), scales(*a_scale), scales(*b_scale)]
    check("com.microsoft.MatMulIntegerToFloat", inputs)
    inputs += [None, None, reals(3)]
    check("com.microsoft.MatMulIntegerToFloat", inputs)


@BYTES
@PRODUCTS
def test_dynamic_quantize_matmul(dtype, a, b, per):
    inputs = [reals(*a), weights(dtype, *b), scales(*per)]
    check("com.microsoft.DynamicQuantizeMatMul", inputs)
    inputs += [weights(dtype, *per), reals(b[-1]) if len(b) > 1 else None]
    check("com.microsoft.DynamicQuantizeMatMul", inputs)


@cases("low, high", (0, 0), (2, 3), (-3, -2), (5, 5))
def test_dynamic_quantize_matmul_of_one_sign(low, high):
    a = random.uniform(low, high, (3, 20)).astype(f32)
    check("com.microsoft.DynamicQuantizeMatMul", [a, integers(u8, 20, 5), scales()])


def blocked(depth, columns, bits, block, zeros, dtype=f32):
    """MatMulNBits' weights, scales and zero points, and its attributes."""
    blocks = -(-depth // block)
    zero_points = {
        None: None,
        "packed": integers(u8, columns, -(-blocks * bits // 8)),
        "real": random.uniform(0, 2**bits, (columns, blocks)).astype(dtype),
    }
    inputs = [
        integers(u8, columns, blocks, block * bits // 8),
        scales(columns, blocks, dtype=dtype),
    ]
    return [*inputs, zero_points[zeros]], {
        "K": depth,
        "N": columns,
        "bits": bits,
        "block_size": block,
    }


@cases("depth, block", (16, 16), (1, 16), (70, 32), (300, 128))
@cases("bits, zeros", *itertools.product([2, 4, 8], [None, "packed"]), (2, "real"), (4, "real"))
def test_matmul_nbits(bits, depth, block, zeros):
    inputs, attributes = blocked(depth, 5, bits, block, zeros)
    inputs = [reals(2, 3, depth), *inputs, None, reals(5)]
    check("com.microsoft.MatMulNBits", inputs, fed=3, **attributes)


@cases("rows", (), (1,), (0,), (2, 0), (2, 1, 3))
@cases("dtype", f32, f16)
def test_matmul_nbits_with_flat_parameters(rows, dtype):
    (b, *rest), attributes = blocked(64, 5, 4, 32, "packed", dtype)
    inputs = [reals(*rows, 64, dtype=dtype), b, *(x.ravel() for x in rest)]
    check("com.microsoft.MatMulNBits", inputs, [dtype], precision(dtype), **attributes)


@cases("zeros", None, "real")
def test_matmul_nbits_with_reordered_rows(zeros):
    inputs, attributes = blocked(64, 5, 4, 16, zeros)
    groups = random.permutation(np.arange(64, dtype=i32) // 16)
    check("com.microsoft.MatMulNBits", [reals(3, 64), *inputs, groups], **attributes)


def test_matmul_nbits_with_reordered_rows_and_packed_zero_points():
    (b, scale, packed), attributes = blocked(64, 5, 4, 16, "packed")
    unpacked = f32(np.stack([packed & 15, packed >> 4], -1).reshape(5, 4))
    a, groups = reals(3, 64), random.permutation(np.arange(64, dtype=i32) // 16)
    operator = "com.microsoft.MatMulNBits"
    model, feeds = next(models(operator, [a, b, scale, unpacked, groups], **attributes))
    (expected,) = oracle.reference_session(model).run(None, feeds)
    check_against(expected, operator, [a, b, scale, packed, groups], **attributes)


@cases("level", 0, 1, 2, 3, 4)
def test_matmul_nbits_accuracy_levels(level):
    inputs, attributes = blocked(64, 5, 4, 32, "packed")
    # Level 4 allows a runtime to round the activations to 8 bits, which these already are.
    a = np.float32(integers(i8, 3, 64).clip(-127) / 128)
    a[:, ::32] = 127 / 128
    check("com.microsoft.MatMulNBits", [a, *inputs], accuracy_level=level, **attributes)
