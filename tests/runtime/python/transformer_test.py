"""What a transformer sees, and how its answers and its mistakes are taken."""

import gc
import logging

import numpy as np
import pytest

import tenon
from tenon import op, surely

RELU = "g (float[N] x) => (float[N] y) { y = Relu (x) }"


@pytest.fixture
def look(parse):
    """Calls the function once with the first such node, and raises what it raises."""

    def look(graph, root, function, opset=18):
        errors, calls = [], []

        @tenon.transformer(root)
        def looker(node, rewriter):
            calls.append(node.op)
            try:
                if len(calls) == 1:
                    function(node)
            except Exception as error:
                errors.append(error)

        tenon.optimize(parse(graph, opset), transformers=[looker], passes=["looker"])
        assert calls
        for error in errors:
            raise error

    return look


def report_of(model, function, **options):
    transformer = tenon.Transformer(function, "Relu", name="faulty")
    (violation,) = tenon.optimize(model, transformers=[transformer], **options).violations
    assert violation.transformer == "faulty"
    return violation.report


def test_a_violation_carries_the_name_of_the_function(parse):
    @tenon.transformer("Transpose")
    def drop_transpose(node, rewriter):
        if node.attributes.get("perm") != [1, 0]:
            return tenon.decline("it is another one")
        return rewriter.replace(node.outputs[0], node.inputs[0])

    model = parse("g (float[N, N] x) => (float[N, N] y) { y = Transpose <perm = [1, 0]> (x) }")
    result = tenon.optimize(model, transformers=[drop_transpose])
    assert [v.transformer for v in result.violations] == ["drop_transpose"]
    assert result.stats_after.ops == {"Transpose": 1}
    options = tenon.SessionOptions(transformers=[drop_transpose], fail_on_violation=True)
    with pytest.raises(tenon.ViolationError, match="drop_transpose changed a value"):
        tenon.InferenceSession(model, options)


def test_attributes_are_a_mapping_that_knows_the_defaults(look):
    def check(node):
        assert node.attributes == {"auto_pad": "VALID", "strides": [2]}
        assert node.attributes["group"] == 1 and node.attributes.get("group") is None
        with pytest.raises(KeyError):
            node.attributes["pads"]

    look(
        """g (float[1, 1, 8] x, float[1, 1, 3] w) => (y)
        { y = Conv <auto_pad = "VALID", strides = [2]> (x, w) }""",
        "Conv",
        check,
    )


def test_constants_are_read_only_arrays_that_may_be_kept(look):
    kept = []

    def check(node):
        x, low, high = node.inputs
        assert low is None and node.input(1) is None and node.input(7) is None
        assert x.constant is None and high.graph is None and high.producer is None
        assert high.dtype == np.float32 and high.shape == ()
        kept.append(high.constant)

    look('g (float[N] x) => (y) <float h = {6}> { y = Clip (x, "", h) }', "Clip", check)
    gc.collect()
    assert kept[0] == 6 and not kept[0].flags.writeable


def test_a_type_that_numpy_lacks_goes_by_its_name(look):
    def check(node):
        assert node.inputs[0].dtype == "int4" and node.inputs[0].dtype != np.int8

    look("g (int4[N] x) => (y) { y = Identity (x) }", "Identity", check, opset=21)


def test_dims_have_operators(look):
    def check(node):
        n, three = node.inputs[0].shape
        assert three == 3 and isinstance(n, tenon.Dim) and n.is_known
        assert str((4 * n + 2) // 2) == "2 * N + 1" and str(-n) == "-N"
        assert (n + 5) - n == 5 and isinstance((n + 5) - n, int) and (16 * n) % 4 == 0
        assert node.outputs[0].elements == (n, 3) and node.outputs[0].constant is None
        assert n != 3 and n != tenon.Dim() and tenon.Dim() != tenon.Dim()
        assert n >= 0 and n < n + 1 and not n > n and np.int64(2) * n == n + n
        assert tenon.minimum(n, 3) <= n <= tenon.maximum(n, 3)
        assert not surely(n <= 32) and not surely(n > 32) and surely(three <= 32)
        for guess in (lambda: min(n, 3), lambda: bool(n)):
            with pytest.raises(TypeError, match="neither surely true nor surely false"):
                guess()

    look("g (float[N, 3] x) => (y) { y = Shape (x) }", "Shape", check)


def test_subgraphs_can_be_read(look):
    def check(loop):
        body = loop.subgraphs["body"]
        (add,) = body.nodes
        assert body.owner == loop and add.graph == body and loop.graph.owner is None
        assert add.inputs[0] == body.inputs[2] and body.results[1] == add.outputs[0]
        assert add.inputs[1].graph == loop.graph and set(add.inputs[1].users) == {loop, add}
        assert add.path == "main/Loop 'y'/body/Add 't'" and add.outputs[0].is_result

    look(
        """g (float[N] x, int64 n) => (y) {
          y = Loop (n, "", x) <body = b (i, c, s) => (c, t) { t = Add (s, x) }> }""",
        "Loop",
        check,
    )


def test_an_exception_is_a_violation_with_its_traceback(parse):
    def divide(node, rewriter):
        return op.Abs(node.inputs[0]) * (1 / 0)

    report = report_of(parse(RELU), divide)
    assert "it threw an exception: ZeroDivisionError: division by zero" in report
    assert "in divide" in report and "(1 / 0)" in report and "_transformers.py" not in report


@pytest.mark.parametrize(
    ("function", "words"),
    [
        (lambda n, r: r.make("Rellu", *n.inputs), "opset 18 has no such operator"),
        (lambda n, r: op.Gelu(*n.inputs), "it came with opset 20"),
        (lambda n, r: op.other.Thing(*n.inputs), "no such operator was added"),
        (lambda n, r: op.com.microsoft.Gelu(*n.inputs, fast=1), "the attribute 'fast'"),
        (lambda n, r: op.Elu(*n.inputs, alpha={}), "the attribute 'alpha' cannot hold"),
        (lambda n, r: op.Reshape(n.inputs[0], n.inputs[0].shape), "is no constant"),
        (lambda n, r: op.Cast(n.inputs[0], to=np.int8) + 0.5, "int8 cannot hold"),
        (lambda n, r: r.make("Abs", n), "take its outputs[0]"),
        (lambda n, r: r.replace(n, op.Abs(1.0)), "unless an operand is a Value"),
        (lambda n, r: r.replace(n, []), "has 1 outputs, not 0"),
        (lambda n, r: r.name(n, "other"), "is not new"),
        (lambda n, r: r.declare_tolerance(2), "below 1"),
        (lambda n, r: True, "not True"),
        (lambda n, r: [op.Abs(*n.inputs), None][1], "edited the graph and then declined"),
    ],
)
def test_a_mistake_is_a_violation_that_names_it(parse, function, words):
    assert words in report_of(parse(RELU), function)


@pytest.mark.parametrize(
    "use",
    [
        lambda k: k["node"].op,
        lambda k: k["value"].shape,
        lambda k: k["graph"].nodes,
        lambda k: k["dim"] + 1,
        lambda k: str(k["dim"]),
        lambda k: k["attributes"]["absent"],
        lambda k: k["rewriter"].opset(),
        lambda k: -k["value"],
    ],
)
def test_a_handle_that_is_kept_raises(parse, use):
    kept = {}

    def keep(node, rewriter):
        if kept:
            return use(kept)
        x = node.inputs[0]
        kept.update(node=node, value=x, graph=node.graph, dim=x.shape[0], rewriter=rewriter)
        kept.update(attributes=node.attributes)

    model = parse("g (float[N] x) => (y) { t = Relu (x)  y = Relu (t) }")
    assert "ReferenceError" in report_of(model, keep)
    with pytest.raises(ReferenceError, match="kept past the callback"):
        use(kept)


def test_an_interrupt_is_no_violation(parse, caplog, tmp_path):
    @tenon.transformer("Relu")
    def interrupted(node, rewriter):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        tenon.optimize(parse(RELU), tmp_path / "out.onnx", transformers=[interrupted])
    assert not caplog.records and not (tmp_path / "out.onnx").exists()
    assert tenon.optimize(parse(RELU)).nodes_after == 1


def test_reasons_for_declining_are_listed_and_logged(parse, caplog):
    picky = tenon.Transformer(lambda n, r: tenon.decline("it is too plain"), "Relu", name="picky")
    with caplog.at_level(logging.INFO, "tenon"):
        result = tenon.optimize(parse(RELU), transformers=[picky], list_rewrites=True)
    assert ("picky", "main/Relu 'y'", "it is too plain") in result.report.declined
    assert "picky declined main/Relu 'y': it is too plain" in caplog.text


def test_the_last_stage_sees_the_fusions_and_is_not_undone(parse):
    def spell_out(node, rewriter):
        a, b, c = node.inputs
        return op.Identity(a @ b + c)

    model = parse("""g (float[N, 2] x, float[2, 2] w, float[2] b) => (y)
        { t = MatMul (x, w)  y = Add (t, b) }""")
    last = tenon.Transformer(spell_out, "Gemm", stage="last")
    result = tenon.optimize(model, transformers=[last])
    assert result.stats_after.ops == {"MatMul": 1, "Add": 1, "Identity": 1}
    assert not result.report.stood_down and not result.violations
    session = tenon.InferenceSession(model, tenon.SessionOptions(transformers=[last]))
    feeds = {"x": [[1, 2]], "w": [[1, 0], [0, 2]], "b": [10, 20]}
    assert session.run(None, feeds)[0].tolist() == [[11, 24]]


def test_options_take_only_what_the_decorators_give(parse):
    with pytest.raises(TypeError, match=r"takes what tenon\.transformer gives"):
        tenon.optimize(parse(RELU), transformers=[lambda node, rewriter: None])
    with pytest.raises(ValueError, match="'first' or 'last'"):
        tenon.transformer("Relu", stage="later")(print)
