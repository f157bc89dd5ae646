import numpy as np
import pytest

CHAIN = """g (float[N] x) => (float[N] y) {
  a = Identity (x)
  b = Identity (a)
  c = Identity (b)
  y = Sin (c)
}"""


def test_counts_what_was_validated_and_says_why_not(tenon):
    model = tenon.model("""g (float[2] x, float[3] z, bool c) => (float[2] y) {
      a = Identity (x)
      y = If (c) <then_branch = t () => (float[2] p) { p = Sin (a) },
                  else_branch = e () => (float[2] q) { q = Add (a, z) }>
    }""")
    report = tenon.json("optimize", model)
    assert (report["validated"], report["not_validated"], report["violations"]) == (1, 1, [])
    assert "values: 1 validated, 1 not (-v says why)" in tenon("optimize", model).stdout
    assert "not validated: it rests on the finding" in tenon("optimize", model, "-v").stdout


@pytest.mark.parametrize("command", [["optimize"], ["run", "--random"]])
@pytest.mark.parametrize(
    ("check", "counts", "line"),
    [
        ("off", (0, 3), "3 rewrites, not checked"),
        ("shapes", (0, 3), "values: not checked"),
        ("touched", (3, 0), "values: 3 validated, 0 not\n"),
        ("numeric", (3, 0), "0 not; the whole model gives the same results"),
    ],
)
def test_each_mode_claims_what_it_did(tenon, command, check, counts, line):
    words = [*command, tenon.model(CHAIN), "--check", check]
    report = tenon.json(*words)
    assert (report["validated"], report["not_validated"]) == counts
    assert line in tenon(*words).stdout


def test_optimize_runs_the_whole_model_on_real_inputs(tenon):
    words = ["optimize", tenon.model(CHAIN), "--inputs", "real"]
    assert "real: no such folder" in tenon(*words, status=1).stderr
    (tenon.folder / "real").mkdir()
    assert "it holds none of the model's inputs" in tenon(*words, status=1).stderr
    np.save(tenon.folder / "real/x.npy", np.ones(2, np.float32))
    assert tenon.json(*words)["compared"]
    np.save(tenon.folder / "real/x.npy", np.ones(2, np.int32))
    assert "the input 'x' is int32[2]" in tenon(*words, status=1).stderr


def test_stop_after(tenon):
    model = tenon.model(CHAIN)
    left = [tenon.json("optimize", model, "--stop-after", n)["nodes_after"] for n in range(5)]
    assert left == [4, 3, 2, 1, 1]
    tenon("optimize", model, "--stop-after", "-1", status=2)


def test_dump_after(tenon):
    model = tenon.model(CHAIN)
    tenon("optimize", model, "--dump-after", "IdentityElimination")
    assert tenon.json("optimize", "IdentityElimination.1.onnxtxt")["ops_before"] == {"Sin": 1}
    error = tenon("optimize", model, "--dump-after", "IdentityElimnation", status=1).stderr
    assert "did you mean 'IdentityElimination'?" in error


def test_repro_writes_nothing_without_a_violation(tenon):
    tenon("optimize", tenon.model(CHAIN), "--repro", "out")
    assert not (tenon.folder / "out").exists()


def test_real_inputs_that_break_an_assumption_blame_no_transformer(tenon):
    model = tenon.model("""g (float[n] x) => (float[?] y) <int64[1] a = {0}, int64[1] b = {8}> {
        t = Slice (x, a, b)  y = Neg (t) }""")
    (tenon.folder / "real").mkdir()
    np.save(tenon.folder / "real/x.npy", np.ones(9, np.float32))
    failure = tenon("optimize", model, "--assume", "n<=8", "--inputs", "real", status=1).stderr
    assert "but n = 9 in the input 'x'" in failure
    assert "Slice" not in failure
