"""Writes ONNX's node tests into a folder, each as a model and a test data set."""

import sys
import warnings
from pathlib import Path

import numpy as np
import onnx
from onnx import numpy_helper
from onnx.backend.test.case.node import collect_testcases

WRITERS = {"sequence_type": numpy_helper.from_list, "optional_type": numpy_helper.from_optional}


def write(value, declared, path):
    if not isinstance(value, onnx.TensorProto):
        writer = WRITERS.get(declared.type.WhichOneof("value"))
        value = (writer or numpy_helper.from_array)(
            value if writer else np.asarray(value), declared.name
        )
    path.write_bytes(value.SerializeToString())


def main():
    with warnings.catch_warnings(action="ignore"):
        tests = collect_testcases(None)
    for test in tests:
        data = Path(sys.argv[1], test.name, "test_data_set_0")
        data.mkdir(parents=True, exist_ok=True)
        onnx.save(test.model, data.parent / "model.onnx")
        (data.parent / "tolerance.txt").write_text(str(test.rtol))
        graph, (inputs, outputs) = test.model.graph, test.data_sets[0]
        for kind, values in (("input", inputs), ("output", outputs)):
            for index, (value, declared) in enumerate(
                zip(values, getattr(graph, kind), strict=True)
            ):
                write(value, declared, data / f"{kind}_{index}.pb")


if __name__ == "__main__":
    main()
