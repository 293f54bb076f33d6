"""Apply TensorFlow's own file of overrides, from the folder of recordings, and call the result."""

import runpy
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np


def generate(*arguments: object) -> dict:
    with tempfile.TemporaryDirectory() as folder:
        out = Path(folder, "made.py")
        command = [sys.executable, "-m", "pixgraph", "opgen", *arguments, "--out", out]
        subprocess.run(command, check=True)
        return runpy.run_path(out)


def check(made: dict) -> None:
    equal = np.testing.assert_array_equal
    equal(made["concat"]([[1], [2]], axis=0), [1, 2])
    equal(made["ReduceSum"](input=[[1, 2]], axis=1), [3])
    equal(made["where3"]([True, False], x=[1, 2], y=[3, 4]), [1, 4])
    equal(made["top_k"]([3, 9, 5], 2).indices, [1, 2])
    equal(made["adjust_contrast"]([[[0.0], [2.0]]], 2.0), [[[-1], [3]]])
    equal(made["_relu_grad"]([5.0, 5.0], [-1.0, 1.0]), [0, 5])
    assert made["Mul"] is made["Multiply"]
    assert not {"ConcatV2", "ReluGrad", "_ReluGrad", "Pack"}.intersection(made["__all__"])


def main() -> None:
    folder = Path(sys.argv[1])
    overrides = "--overrides", folder / "overrides/op_gen_overrides.pbtxt"
    check(generate(folder / "op_defs.pbtxt", *overrides))
    check(generate(*overrides))


if __name__ == "__main__":
    main()
