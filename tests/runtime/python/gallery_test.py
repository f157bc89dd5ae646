import onnx
import pytest
from gallery import CASES
from onnx import helper

import tenon
from tenon import testing

each_case = pytest.mark.parametrize("case", CASES, ids=str)


def nested(model, scope):
    """The same nodes in a branch, or in a loop body."""
    graph = model.graph
    if scope == "main":
        return model
    (output,) = graph.output
    result = helper.make_tensor_value_info("outer", output.type.tensor_type.elem_type, None)
    if scope == "If":
        switch = helper.make_tensor_value_info("switch", onnx.TensorProto.BOOL, [])
        other = helper.make_node(
            "Constant",
            [],
            ["other"],
            value=helper.make_tensor("", result.type.tensor_type.elem_type, [1], [0]),
        )
        owner = helper.make_node(
            "If",
            ["switch"],
            ["outer"],
            then_branch=helper.make_graph(graph.node, "then", [], [output]),
            else_branch=helper.make_graph([other], "else", [], [onnx.ValueInfoProto(name="other")]),
        )
    else:
        switch = helper.make_tensor_value_info("switch", onnx.TensorProto.INT64, [])
        trip, go = onnx.ValueInfoProto(name="trip"), onnx.ValueInfoProto(name="go")
        body = helper.make_graph(graph.node, "body", [trip, go], [go, output])
        owner = helper.make_node("Loop", ["switch", ""], ["outer"], body=body)
    outer = helper.make_graph([owner], "g", [*graph.input, switch], [result], graph.initializer)
    return helper.make_model(outer, ir_version=10, opset_imports=model.opset_import)


@each_case
@pytest.mark.parametrize("scope", ["main", "If", "Loop"])
def test_the_default_check_catches_the_fault(case, scope, parse):
    model = nested(parse(case.wrong), scope)
    result = tenon.optimize(model, transformers=[case.transformer()])
    (violation,) = result.violations
    assert violation.transformer == str(case)
    assert "exception" not in violation.report
    assert scope == "main" or violation.path.startswith(f"main/{scope}")
    assert result.SerializeToString() == tenon.optimize(model).SerializeToString()


def test_each_of_many_alike_rewrites_is_tested_with_its_own_constants(parse):
    @tenon.rule(lambda x, c: x / c, when=lambda c: c.constant is not None)
    def by_reciprocal(x, c):
        return x * (1.001 / c.constant if c.constant == 99 else 1 / c.constant).item()

    constants = ", ".join(f"float c{i} = {{{i}}}" for i in range(2, 100))
    nodes = " ".join(f"y{i} = Div (x, c{i})" for i in range(2, 100))
    outputs = ", ".join(f"y{i}" for i in range(2, 100))
    model = parse(f"g (float[N] x) => ({outputs}) <{constants}> {{ {nodes} }}")
    (violation,) = tenon.optimize(model, transformers=[by_reciprocal]).violations
    assert violation.path == "main/Div 'y99'"


@each_case
def test_the_search_finds_the_fault_from_a_passing_example(case):
    testing.check_sound(case.transformer(), case.right)
    result = testing.search_for_fault(case.transformer(), case.right)
    assert result.found and "exception" not in result.report
    # The test that it writes fails until the fault is mended.
    scope = {"tenon": tenon, str(case): case.transformer()}
    exec(result.test, scope)
    with pytest.raises(AssertionError, match=str(case)):
        scope[f"test_{case}_is_sound"]()
    scope[str(case)] = case.transformer(mended=True)
    scope[f"test_{case}_is_sound"]()


@each_case
def test_the_search_finds_nothing_once_it_is_mended(case):
    result = testing.search_for_fault(case.transformer(mended=True), case.right, variants=100)
    assert not result.found, str(result)
    assert result.tried > result.rewritten == 100
