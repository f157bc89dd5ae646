import onnx
import pytest

import tenon
from tenon import testing

WHOLE = """g (float[N, 4] x) => (y) <int64[1] start = {0}, int64[1] end = {9223372036854775807}>
    { part = Slice (x, start, end)  y = Relu (part) }"""
RELU = "g (float[N, 4] x) => (y) { y = Relu (x) }"


@tenon.transformer("Slice")
def same_shape(node, rewriter):
    """It overlooks that a Slice may reverse an axis."""
    x, y = node.inputs[0], node.outputs[0]
    return x if x.shape is not None and x.shape == y.shape else None


def test_the_checks_pass_only_what_is_right(parse):
    testing.check_rewrite(same_shape, WHOLE, RELU)
    testing.check_rewrite([same_shape, "IdentityElimination"], parse(WHOLE), parse(RELU))
    testing.check_rewrite("SliceElimination", WHOLE, RELU)
    testing.check_unchanged(same_shape, RELU)
    with pytest.raises(AssertionError, match="expected the graph"):
        testing.check_unchanged(same_shape, WHOLE)
    with pytest.raises(AssertionError, match="expected the graph"):
        testing.check_rewrite(same_shape, WHOLE, RELU.replace("Relu", "Abs"))


def test_a_graph_may_be_a_file_or_start_with_a_comment(parse, tmp_path):
    tenon.infer_shapes(parse(WHOLE), tmp_path / "whole.onnx")
    testing.check_rewrite(same_shape, tmp_path / "whole.onnx", RELU)
    testing.check_unchanged(same_shape, f"# one node\n{tenon.infer_shapes(parse(RELU)).to_text()}")


def test_the_search_gives_the_smallest_model_and_gives_it_again():
    @tenon.transformer("Softmax")
    def forget_axis(node, rewriter):
        return tenon.op.Softmax(node.inputs[0]) if node.attributes else None

    example = """g (float[N, 5, 7] x) => (y)
        { a = Sin (x)  b = Softmax <axis = 2> (a)  c = Mul (b, a)  y = Tanh (c) }"""
    result = testing.search_for_fault(forget_axis, example)
    model = tenon.infer_shapes(onnx.parser.parse_model(result.model))
    assert model.stats_after.ops == {"Softmax": 1} and sorted(model.inputs[0].shape) == [1, 2]
    assert result.report.startswith("forget_axis changed a value") and result.test in str(result)
    assert testing.search_for_fault(forget_axis, example) == result


def test_the_search_prefers_a_wrong_result_to_an_exception():
    def raises(node, rewriter):
        assert node.inputs[0].rank == 2
        return same_shape(node, rewriter) if node.input(4) is None else None

    def also_wrong(node, rewriter):
        assert node.inputs[0].rank == 2
        return node.inputs[0]

    for function, words in [(raises, "AssertionError"), (also_wrong, "the replacement of")]:
        transformer = tenon.Transformer(function, "Slice")
        assert words in testing.search_for_fault(transformer, WHOLE, variants=200).report


def test_the_search_tries_other_opsets_only_if_asked():
    @tenon.rule(lambda x: tenon.op.ReduceMax(x))
    def by_minimum(x):
        return -tenon.op.ReduceMin(-x, None) if x.dtype == "float32" and x.rank == 2 else None

    example = "g (float[2, 2] x) => (y) { y = ReduceMax (x) }"
    rule = tenon.Transformer(lambda n, r: None if n.attributes else by_minimum(n, r), "ReduceMax")
    assert not testing.search_for_fault(rule, example, variants=200).found
    assert '"" : 13' in testing.search_for_fault(rule, example, variants=200, opsets=[13]).model


def test_the_search_needs_an_example_that_is_rewritten():
    with pytest.raises(tenon.InvalidArgument, match="nothing in the example is rewritten"):
        testing.search_for_fault(same_shape, RELU)
