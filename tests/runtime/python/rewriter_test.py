"""What a rewriter can build. Each result also runs in onnxruntime."""

import os

import numpy as np
import onnx
import pytest

import tenon
from tenon import op, testing

os.environ["ORT_DISABLE_TELEMETRY"] = "1"
import onnxruntime

X = np.array([[1, -2], [3, 0.5]], np.float32)


def run(model, feeds):
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    return onnxruntime.InferenceSession(model.SerializeToString(), options).run(None, feeds)


@pytest.fixture
def rewrite(parse):
    """Gives the saved result, which must agree with the original on each set of inputs."""

    def rewrite(function, roots, graph, *feeds, opset=18):
        model = parse(graph, opset) if isinstance(graph, str) else graph
        transformer = tenon.Transformer(function, roots, name="tested")
        testing.check_sound(transformer, model)
        result = tenon.optimize(
            model, transformers=[transformer], passes=["tested", "DeadCodeElimination"]
        )
        assert result.report.passes[0].rewrites > 0 and not result.violations
        assert result.report.not_validated == 0 and not result.report.doubted
        saved = result.to_proto()
        onnx.checker.check_model(saved, full_check=True)
        for inputs in feeds or [{"x": X}]:
            for got, expected in zip(run(saved, inputs), run(model, inputs), strict=True):
                np.testing.assert_allclose(got, expected, rtol=1e-5, strict=True)
        return saved

    return rewrite


def ops(graph):
    return [node.op_type for node in graph.node]


def trips(*counts):
    return [{"x": X, "n": np.array(count)} for count in counts]


LOOP = """g (float[2, 2] x, int64 n) => (float[2, 2] y, float[?, 2, 2] all) {
  y, all = Loop (n, "", x)
    <body = b (int64 i, bool c, float[2, 2] s) => (bool d, float[2, 2] t, float[2, 2] u)
      { d = Identity (c)  e = Exp (x)  t = Add (s, e)  u = Neg (t) }> }"""


@pytest.mark.parametrize("dtype", ["float16", "double", "int32"])
def test_numbers_take_the_type_that_the_operator_wants(rewrite, dtype):
    def spell(node, rewriter):
        x = node.inputs[0]
        kept = op.Where(op.Less(x, 0), 0, x) * rewriter.constant(1.0, like=x)
        return op.Squeeze(op.Unsqueeze(kept, [0]), [0])

    graph = f"g ({dtype}[2, 2] x) => ({dtype}[2, 2] y) {{ y = Relu (x) }}"
    rewrite(spell, "Relu", graph, {"x": X.astype(dtype)})


def test_attributes_are_converted(rewrite):
    def spell(node, rewriter):
        x = op.Cast(node.inputs[0], to=np.float32)
        zero = op.ConstantOfShape(op.Shape(x), value=np.zeros(1, np.float32))
        return op.LeakyRelu(x, alpha=1) + op.Transpose(zero, perm=range(2))

    rewrite(spell, "Identity", "g (float[2, 2] x) => (float[2, 2] y) { y = Identity (x) }")


@pytest.mark.parametrize("first", [True, False])
def test_siblings_are_fused_from_either_one(rewrite, first):
    def fuse(node, rewriter):
        siblings = [n for n in node.graph.nodes if n.op == "MatMul"]
        if len(siblings) != 2 or node != siblings[0 if first else 1]:
            return None
        weights = op.Concat(*(sibling.inputs[1] for sibling in siblings), axis=1)
        split = rewriter.make_node("Split", node.inputs[0] @ weights, [2, 2], axis=1, outputs=2)
        for sibling, part in zip(siblings, split.outputs, strict=True):
            rewriter.replace(sibling, part)

    # The first product is read before the weights of the second are computed.
    saved = rewrite(
        fuse,
        "MatMul",
        """g (float[2, 2] x) => (float[2, 2] y) <float[2, 2] w = {1, 2, 3, 4}> {
          a = MatMul (x, w)  r = Relu (a)  v = Sin (w)  b = MatMul (x, v)  y = Add (r, b) }""",
    )
    assert ops(saved.graph) == ["Sin", "Concat", "MatMul", "Split", "Relu", "Add"]


@pytest.mark.parametrize("root", ["Exp", "Loop"])
def test_a_node_is_inserted_after_another(rewrite, root):
    def insert(node, rewriter):
        y = node.outputs[0]
        if any(user.op == "Identity" for user in y.users):
            return tenon.decline("it has one")
        return rewriter.replace(y, op.Identity(y))

    saved = rewrite(insert, root, LOOP, *trips(2))
    body = saved.graph.node[0].attribute[0].g
    assert ops(saved.graph) + ops(body) == (
        ["Loop", "Identity", "Exp", "Identity", "Add", "Neg"]
        if root == "Exp"
        else ["Loop", "Identity", "Identity", "Exp", "Add", "Neg"]
    )
    assert [output.name for output in saved.graph.output] == ["y", "all"]


def test_what_is_inserted_may_rest_on_the_node_before(rewrite, parse):
    def insert(node, rewriter):
        y = node.outputs[0]
        return None if y.users else rewriter.replace(y, op.Abs(y))

    rewrite(insert, "Exp", "g (float[2, 2] x) => (float[2, 2] y) { y = Exp (x) }")
    with pytest.raises(AssertionError, match="changed a value"):
        testing.check_sound(tenon.Transformer(insert, "Sin"), "g (float x) => (y) { y = Sin (x) }")


def hoist(node, rewriter):
    owner = node.graph.owner
    if owner is None or any(value.graph == node.graph for value in node.inputs):
        return None
    with rewriter.before(owner):
        return rewriter.replace(node, rewriter.copy(node))


def test_an_invariant_is_hoisted(rewrite):
    saved = rewrite(hoist, "Exp", LOOP, *trips(0, 3))
    assert ops(saved.graph) == ["Exp", "Loop"]


@pytest.mark.parametrize(
    ("root", "node", "words"),
    [
        ("RandomNormalLike", "RandomNormalLike (x)", "draws once"),
        ("Add", "Add (s, s)", "another scope"),
    ],
)
def test_what_must_stay_in_a_loop_is_caught(root, node, words):
    def always(node, rewriter):
        if node.graph.owner:
            with rewriter.before(node.graph.owner):
                return rewriter.replace(node, rewriter.copy(node))

    graph = f"""g (float[3] x, int64 n) => (y) {{
      y = Loop (n, "", x) <body = b (i, c, s) => (c, t) {{ e = {node}  t = Mul (s, e) }}> }}"""
    with pytest.raises(AssertionError, match=words):
        testing.check_sound(tenon.Transformer(always, root), graph)


def test_a_node_that_its_branch_guards_is_not_hoisted():
    graph = """g (float[N] x) => (float y) <int64 two = {2}, float zero = {0}> {
      n = Size (x)  c = Greater (n, two)
      y = If (c) <then_branch = a () => (p) { p = Gather (x, two) },
                  else_branch = b () => (q) { q = Identity (zero) }> }"""
    with pytest.raises(AssertionError, match=r"it moved work out of a subgraph, and .* fails"):
        testing.check_sound(tenon.Transformer(hoist, "Gather"), graph)


def test_an_if_is_built(rewrite):
    def branch(node, rewriter):
        c, a, b = node.inputs
        return op.If(c, then_branch=lambda: op.Identity(a), else_branch=lambda: b)

    saved = rewrite(
        branch,
        "Where",
        "g (float[2, 2] x, bool c) => (float[2, 2] y) { m = Neg (x)  y = Where (c, x, m) }",
        *({"x": X, "c": np.array(c)} for c in (True, False)),
    )
    assert ops(saved.graph) == ["Neg", "If"]


def test_a_scan_with_a_loop_inside_is_built(rewrite):
    def scan(node, rewriter):
        def step(total, row):
            assert row.shape == (2,) and total.shape is None
            total = rewriter.make("Loop", 1, None, total, body=lambda i, go, s: (go, s + row))
            return total, op.Identity(total)

        start = np.zeros(2, np.float32)
        return rewriter.make("Scan", start, node.inputs[0], num_scan_inputs=1, body=step)[1]

    graph = "g (float[2, 2] x) => (float[2, 2] y) <int64 a = {0}> { y = CumSum (x, a) }"
    assert ops(rewrite(scan, "CumSum", graph).graph) == ["Scan"]


@pytest.mark.parametrize("how", ["node", "graph", "function"])
def test_a_loop_is_rebuilt(rewrite, how):
    def rebuild(loop, rewriter):
        if loop.inputs[1] is not None:
            return None
        n, _, x = loop.inputs
        body = loop.subgraphs["body"]
        if how == "node":
            return rewriter.replace(loop, rewriter.copy(loop, n, True, x))
        given = body if how == "graph" else lambda *inputs: rewriter.copy(body, *inputs)
        return rewriter.replace(loop, op.Loop(n, True, x, body=given))

    saved = rewrite(rebuild, "Loop", LOOP, *trips(0, 1, 3))
    assert all(saved.graph.node[0].input)


def test_a_call_and_a_constant_of_a_body_are_hoisted(rewrite):
    def hoist_call(node, rewriter):
        if node.graph.owner:
            one = rewriter.constant(1.0)
            with rewriter.before(node.graph.owner):
                return rewriter.copy(node).outputs[0] * one

    function = '<domain: "acme", opset_import: ["" : 18]> Grow (a) => (b) { b = Exp (a) }'
    saved = rewrite(hoist_call, "acme.Grow", LOOP.replace("Exp", "acme.Grow") + function, *trips(2))
    assert ops(saved.graph) == ["Grow", "Mul", "Loop"]


def test_a_loop_is_unrolled(rewrite):
    def unroll(loop, rewriter):
        state, items = loop.inputs[2], []
        for trip in range(loop.inputs[0].constant):
            _, state, item = rewriter.copy(loop.subgraphs["body"], trip, True, state)
            items.append(op.Unsqueeze(item, [0]))
        return rewriter.replace(loop, [state, op.Concat(*items, axis=0)])

    graph = LOOP.replace(", int64 n)", ")").replace("all) {", "all) <int64 n = {2}> {")
    assert ops(rewrite(unroll, "Loop", graph).graph).count("Add") == 2


def test_a_subgraph_that_is_wrong_or_unfinished_is_a_violation():
    def fail():
        raise KeyError("lost")

    def swallow(loop, rewriter):
        try:
            rewriter.make("If", True, then_branch=fail)
        except KeyError:
            return rewriter.replace(loop.outputs[0], loop.inputs[2])

    def copy_into_itself(loop, rewriter):
        with rewriter.before(loop.subgraphs["body"].nodes[0]):
            rewriter.copy(loop)

    def subtract(loop, rewriter):
        n, _, x = loop.inputs
        return op.Loop(n, None, x, body=lambda i, go, s: (go, s - op.Exp(x)))

    for function, words in [
        (swallow, "left unfinished"),
        (copy_into_itself, "a copy of the node that it is made in"),
        (lambda loop, r: r.make("If", True, then_branch=lambda: 1.0), "'else_branch' is missing"),
        (lambda loop, r: r.copy(loop.subgraphs["body"], 0), "each of its 3 inputs"),
        (subtract, "changed a value"),
    ]:
        with pytest.raises(AssertionError, match=words):
            testing.check_sound(tenon.Transformer(function, "Loop"), LOOP)


@pytest.mark.parametrize(
    ("function", "domain"),
    [
        (lambda x: op.com.microsoft.QuickGelu(x, alpha=1), "com.microsoft"),
        (lambda x: op.ai.onnx.ml.Scaler(x, offset=[0], scale=[1]) / (1 + op.Exp(-x)), "ai.onnx.ml"),
    ],
)
def test_the_domain_of_a_new_operator_is_imported(rewrite, function, domain):
    graph = "g (float[2, 2] x) => (float[2, 2] y) { s = Sigmoid (x)  y = Mul (x, s) }"
    saved = rewrite(lambda node, _: function(node.inputs[0]), "Mul", graph)
    assert domain in [entry.domain for entry in saved.opset_import]


def test_new_nodes_inherit_names_and_metadata(rewrite, parse):
    def spell(node, rewriter):
        assert (node.name, node.metadata) == ("layer", {"scope": "a", "unit": "cpu"})
        a, b = node.inputs
        minus = rewriter.make_node("Neg", op.Identity(b), name="own", metadata={"unit": "npu"})
        return a + rewriter.name(minus.outputs[0], "minus")

    model = parse("g (float[2, 2] x) => (float[2, 2] y) { t = Sub (x, x)  y = Sin (t) }")
    model.graph.node[0].name, model.graph.node[0].doc_string = "layer", "said"
    onnx.helper.set_metadata_props(model.graph.node[0], {"scope": "a", "unit": "cpu"})
    nodes = rewrite(spell, "Sub", model).graph.node[:3]
    assert [(n.name, n.output[0], n.doc_string) for n in nodes] == [
        ("layer/Identity", "Identity", "said"),
        ("own", "minus", "said"),
        ("layer", "t", "said"),
    ]
    assert [{e.key: e.value for e in n.metadata_props} for n in nodes] == [
        {"scope": "a", "unit": unit} for unit in ("cpu", "npu", "cpu")
    ]
