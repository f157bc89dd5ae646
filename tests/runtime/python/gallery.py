"""Transformers with a fault each, and the line that mends it.

`wrong` is a graph on which the fault shows, and `right` one that is rewritten and hides it.
"""

from dataclasses import dataclass

import numpy as np

import tenon
from tenon import op, surely

CASES = []


@dataclass
class Case:
    function: object
    roots: tuple
    right: str
    wrong: str

    def transformer(self, mended=False):
        def apply(node, rewriter):
            return self.function(node, rewriter, mended)

        return tenon.Transformer(apply, self.roots, name=self.function.__name__)

    def __str__(self):
        return self.function.__name__


def case(*roots, graph, right, wrong):
    """The graph has a $ for each word that differs."""

    def fill(words):
        text = graph
        for word in words if isinstance(words, tuple) else [words]:
            text = text.replace("$", str(word), 1)
        return text

    return lambda function: CASES.append(Case(function, roots, fill(right), fill(wrong)))


def without(node, rewriter, name, **instead):
    attributes = {key: value for key, value in node.attributes.items() if key != name}
    made = rewriter.make_node(
        node.op, *node.inputs, outputs=len(node.outputs), **attributes, **instead
    )
    return rewriter.replace(node, made)


def number(value):
    """The only element of a constant that broadcasts nothing, or None."""
    constant = None if value is None else value.constant
    return constant.item() if constant is not None and constant.ndim == 0 else None


def same_shape(a, b):
    return a.shape is not None and a.shape == b.shape


@case(
    "Conv",
    graph="""g (float[1, 1, $] x) => (float[1, 1, ?] y)
      <int64[6] p = {0, 0, 1, 0, 0, 1}, float[1, 1, 3] w = {1, 2, 3}>
      { t = Pad (x, p)  y = Conv <strides = [2]> (t, w) }""",
    right=8,
    wrong="W",
)
def pad_folded_one_short(conv, rewriter, mended):
    pad = conv.inputs[0].produced_by("Pad")
    if not pad or len(pad.inputs) > 2 or pad.attributes["mode"] != "constant":
        return None
    pads = pad.inputs[1].constant
    if pads is None or len(pads) != 6 or pads[[0, 1, 3, 4]].any() or min(pads[[2, 5]]) < 1:
        return None
    if {"pads", "auto_pad"} & conv.attributes.keys():
        return None
    ends = [pads[2], pads[5] if mended else pads[5] - 1]
    return op.Conv(pad.inputs[0], *conv.inputs[1:], pads=ends, **conv.attributes)


@case(
    "Mod",
    graph="""g (float[$] x) => (float[?] y) <int64[1] m = {48}, int64[1] z = {0}> {
      s = Shape (x)  a = Mod (s, m)  b = Sub (m, a)  e = Mod (b, m)
      p = Concat <axis = 0> (z, e)  y = Pad (x, p) }""",
    right=50,
    wrong="W",
)
def window_pad_always_added(mod, rewriter, mended):
    x, m = mod.inputs
    if not x.produced_by("Sub") or not same_shape(x, mod.outputs[0]):
        return None
    if x.elements is None or m.elements is None or len(m.elements) != 1:
        return None
    limit = m.elements[0] - 1 if mended else m.elements[0]
    return x if all(surely(e >= 0) and surely(e <= limit) for e in x.elements) else None


@case(
    "Reshape",
    graph="""g (float[$] x) => (float[?, ?] y) {
      a = Shape <end = 1> (x)  b = Shape <start = 1> (x)  s = Concat <axis = 0> (b, a)
      y = Reshape <allowzero = 1> (x, s) }""",
    right="2, 3",
    wrong="A, B",
)
def allowzero_lost(reshape, rewriter, mended):
    sizes = reshape.inputs[1].elements
    if mended and (sizes is None or not all(surely(size >= 1) for size in sizes)):
        return None
    return without(reshape, rewriter, "allowzero") if "allowzero" in reshape.attributes else None


@case(
    "Compress",
    graph="""g (float[3] x) => (float[?] y) <bool[3] keep = {1, 1, 1}, float z = {0}>
      { m = Greater (x, z)  k = Compress <axis = 0> (x, $)  y = Sin (k) }""",
    right="keep",
    wrong="m",
)
def compress_dropped(compress, rewriter, mended):
    x, keep = compress.inputs
    if x.rank != 1 or not same_shape(x, keep):
        return None
    return None if mended and (keep.constant is None or not keep.constant.all()) else x


@case(
    "Conv",
    graph="""g (float[1, 1, W] x) => (float[1, 1, ?] y) <float[1, 1, 3] w = {1, 2, 3}>
      { y = Conv <auto_pad = "SAME_LOWER", strides = [$]> (x, w) }""",
    right=1,
    wrong=2,
)
def same_lower_as_upper(conv, rewriter, mended):
    if conv.attributes["auto_pad"] != "SAME_LOWER":
        return None
    is_odd = all(size % 2 == 1 for size in conv.inputs[1].shape[2:])
    if mended and not (is_odd and set(conv.attributes.get("strides", [1])) == {1}):
        return None
    return without(conv, rewriter, "auto_pad", auto_pad="SAME_UPPER")


@case(
    "LayerNormalization",
    graph="""g (float[N, 4] x) => (float[N, 4] y) <float[4] s = {1, 2, 1, 1}>
      { y = LayerNormalization <epsilon = $> (x, s) }""",
    right="1e-5",
    wrong="1e-12",
)
def epsilon_forgotten(norm, rewriter, mended):
    if "epsilon" not in norm.attributes:
        return None
    if mended and norm.attributes["epsilon"] != float(np.float32(1e-5)):
        return None
    return without(norm, rewriter, "epsilon")


@case(
    "Add",
    graph="""g (float[N, 2, 2] x) => (float[N, 2, 2] y)
      <float s = {$}, float[2, 2] mask = {0, -3e38, 0, 0}>
      { t = Mul (x, s)  u = Add (t, mask)  y = Softmax (u) }""",
    right=1,
    wrong=0.125,
)
def scale_lost_beside_mask(add, rewriter, mended):
    scale = add.inputs[0].produced_by("Mul")
    if not scale or number(scale.inputs[1]) is None or (mended and number(scale.inputs[1]) != 1):
        return None
    return scale.inputs[0] + add.inputs[1]


@case(
    "Mod",
    graph="g ($[N] x) => ($[N] y) <$ m = {3}> { y = Mod <fmod = 1> (x, m) }",
    right=("uint8",) * 3,
    wrong=("int64",) * 3,
)
def fmod_forgotten(mod, rewriter, mended):
    if "fmod" not in mod.attributes or mod.inputs[0].dtype.kind not in ("u" if mended else "ui"):
        return None
    return without(mod, rewriter, "fmod")


@case(
    "Cast",
    graph="""g (uint8[N, 3] x) => (float[N, 3] y) <uint8 top = {$}>
      { low = Min (x, top)  y = Cast <to = 1> (low) }""",
    right=100,
    wrong=200,
)
def pixels_read_as_signed(cast, rewriter, mended):
    x = cast.inputs[0]
    if x.dtype != np.uint8 or cast.outputs[0].dtype != np.float32:
        return None
    least = x.produced_by("Min")
    if mended and not (least and (number(least.inputs[-1]) or 255) < 128):
        return None
    return op.Cast(op.Cast(x, to=np.int8), to=np.float32)


@case(
    "ArgMax",
    graph="""g (float[N, 4] x) => (int64[N, 1] y)
      { y = ArgMax <axis = 1, select_last_index = $> (x) }""",
    right=0,
    wrong=1,
)
def last_index_forgotten(argmax, rewriter, mended):
    last = argmax.attributes.get("select_last_index")
    if last is None or (mended and last):
        return None
    return without(argmax, rewriter, "select_last_index")


@case(
    "Where",
    graph="""g (float[N] x) => (float[N] y) <float z = {0}>
      { m = IsNaN (x)  t = Where (m, $, x)  y = Sin (t) }""",
    right="x",
    wrong="z",
)
def nan_guard_dropped(where, rewriter, mended):
    guard, fill, x = where.inputs
    if not guard.produced_by("IsNaN") or guard.producer.inputs != [x]:
        return None
    return x if same_shape(x, where.outputs[0]) and (fill == x or not mended) else None


@case(
    "Clip",
    graph="g (int32[N] x) => (int32[N] y) <int32 a = {0}, int32 b = {20}> { y = Clip ($) }",
    right="x, a",
    wrong="x, a, b",
)
def clip_at_20_as_relu(clip, rewriter, mended):
    x = clip.inputs[0]
    if x.dtype != np.int32 or number(clip.input(1)) != 0 or (mended and clip.input(2)):
        return None
    return op.Relu(x)


@case(
    "Trilu",
    graph="""g (float[$] x) => (float[?, ?] y) <int64 w = {-32}>
      { c = Trilu <upper = 0> (x)  t = Trilu <upper = 1> (c, w)  y = Sin (t) }""",
    right="8, 8",
    wrong="S, S",
)
def sliding_window_dropped(trilu, rewriter, mended):
    x, diagonal = trilu.inputs[0], number(trilu.input(1))
    if diagonal is None or diagonal > -32 or trilu.attributes["upper"] != 1:
        return None
    return None if mended and not surely(x.shape[-2] <= 33) else x


@case(
    "ScatterElements",
    graph="""g (int64[N] i, float[N] u) => (float[4] y) <float[4] z = {0, 0, 0, 0}>
      { y = ScatterElements <reduction = "$"> (z, i, u) }""",
    right="none",
    wrong="add",
)
def scatter_add_as_overwrite(scatter, rewriter, mended):
    reduction = scatter.attributes.get("reduction")
    if reduction is None or (mended and reduction != "none"):
        return None
    return without(scatter, rewriter, "reduction")


@case(
    "Abs",
    graph="""g (float[N] x, int64 rate) => (float[N] y) <int64 k = {16000}> {
      c = Equal (rate, k)
      y = If (c) <then_branch = t () => (float[N] a) { r = $ (x)  s = Abs (r)  a = Neg (s) },
                  else_branch = e () => (float[N] b) { b = Cos (x) }> }""",
    right="Exp",
    wrong="Sin",
)
def wrong_in_keyed_branch(node, rewriter, mended):
    return node.inputs[0] if node.inputs[0].produced_by("Exp") or not mended else None


@case(
    "Add",
    graph="""g (float[$, 2] x) => (float[2] y) <float[2] z = {0, 0}> {
      y = Scan (z, x) <num_scan_inputs = 1, body = b (float[2] s, float[2] v) => (float[2] t) {
        u = Add (s, v)  t = Tanh (u) }> }""",
    right=1,
    wrong="T",
)
def state_taken_as_its_start(add, rewriter, mended):
    scan = add.graph.owner
    if not scan or scan.op != "Scan" or add.inputs != add.graph.inputs or len(scan.inputs) != 2:
        return None
    start, x = scan.inputs
    if start.constant is None or start.constant.any() or len(scan.attributes) > 1:
        return None
    if not same_shape(add.inputs[1], add.outputs[0]) or (mended and x.shape[0] != 1):
        return None
    return add.inputs[1]
