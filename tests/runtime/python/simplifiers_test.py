"""`simplify` and `slim` with the arguments of onnxsim and onnxslim."""

import numpy as np
import onnx
import pytest
from numpy.testing import assert_allclose

import tenon
from tenon._simplifiers import onnxsim, onnxslim

NET = """g (float[N, 1, H, 2] x) => (float[?, ?, ?, ?] y, float[?, ?, ?, ?] z)
  <float[1, 1, 1, 1] w = {0.37}, float[1] a = {1.3}, float[1] b = {0.7}> {
  i = Identity (x)
  c = Conv (i, w)
  n = BatchNormalization (c, a, b, b, a)
  y = Relu (n)
  z = Exp (n)
}"""
FILL = """g (float[300] x) => (float[300] y) <int64[1] s = {300}> {
  c = ConstantOfShape <value = float[1] {2}> (s)
  y = Concat <axis = 0> (c)
}"""
BRANCH = """g (bool c, float[2] x) => (float[2] y) {
  y = If (c) <then_branch = t () => (float[2] a) { a = Neg (x) },
              else_branch = e () => (float[2] b) { b = Exp (x) }>
}"""
X = np.linspace(-1, 1, 12, dtype=np.float32).reshape(2, 1, 3, 2)


def operators(model):
    return [node.op_type for node in model.graph.node]


def interface(model):
    values = (*model.graph.input, *model.graph.output)
    text = onnx.printer.to_text(onnx.helper.make_graph([], "g", values, []))
    return text[text.index("(") + 1 : text.index(")")].split(", ")


def with_large_weight(parse):
    model = parse("g (float[512] x) => (float[512] y) { y = Add (x, w) }")
    model.graph.initializer.append(onnx.numpy_helper.from_array(np.arange(512, dtype="f"), "w"))
    return model


def test_the_tables_name_transformers_that_exist():
    from tenon._stand_in import session

    tables = onnxsim._TRANSFORMERS, onnxslim._PATTERNS, onnxslim._GROUPS, session._TRANSFORMERS
    names = {name for table in tables for names in table.values() for name in names}
    assert names <= set(tenon._native.transformer_names())


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ({}, ["Conv", "Relu", "Exp"]),
        ({"skip_fuse_bn": True}, ["Conv", "BatchNormalization", "Relu", "Exp"]),
        ({"skipped_optimizers": ["eliminate_identity"]}, ["Identity", "Conv", "Relu", "Exp"]),
        ({"skipped_optimizers": ["IdentityElimination"]}, ["Identity", "Conv", "Relu", "Exp"]),
        ({"unused_output": ["y"]}, ["Conv", "Exp"]),
        ({"include_subgraph": False, "dynamic_input_shape": True}, ["Conv", "Relu", "Exp"]),
    ],
)
def test_simplify_follows_its_arguments(parse, arguments, expected):
    model, ok = tenon.simplify(parse(NET), **arguments)
    assert ok and operators(model) == expected


def test_simplify_takes_shapes_by_position_and_under_their_old_name(parse):
    shapes = {"x": [2, 1, 3, 2]}
    for model, _ in (
        tenon.simplify(parse(NET), 1, True, False, shapes),
        tenon.simplify(parse(NET), input_shapes=shapes),
    ):
        assert interface(model)[0] == "float[2,1,3,2] x"


def test_simplify_converts_the_opset(parse):
    def opset(target):
        model, _ = tenon.simplify(parse(NET), target_opset_version=target)
        return next(entry.version for entry in model.opset_import if not entry.domain)

    assert opset(15) == 15
    with pytest.raises(tenon.InvalidArgument, match="the opset can be"):
        opset(opset("latest") + 1)


def test_simplify_compares_on_the_given_inputs_and_tolerances(parse):
    def ok(**arguments):
        return tenon.simplify(parse(NET), 2, **arguments)[1]

    many = {"test_input_shapes": {None: [9, 1, 9, 2]}}
    assert ok(input_data={"x": X}) and ok(**many) and ok(input_fill="arange")
    # Folding the normalization changes the last bits.
    assert not ok(**many, check_rtol=0, check_atol=0)
    assert ok(**many, check_rtol=0, check_atol=0, skip_fuse_bn=True)
    with pytest.raises(tenon.InvalidArgument, match="'x'"):
        ok(input_data={"x": X[0]})


def test_simplify_saves_large_weights_apart(parse, tmp_path):
    for threshold, files in [("100MB", 1), ("1KB", 2), ("1KB", 2)]:
        model, _ = tenon.simplify(
            with_large_weight(parse),
            output_path=tmp_path / "m.onnx",
            external_data_threshold=threshold,
        )
        assert len(list(tmp_path.iterdir())) == files
        saved = onnx.load(tmp_path / "m.onnx").graph.initializer[0]
        assert saved.raw_data == model.graph.initializer[0].raw_data != b""


def test_a_limit_on_folding_holds_or_is_an_error(parse):
    assert tenon.simplify(parse(FILL), tensor_size_threshold="2KB")[1]
    assert "ConstantOfShape" not in operators(tenon.slim(parse(FILL), size_threshold=1200))
    with pytest.raises(tenon.Unsupported, match="into 1200 bytes"):
        tenon.simplify(parse(FILL), tensor_size_threshold="1KB")
    with pytest.raises(tenon.Unsupported, match="into 1200 bytes"):
        tenon.slim(parse(FILL), size_threshold=1199)


@pytest.mark.parametrize(
    ("function", "name", "value"),
    [
        (tenon.simplify, "skip_shape_inference", True),
        (tenon.simplify, "custom_lib", "libops.so"),
        (tenon.simplify, "include_subgraph", False),
        (tenon.simplify, "initializers_as_constants", False),
        (tenon.simplify, "extra_optimizers", ["split_init"]),
        (tenon.simplify, "custom_rewriter", print),
        (tenon.simplify, "providers", ["CUDAExecutionProvider"]),
        (tenon.simplify, "profile", ""),
        (tenon.simplify, "certify", True),
        (tenon.slim, "no_shape_infer", True),
        (tenon.slim, "inspect", True),
        (tenon.slim, "dtype", "int8"),
    ],
)
def test_an_argument_that_cannot_be_honoured_is_named(parse, function, name, value):
    with pytest.raises(tenon.Unsupported, match=f"cannot honour {name}"):
        function(parse(BRANCH), **{name: value})


@pytest.mark.parametrize(
    ("function", "arguments", "message"),
    [
        (tenon.simplify, {"skipped_optimizers": ["fuse_all"]}, "not 'fuse_all'"),
        (tenon.simplify, {"unused_output": ["q"]}, "no output 'q'"),
        (tenon.simplify, {"unused_output": ["y", "z"]}, "every output"),
        (tenon.simplify, {"tensor_size_threshold": "big"}, "a size such as"),
        (tenon.simplify, {"input_data": {"q": X}}, "no input 'q'"),
        (tenon.simplify, {"input_fill": "twos"}, "not 'twos'"),
        (tenon.slim, {"input_shapes": ["x=1,2"]}, "a shape is written"),
        (tenon.slim, {"skip_fusion_patterns": ["FusionAll"]}, "not 'FusionAll'"),
        (tenon.slim, {"outputs": ["y:fp8"]}, "y:fp8"),
        (tenon.slim, {"model_check_inputs": ["x:1,1,1,2"]}, "needs model_check"),
    ],
)
def test_a_bad_argument_is_named(parse, function, arguments, message):
    with pytest.raises(tenon.InvalidArgument, match=message):
        function(parse(NET), **arguments)


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ({}, "Conv Relu Exp"),
        ({"skip_fusion_patterns": ["FusionConvBN"]}, "Conv BatchNormalization Relu Exp"),
        ({"skip_optimizations": ["graph_fusion"]}, "Conv BatchNormalization Relu Exp"),
        ({"skip_optimizations": ["dead_node_elimination"]}, "Identity Conv Relu Exp"),
    ],
)
def test_slim_skips_what_it_is_told_to(parse, arguments, expected):
    assert operators(tenon.slim(parse(NET), **arguments)) == expected.split()


def test_slim_cuts_and_then_sets_shapes_and_types(parse):
    model = tenon.slim(parse(NET), inputs=["n"], outputs=["y:fp16"], input_shapes=["n:2,1,3,2"])
    onnx.checker.check_model(model, full_check=True)
    assert interface(model) == ["float[2,1,3,2] n", "float16[2,1,3,2] y"]
    assert operators(model) == ["Relu", "Cast"]


def test_slim_converts_the_interface_with_the_precision(parse):
    half = tenon.slim(parse(BRANCH), dtype="fp16")
    assert interface(half) == ["bool c", "float16[2] x", "float16[2] y"]
    single = tenon.slim(half, dtype="fp32")
    assert interface(single) == ["bool c", "float[2] x", "float[2] y"]
    for model in (half, single):
        onnx.checker.check_model(model, full_check=True)
        assert tenon.InferenceSession(model).run(None, {"c": True, "x": [1, 2]})[0].tolist() == [
            -1,
            -2,
        ]
    assert operators(tenon.slim(parse(NET), dtype="fp16")) == ["Conv", "Relu", "Exp"]


def test_slim_checks_on_shapes_and_files(parse, tmp_path):
    np.save(tmp_path / "x.npy", X)
    for item in ("x:2,1,3,2", f"x:{tmp_path}/x.npy"):
        assert operators(tenon.slim(parse(NET), model_check=True, model_check_inputs=[item]))
    with pytest.raises(tenon.InvalidArgument, match="'x'"):
        tenon.slim(parse(NET), model_check=True, model_check_inputs=["x:2,2"])


@pytest.mark.parametrize("apart", [False, True])
def test_slim_writes_its_output_and_gives_nothing(parse, tmp_path, apart):
    path = tmp_path / "m.onnx"
    assert tenon.slim(with_large_weight(parse), str(path), save_as_external_data=apart) is None
    assert (tmp_path / "m.onnx.data").exists() == apart
    (y,) = tenon.InferenceSession(path).run(None, {"x": np.ones(512, np.float32)})
    assert_allclose(y, np.arange(512) + 1)
