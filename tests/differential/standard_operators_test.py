"""onnxruntime's own operators in standard ones. `oracle.compare` tries their edges."""

import numpy as np
import onnx
import oracle
import pytest
from onnx import numpy_helper

import tenon

random = np.random.default_rng(0)


def reals(*shape):
    return random.standard_normal(shape).astype(np.float32)


def codes(*shape):
    return random.integers(0, 256, shape, np.uint8)


def converted(nodes, feeds, weights, outputs="y", own_opset=17, **options):
    """`feeds` is a list of sets of inputs, whose sizes may differ but for the last."""
    model = oracle.parse(f"g () => ({outputs}) {{ {nodes} }}", own_opset)
    for name, x in feeds[0].items():
        shape = [
            size if all(f[name].shape[axis] == size for f in feeds) else f"{name}_{axis}"
            for axis, size in enumerate(x.shape)
        ]
        dtype = onnx.helper.np_dtype_to_tensor_dtype(x.dtype)
        model.graph.input.append(onnx.helper.make_tensor_value_info(name, dtype, shape))
    model.graph.initializer.extend(
        numpy_helper.from_array(np.asarray(x), name) for name, x in weights.items()
    )
    result = tenon.optimize(model, standard_ops=True, fail_on_violation=True, **options).to_proto()
    onnx.checker.check_model(result, full_check=True)
    assert [entry.domain for entry in result.opset_import] == [""]
    for inputs in feeds:
        actual, expected = (oracle.reference_session(m).run(None, inputs) for m in (result, model))
        oracle.assert_same(actual, expected, 1e-4, outputs)
    return result


TOKENS = [{"x": reals(2, 3, 8)}, {"x": reals(1, 5, 8)}]


@pytest.mark.parametrize("opset", [11, 17, 23])
@pytest.mark.parametrize(
    "node",
    [
        "com.microsoft.BiasGelu (x, g)",
        "com.microsoft.FastGelu (x)",
        "com.microsoft.QuickGelu (x)",
        "SimplifiedLayerNormalization (x, g)",
        "com.microsoft.SkipLayerNormalization (x, x, g, g, g)",
        "com.microsoft.SkipSimplifiedLayerNormalization (x, x, g)",
        "com.microsoft.FusedMatMul <transB = 1, alpha = 0.5> (x, x)",
        "com.microsoft.Attention <num_heads = 2, unidirectional = 1> (x, w, b)",
        "com.microsoft.MultiHeadAttention <num_heads = 4> (x, x, x, b)",
        "com.microsoft.RotaryEmbedding <num_heads = 2> (x, first, turns, turns)",
        "com.microsoft.DynamicQuantizeMatMul (x, q, scale)",
    ],
)
def test_each_family(node, opset):
    weights = {"g": reals(8), "w": reals(8, 24), "b": reals(24), "turns": reals(9, 2)}
    weights |= {"first": np.int64([1]), "q": codes(8, 4), "scale": np.float32(0.1)}
    converted(f"y = {node}", TOKENS, weights, own_opset=opset)


def test_a_cache_keeps_its_layout_from_a_prompt_to_the_next_token():
    def step(tokens, past):
        total = tokens + past
        cache = {name: reals(1, 2, past, 16) for name in ("keys", "values")}
        lengths = {"last": np.int32([total - 1]), "total": np.array(total, np.int32)}
        return {"x": reals(1, tokens, 128)} | cache | lengths

    node = """y, new_keys, new_values = com.microsoft.GroupQueryAttention
      <num_heads = 4, kv_num_heads = 2, do_rotary = 1> (x, , , keys, values, last, total, c, s)"""
    tables = {"c": reals(16, 8), "s": reals(16, 8)}
    converted(node, [step(4, 0), step(1, 4)], tables, "y, new_keys, new_values")


def test_a_quantized_operator_stays_between_integers():
    node = "y = com.microsoft.QLinearAdd (x, a, zero, x, a, zero, b, zero)"
    weights = {"a": np.float32(0.031), "b": np.float32(0.073), "zero": np.uint8(7)}
    result = converted(node, [{"x": codes(4, 4)}], weights)
    assert [node.op_type for node in result.graph.node] == [
        "DequantizeLinear",
        "Add",
        "QuantizeLinear",
    ]


BLOCKS = {"q": codes(64, 2, 16), "scales": abs(reals(64, 2))}
PRODUCT = "com.microsoft.MatMulNBits <K = 64, N = 64, bits = 4, block_size = 32>"


def large_weights(model):
    return [
        (w.data_type, len(w.raw_data)) for w in model.graph.initializer if len(w.raw_data) > 1000
    ]


@pytest.mark.parametrize(
    ("options", "opset", "weights"),
    [
        ({}, 21, (onnx.TensorProto.INT4, 2048)),
        ({"opset": 13, "level": "disabled"}, 13, (onnx.TensorProto.INT8, 4096)),
    ],
)
def test_blocks_of_four_bits_stay_small(options, opset, weights):
    result = converted(f"y = {PRODUCT} (x, q, scales)", [{"x": reals(3, 64)}], BLOCKS, **options)
    assert result.opset_import[0].version == opset
    assert weights in large_weights(result)


def test_a_tied_table_is_stored_once():
    nodes = f"""table = Reshape (q, rows)
      x = com.microsoft.GatherBlockQuantized <bits = 4, block_size = 32> (table, ids, scales)
      y = {PRODUCT} (x, q, scales)"""
    result = converted(nodes, [{"ids": np.int64([3, 9])}], BLOCKS | {"rows": np.int64([64, 32])})
    assert large_weights(result) == [(onnx.TensorProto.INT4, 2048)]


def test_standard_operators_are_left_alone():
    result = converted("y = LayerNormalization (x, g)", TOKENS, {"g": reals(8)})
    assert [node.op_type for node in result.graph.node] == ["LayerNormalization"]


def test_onnxruntimes_operators_stay_unless_asked():
    model = oracle.parse("g (float[2] x) => (y) { y = com.microsoft.Gelu (x) }")
    assert tenon.optimize(model, opset=13).stats_after.ops == {"com.microsoft.Gelu": 1}


def test_the_others_are_listed():
    model = onnx.parser.parse_model("""
      <ir_version: 10, opset_import: ["" : 18, "acme" : 1, "ai.onnx.ml" : 3]>
      g (float[2, 2] x) => (float[2, 2] y) {
        a = ai.onnx.ml.Binarizer (x)  y = acme.Mystery (a) }""")
    with pytest.raises(tenon.Unsupported, match="2 nodes cannot be expressed") as error:
        tenon.optimize(model, standard_ops=True)
    assert "acme.Mystery: tenon knows no standard operators for it" in str(error.value)
    assert "ai.onnx.ml.Binarizer: tenon knows no" in str(error.value)
