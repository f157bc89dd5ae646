import gc

import numpy as np
import pytest

import tenon
from tenon import op, testing


def infer_dense(context):
    x, w = context.inputs
    context.require_equal(x.shape[1], w.shape[0], "the inner dims")
    return x.dtype, (x.shape[0], w.shape[1])


def make_dense(gain=1):
    @tenon.operator("acme.Dense", infer=infer_dense)
    def dense(x, w, *, relu=0):
        return gain * (np.maximum(x @ w, 0) if relu else x @ w)

    return dense


DENSE = "g (float[N, K] x, float[2, 3] w) => (y) { y = acme.Dense <relu = 1> (x, w) }"
FEEDS = {"x": [[1, -1]], "w": [[1, 2, 3], [2, 2, 2]]}


def session(model, operator):
    return tenon.InferenceSession(model, tenon.SessionOptions(operators=[operator]))


def test_its_rule_gives_shapes_and_requirements(parse):
    model = tenon.infer_shapes(parse(DENSE), operators=[make_dense()])
    assert model.outputs[0].shape == ["N", 3] and model.requirements == ["K == 2"]


def test_its_kernel_runs_for_as_long_as_the_session_lives(parse):
    opened = session(parse(DENSE), make_dense())
    gc.collect()
    assert opened.run(None, FEEDS)[0].tolist() == [[0, 0, 1]]


def test_it_may_have_several_outputs_and_omitted_inputs(parse):
    def infer(context):
        x, omitted, z = context.inputs
        assert omitted is None and context.num_outputs == 2 and context.attributes == {"s": "a"}
        return [(x.dtype, context.broadcast(x.shape, z.shape)), (np.int64, ())]

    def kernel(x, omitted, z, s):
        x += z  # the arrays are its own
        return x, np.int64(len(s))

    model = parse("""g (float[N] x, float[1] z) => (y, n, w)
        { y, n = acme.Both <s = "a"> (x, "", z)  w = Neg (x) }""")
    outputs = session(model, tenon.Operator("acme.Both", infer, kernel)).run(
        None, {"x": [1, 2], "z": [10]}
    )
    assert [output.tolist() for output in outputs] == [[11, 12], 1, [-1, -2]]


def refuse(*arguments, **attributes):
    raise tenon.InvalidArgument("it takes only even sizes")


@pytest.mark.parametrize(
    ("infer", "kernel", "words"),
    [
        (refuse, make_dense().kernel, "Dense 'y': it takes only even sizes"),
        (infer_dense, refuse, "Dense 'y': it takes only even sizes"),
        (lambda c: c.inputs[5], make_dense().kernel, "(?s)its shape rule.*IndexError.*c.inputs"),
        (infer_dense, lambda x, w, relu: x[9], r"(?s)its kernel.*IndexError.*x\[9\]"),
        (
            infer_dense,
            lambda x, w, relu: x,
            r"float\[1, 2\], but its shape rule says float\[1, 3\]",
        ),
        (infer_dense, lambda x, w, relu: None, "a kernel gives arrays"),
    ],
)
def test_a_faulty_rule_or_kernel_is_an_error(parse, infer, kernel, words):
    with pytest.raises(tenon.Error, match=words):
        session(parse(DENSE), tenon.Operator("acme.Dense", infer, kernel)).run(None, FEEDS)


def test_the_checker_compares_the_kernel_with_what_it_replaces():
    @tenon.rule(lambda x, w: op.Relu(x @ w))
    def fuse(x, w):
        return op.acme.Dense(x, w, relu=True)

    before = "g (float[N, K] x, float[2, 3] w) => (y) { t = MatMul (x, w)  y = Relu (t) }"
    testing.check_rewrite(fuse, before, DENSE, operators=[make_dense()])
    with pytest.raises(AssertionError, match="fuse changed a value"):
        testing.check_rewrite(fuse, before, DENSE, operators=[make_dense(gain=1.01)])


def test_an_operator_with_no_kernel_is_made_but_not_validated(parse):
    fuse = tenon.rule(lambda x: op.Sin(x), name="fuse")(lambda x: op.acme.Sine(x))
    model = parse("g (float[N] x) => (y) { t = acme.Sine (x)  y = Sin (t) }")
    sine = tenon.Operator("acme.Sine", infer=lambda context: context.inputs[0])
    for known in ({"operators": [sine]}, {"signatures": ["acme.Sine(T[n]) -> T[n]"]}):
        result = tenon.optimize(model, transformers=[fuse], **known)
        assert result.stats_after.ops == {"acme.Sine": 2} and result.report.not_validated == 1
