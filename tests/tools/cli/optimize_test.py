from pathlib import Path

import numpy as np
import onnx
from onnx import helper, numpy_helper
from onnx.reference import ReferenceEvaluator

EXAMPLE = Path(__file__).parents[3] / "examples" / "classifier.onnxtxt"
TWO_STAGES = """
g (float[N, 2] x, float[2] shift, float[N] other) => (float[?, ?] y, float[?] z) {
  a = Sin (x)  b = Add (a, shift)  y = Cos (b)  z = Neg (other)
}"""


def names(values):
    return [value.name for value in values]


def test_the_example_gets_smaller_and_computes_the_same(tenon):
    report = tenon.json("optimize", EXAMPLE, "out.onnx")
    after = tenon.load("out.onnx")
    onnx.checker.check_model(after, full_check=True)
    assert report["nodes_after"] == len(after.graph.node) < report["nodes_before"]
    assert report["violations"] == []
    assert set(report["passes"][0]) == {"name", "rewrites", "nodes_reinferred", "ms"}
    feeds = {"image": np.arange(12, dtype=np.float32).reshape(3, 2, 2)}
    before = onnx.parser.parse_model(EXAMPLE.read_text())
    want, got = (ReferenceEvaluator(model).run(None, feeds)[0] for model in (before, after))
    np.testing.assert_allclose(got, want, rtol=1e-5)


def test_optimizing_again_changes_no_byte(tenon):
    tenon("optimize", EXAMPLE, "-o", "once.onnx")
    tenon("optimize", "once.onnx", "-o", "twice.onnx")
    assert (tenon.folder / "once.onnx").read_bytes() == (tenon.folder / "twice.onnx").read_bytes()


def test_loading_and_saving_loses_nothing(tenon):
    model = onnx.parser.parse_model("""
        <ir_version: 10, opset_import: ["" : 18, "acme" : 1, "local" : 1], producer_name: "maker",
         model_version: 7, doc_string: "about", metadata_props: ["licence": "none"]>
        g (float[N] x) => (float[N] y) <float[N] k, float[] twice> {
          [first] k = acme.Mystery <gain = 0.1, names = ["a", "b"]> (x, "")
          twice = local.Twice (k)
          y = acme.Mystery (twice, w)
        }
        <domain: "local", opset_import: ["" : 18]> Twice (a) => (b) { b = Add (a, a) }""")
    graph = model.graph
    graph.initializer.append(numpy_helper.from_array(np.ones(1, np.float32), "w"))
    graph.initializer.append(numpy_helper.from_array(np.ones(2, np.float16), "unused"))
    values = numpy_helper.from_array(np.ones(1, np.float32), "sparse")
    indices = numpy_helper.from_array(np.array([2]), "indices")
    graph.sparse_initializer.append(helper.make_sparse_tensor(values, indices, [5]))
    for part in (graph, graph.node[0], graph.input[0], graph.output[0], graph.initializer[0]):
        part.doc_string = "a note"
        part.metadata_props.add(key="from", value="somewhere")
    graph.node[0].attribute[0].doc_string = "a note"
    graph.input[0].type.tensor_type.shape.dim[0].denotation = "DATA_BATCH"
    onnx.save(model, tenon.folder / "model.onnx")
    tenon("optimize", "model.onnx", "out.onnx", "--level", "disabled")
    assert tenon.load("out.onnx") == model


def test_assumptions_are_reported_and_saved(tenon):
    model = tenon.model("g (float[N] x) => (float[?] y) { y = Neg (x) }")
    report = tenon.json("optimize", model, "out.onnx", "--assume", "N<=8")
    assert report["assumptions"] == ["N <= 8"]
    saved = {entry.key: entry.value for entry in tenon.load("out.onnx").metadata_props}
    assert saved == {"tenon.assumptions": "N <= 8"}


def test_overridable_weights_are_pointed_out_and_can_be_frozen(tenon):
    model = tenon.model("g (float x, float w = {2}) => (float y) { k = Sin (w) y = Mul (x, k) }")
    assert "--freeze-initializers" in tenon("optimize", model).stderr
    assert tenon.json("optimize", model, "out.onnx", "--freeze-initializers")["nodes_after"] == 1
    assert names(tenon.load("out.onnx").graph.input) == ["x"]


def test_verbose_lists_what_was_made_and_declined(tenon):
    model = tenon.model("""g (float[N] x) => (float[?] y) <int64[1] a = {0}, int64[1] b = {-1}> {
        t = Identity (x)  y = Slice (t, a, b) }""")
    report = tenon.json("optimize", model, "-v")
    assert report["rewrites"] == [
        {"transformer": "IdentityElimination", "path": "main/Identity 't'"}
    ]
    refusal = {
        "transformer": "SliceElimination",
        "reason": "it may drop elements",
        "path": "main/Slice 'y'",
    }
    assert refusal in report["declined"]


def test_a_sub_model_finds_its_own_boundary(tenon):
    model = tenon.model(TWO_STAGES)
    result = tenon("optimize", model, "-o", "out.onnx", "--cut-at", "a", "--outputs-only", "b")
    assert "also needs the input 'shift'" in result.stderr
    part = tenon.load("out.onnx")
    onnx.checker.check_model(part, full_check=True)
    assert (names(part.graph.input), names(part.graph.output)) == (["shift", "a"], ["b"])
    assert [node.op_type for node in part.graph.node] == ["Add"]
    assert "did you mean 'shift'" in tenon("optimize", model, "--cut-at", "shif", status=1).stderr
    result = tenon("optimize", model, "--cut-at", "a", "--outputs-only", "z", status=1)
    assert "no output depends on 'a'" in result.stderr


def test_raising_the_opset_keeps_how_an_old_resize_samples(tenon):
    model = tenon.model(
        """g (float[1, 1, 2, W] x) => (float[?, ?, ?, ?] y) <float[4] s = {1, 1, 1, 2.5}> {
          y = Resize <mode = "linear"> (x, s) }""",
        opset=10,
    )
    assert tenon("optimize", model, "out.onnx", "--opset", 20).stderr == ""
    after = tenon.load("out.onnx")
    onnx.checker.check_model(after)
    assert after.opset_import[0].version == 20
    (y,) = ReferenceEvaluator(after).run(None, {"x": np.array([[[[0, 5], [0, 5]]]], np.float32)})
    np.testing.assert_allclose(y[0, 0, 0], [0, 2, 4, 5, 5])
    assert "can be 7 to 29, not 6" in tenon("optimize", model, "--opset", 6, status=1).stderr


def test_exit_status_tells_wrong_usage_from_a_bad_model(tenon):
    tenon("optimize", status=2)
    tenon("optimize", EXAMPLE, "--level", "best", status=2)
    tenon("optimize", EXAMPLE, "--dim", "batch", status=2)
    assert "no such file" in tenon("optimize", "absent.onnx", status=1).stderr
    assert "did you mean 'batch'" in tenon("optimize", EXAMPLE, "--dim", "bach=1", status=1).stderr


def test_passes_lists_names_that_the_options_take(tenon):
    listed = [entry["name"] for entry in tenon.json("passes")["passes"]]
    assert "SliceElimination" in listed
    report = tenon.json("optimize", EXAMPLE, "--passes", "SliceElimination,IdentityElimination")
    assert report["nodes_before"] - report["nodes_after"] == 2


def test_a_transformer_of_level_all_is_refused_since_its_result_cannot_be_saved(tenon):
    lowering = next(p["name"] for p in tenon.json("passes")["passes"] if p["level"] == "all")
    for level in ("extended", "all"):
        words = ("optimize", EXAMPLE, "out.onnx", "--passes", lowering, "--level", level)
        assert f"{lowering} makes operators that only tenon runs" in tenon(*words, status=1).stderr
    assert not (tenon.folder / "out.onnx").exists()
    tenon("run", EXAMPLE, "--random", "--passes", lowering)


def test_merged_sequences_are_saved_validly_where_identity_takes_none(tenon):
    graph = """g (float[2] x) => (seq(float[2]) a, seq(float[2]) b) {
      b_item = Neg (x)  a = SequenceConstruct (x, b_item)  b = SequenceConstruct (x, b_item)
    }"""
    tenon("optimize", tenon.model(graph, opset=13), "out.onnx")
    after = tenon.load("out.onnx")
    onnx.checker.check_model(after, full_check=True)
    assert tenon.json("diff", "model.onnx", "out.onnx")["agreed_on"]


def test_the_outputs_of_a_scan_body_keep_a_rank_that_is_only_declared(tenon):
    graph = """g (float[] start, float[] x) => (float[2] y) {
      y = Scan <num_scan_inputs = 1, body = b (float[] sum, float[] item) => (float[2] next) {
        next = Add (sum, item)
      }> (start, x)
    }"""
    tenon("optimize", tenon.model(graph), "out.onnx")
    (scan,) = tenon.load("out.onnx").graph.node
    (output,) = helper.get_node_attr_value(scan, "body").output
    assert len(output.type.tensor_type.shape.dim) == 1
