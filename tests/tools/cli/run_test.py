import json

import numpy as np
import onnx
import pytest
from onnx import numpy_helper

DIFFERENCE = "g (float[N, M] a, float[N, M] b) => (float[?, ?] y) { y = Sub (a, b) }"
MATRIX = np.arange(6, dtype=np.float32).reshape(2, 3)


def test_a_data_set_goes_by_name_and_else_by_position(tenon):
    model = tenon.model(DIFFERENCE)
    for names, expected in ((["b", "a"], -MATRIX), (["", ""], MATRIX)):
        for index, (name, values) in enumerate(zip(names, [2 * MATRIX, MATRIX], strict=True)):
            onnx.save_tensor(
                numpy_helper.from_array(values, name), tenon.folder / f"input_{index}.pb"
            )
        report = tenon.json("run", model, "--inputs", ".", "--outputs", "out", "--repeat", 3)
        output = onnx.load_tensor(tenon.folder / "out" / "output_0.pb")
        assert (output.name, len(report["run_ms"])) == ("y", 3)
        np.testing.assert_array_equal(numpy_helper.to_array(output), expected)


@pytest.mark.parametrize("stored", [MATRIX, np.asfortranarray(MATRIX), MATRIX.astype(">f4")])
def test_reads_and_writes_npy(tenon, stored):
    np.save(tenon.folder / "a.npy", stored)
    np.save(tenon.folder / "b.npy", np.ones((2, 3), np.float32))
    inputs = ["--input", "a=a.npy", "--input", "b=b.npy"]
    tenon("run", tenon.model(DIFFERENCE), *inputs, "--outputs", ".", "--output-format", "npy")
    np.testing.assert_array_equal(np.load(tenon.folder / "output_0.npy"), MATRIX - 1)


def test_a_bad_npy_is_named(tenon):
    model = tenon.model(DIFFERENCE)
    path = tenon.folder / "a.npy"
    np.save(path, MATRIX)
    path.write_bytes(path.read_bytes()[:-1])
    assert "a.npy: it is truncated" in tenon("run", model, "--input", "a=a.npy", status=1).stderr
    np.save(path, MATRIX.astype(np.float64))
    error = tenon("run", model, "--input", "a=a.npy", "--random", status=1).stderr
    assert "the input 'a' is double[2, 3], and must be float[N, M]" in error


def test_random_inputs_fit_the_given_ones_and_the_requirements(tenon):
    np.save(tenon.folder / "a.npy", MATRIX)
    report = tenon.json("run", tenon.model(DIFFERENCE), "--input", "a=a.npy", "--random")
    assert report["outputs"] == {"y": "float[2, 3]"}
    rows = "g (float[N] x) => (float[?, ?] y) <int64[2] s = {-1, 32}> { y = Reshape (x, s) }"
    assert tenon.json("run", tenon.model(rows), "--random")["outputs"] == {"y": "float[1, 32]"}


def test_the_profile_is_a_trace_and_a_summary(tenon):
    report = tenon.json(
        "run", tenon.model(DIFFERENCE), "--random", "--repeat", 2, "--profile", "trace.json"
    )
    assert [(entry["name"], entry["calls"]) for entry in report["operators"]] == [("Sub", 2)]
    events = json.loads((tenon.folder / "trace.json").read_text())["traceEvents"]
    assert [event["args"]["path"] for event in events] == ["main/Sub 'y'"] * 2


@pytest.mark.parametrize("save", [np.savez, np.savez_compressed])
def test_reads_npz(tenon, save):
    model, path = tenon.model(DIFFERENCE), tenon.folder / "all.npz"
    save(path, b=MATRIX, notes=np.array([None]), a=3 * MATRIX)
    tenon("run", model, "--inputs", path.name, "--outputs", ".", "--output-format", "npy")
    np.testing.assert_array_equal(np.load(tenon.folder / "output_0.npy"), 2 * MATRIX)
    assert tenon.json("optimize", model, "--inputs", path.name)["violations"] == []
    whole = path.read_bytes()
    path.write_bytes(whole[:-30])
    assert (
        "all.npz: it is not a folder or a whole .npz"
        in tenon("run", model, "--inputs", path.name, status=1).stderr
    )
    path.write_bytes(whole[:100] + bytes([whole[100] ^ 1]) + whole[101:])
    assert "all.npz: b.npy: " in tenon("run", model, "--inputs", path.name, status=1).stderr


@pytest.mark.parametrize("kind", ["<U4", ">U4", "S"])
def test_reads_strings_from_npy(tenon, kind):
    words = np.array([["a", ""], ["día😀", "b"]])
    stored = np.char.encode(words, "utf-8") if kind == "S" else words.astype(kind)
    np.save(tenon.folder / "x.npy", np.asfortranarray(stored))
    model = tenon.model("g (string[2, 2] x) => (string[2, 2] y) { y = Identity (x) }")
    tenon("run", model, "--inputs", ".", "--outputs", ".")
    assert (
        numpy_helper.to_array(onnx.load_tensor(tenon.folder / "output_0.pb")).tolist()
        == words.tolist()
    )


def test_reads_and_writes_maps(tenon):
    model = onnx.parser.parse_model("""<ir_version: 8, opset_import: ["" : 18, "ai.onnx.ml" : 1]>
      g (map(string, float) x) => (seq(map(int64, float)) y) {
        v = ai.onnx.ml.DictVectorizer <string_vocabulary = ["a", "b"]> (x)
        y = ai.onnx.ml.ZipMap <classlabels_int64s = [7, 3]> (v)
      }""")
    onnx.save(model, tenon.folder / "model.onnx")
    given = numpy_helper.from_dict({"b": np.array(2, np.float32)}, "x")
    (tenon.folder / "input_0.pb").write_bytes(given.SerializeToString())
    report = tenon.json("run", "model.onnx", "--inputs", ".", "--outputs", ".")
    assert report["outputs"] == {"y": "seq(map(int64, float)) of length 1"}
    written = onnx.SequenceProto.FromString((tenon.folder / "output_0.pb").read_bytes())
    assert numpy_helper.to_list(written) == [{3: 2, 7: 0}]
