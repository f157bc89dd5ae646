import numpy as np
import pytest

import tenon
from tenon import op, testing


def graph(nodes):
    return f"""g (float[2, 2] a, float[2, 2] b) => (y)
      <float two = {{2}}, float half = {{0.5}}, int64[1] last = {{-1}}> {{ {nodes} }}"""


@pytest.fixture
def bound(parse):
    """What the pattern's variables stand for at the node that gives y, or None."""

    def bound(pattern, nodes, when=None):
        found = []

        @tenon.rule(pattern, when=when)
        def note(node, rewriter, **parts):
            if node.outputs[0].name == "y":
                found.append({k: getattr(v, "name", v) for k, v in parts.items()})

        result = tenon.optimize(parse(graph(nodes)), transformers=[note], passes=["note"])
        assert not result.violations
        return found[0] if found else None

    return bound


@pytest.mark.parametrize(
    ("pattern", "nodes", "expected"),
    [
        (lambda x: x + op.Relu(x), "r = Relu (a)  y = Add (r, a)", {"x": "a"}),
        (lambda x: x + op.Relu(x), "r = Relu (a)  y = Add (r, b)", None),
        (lambda x, z: x - z, "y = Sub (b, a)", {"x": "b", "z": "a"}),
        (lambda x: 0.5 * x * -x, "n = Neg (a)  h = Div (n, two)  y = Mul (a, h)", {"x": "a"}),
        (lambda x: x**2 | x @ x, "y = MatMul (b, b)", {"x": "b"}),
        (lambda x: x**2, "y = Pow (a, half)", None),
        (lambda x: op.Relu(-x), "n = Neg (a)  o = Abs (n)  y = Relu (n)", None),
        (lambda x: op.Relu((-x).shared()), "n = Neg (a)  o = Abs (n)  y = Relu (n)", {"x": "a"}),
        (lambda x: op.Clip(x), "y = Clip (a, half)", None),
        (lambda x: op.Clip(x, ...), "y = Clip (a, half)", {"x": "a"}),
        (lambda x, low=None: op.Clip(x, low, 2), 'y = Clip (a, "", two)', {"x": "a", "low": None}),
        (lambda x: op.Clip(x, None, 2), "y = Clip (a, half, two)", None),
        (lambda x: op.ReduceMean(x, [-1]), "y = ReduceMean (a, last)", {"x": "a"}),
        (lambda x: op.ReduceMean(x, [0]), "y = ReduceMean (a, last)", None),
        (lambda x: op.Softmax(x, axis=-1), "y = Softmax (a)", {"x": "a"}),
        (lambda x: op.Softmax(x, axis=-1), "y = Softmax <axis = 0> (a)", None),
        (lambda x: op.Elu(x, alpha=1), "y = Elu (a)", {"x": "a"}),
        (lambda x, k: op.Softmax(x, axis=k), "y = Softmax (a)", {"x": "a", "k": -1}),
        (
            lambda x, k: op.Softmax(op.Softmax(x, axis=k), axis=k),
            "s = Softmax <axis = 0> (a)  y = Softmax (s)",
            None,
        ),
        (lambda x: op.Abs((-x).named("n")), "m = Neg (a)  y = Abs (m)", {"x": "a", "n": "m"}),
        (lambda x, z: x.where(lambda v: v.name == "b") * z, "y = Mul (a, b)", {"x": "b", "z": "a"}),
        (
            lambda x: (x * x).where(lambda v: False) * 2,
            "s = Mul (a, a)  y = Mul (s, two)",
            None,
        ),
        (lambda x, z, w: op.Sum(x, z, w), "y = Sum (a, b)", None),
    ],
)
def test_what_a_pattern_matches(bound, pattern, nodes, expected):
    assert bound(pattern, nodes) == expected


def test_a_condition_that_fails_lets_the_search_go_on(bound):
    found = bound(lambda x, c: x * c, "y = Mul (two, a)", when=lambda c: c.constant is not None)
    assert found == {"x": "a", "c": "two"}


def test_a_pattern_serves_in_any_transformer():
    x = tenon.Pattern()
    twice = op.Neg(op.Neg(x))

    @tenon.transformer("Neg")
    def cancel(node, rewriter):
        if match := twice.match(node):
            return match[x]

    testing.check_rewrite(
        cancel, graph("m = Neg (a)  n = Neg (m)  y = Sin (n)"), graph("y = Sin (a)")
    )


def test_a_rule_says_why_it_declines(parse):
    @tenon.rule(lambda x: op.Abs(op.Exp(x)), when=lambda x: x.dtype == np.float64)
    def drop_abs(x):
        return op.Exp(x)

    model = parse(graph("e = Exp (a)  f = Abs (e)  g = Abs (b)  y = Add (f, g)"))
    report = tenon.optimize(model, transformers=[drop_abs], list_rewrites=True).report
    assert drop_abs.roots == ["Abs"]
    assert [(a.path, a.reason) for a in report.declined if a.transformer == "drop_abs"] == [
        ("main/Abs 'f'", "the condition does not hold"),
        ("main/Abs 'g'", "the pattern does not match"),
    ]


def test_a_rule_names_only_what_its_pattern_has():
    with pytest.raises(TypeError, match="the rule has no 'z', but only x, node, rewriter"):
        tenon.rule(lambda x: -x)(lambda z: z)
