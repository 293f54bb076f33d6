"""Record what tf.contrib.image or TensorFlow Addons returns, for test_recorded_functions.py.

Each library needs an environment of its own, and this script must stay valid Python 3.7:

    python3.7 -m venv tf1 && tf1/bin/pip install tensorflow==1.15.5 'protobuf<3.21'
    tf1/bin/python tools/record_image_functions.py contrib

    python3.11 -m venv tfa && tfa/bin/pip install tensorflow-addons==0.23.0 'tensorflow==2.15.*'
    tfa/bin/python tools/record_image_functions.py addons

Addons needs the full `tensorflow` package: `tensorflow-cpu` will not do.
"""

from __future__ import annotations

import argparse
import inspect
import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf
from function_cases import addons_cases, contrib_cases

FOLDER = Path(__file__).resolve().parent.parent / "tests/data/functions"


def load_contrib() -> tuple[str, list, dict]:
    """Return the version, the modules that hold the functions, and the ops by pixgraph's names."""
    tf.compat.v1.enable_eager_execution()
    from tensorflow.contrib import image, resampler
    from tensorflow.contrib.image.python.ops import distort_image_ops, image_ops
    from tensorflow.contrib.resampler.ops import gen_resampler_ops

    ops = {
        "AdjustHsvInYiq": distort_image_ops.gen_distort_image_ops.adjust_hsv_in_yiq,
        "Resampler": gen_resampler_ops.resampler,
        "ResamplerGrad": gen_resampler_ops.resampler_grad,
    }
    return tf.__version__, [image, image_ops, distort_image_ops, resampler], ops


def load_addons() -> tuple[str, list, dict]:
    import tensorflow_addons as tfa
    from tensorflow_addons.image import distance_transform, distort_image_ops, resampler_ops

    colour, resampling = distort_image_ops._distort_image_so.ops, resampler_ops._resampler_so.ops
    distances = distance_transform._image_so.ops
    ops = {
        "AddonsAdjustHsvInYiq": colour.addons_adjust_hsv_in_yiq,
        "AddonsEuclideanDistanceTransform": distances.addons_euclidean_distance_transform,
        "AddonsResampler": resampling.addons_resampler,
        "AddonsResamplerGrad": resampling.addons_resampler_grad,
    }
    return f"{tf.__version__}, Addons {tfa.__version__}", [tfa.image, tfa.image.transform_ops], ops


def apply(function: Callable, case: dict) -> list:
    if "global_seed" in case:
        tf.compat.v1.set_random_seed(case["global_seed"])
    args, kwargs = tf.nest.map_structure(
        lambda x: tf.constant(x) if isinstance(x, np.ndarray) else x, (case["args"], case["kwargs"])
    )
    return tf.nest.flatten(function(*args, **kwargs))


def run(function: Callable, case: dict) -> dict:
    """Return the case with its outputs, or as it is once the library has refused it."""
    try:
        case = {**case, "outputs": [x.numpy() for x in apply(function, case)]}
    except Exception:
        if "error" in case:
            return case
        raise
    assert "error" not in case, f"This call was accepted: {case}"
    if "global_seed" in case:  # Draws with one seed share a stream eagerly, but not in a graph.
        traced = tf.function(lambda: apply(function, case), autograph=False)
        case["graph_outputs"] = [x.numpy() for x in traced()]
    return case


def signature(function: Callable) -> list[list]:
    """Return [name] or [name, default] for each parameter."""
    return [
        ["*" * (p.kind == p.VAR_POSITIONAL) + p.name, *[p.default] * (p.default is not p.empty)]
        for p in inspect.signature(function).parameters.values()
    ]


def save(path: Path, version: str, signatures: dict, cases: list[dict]) -> None:
    arrays = {}

    def encode(value: Any) -> dict:
        if isinstance(value, tf.DType):
            return {"type": value.name}
        content = (value.dtype.name, value.shape, value.tobytes())
        key, _ = arrays.setdefault(content, (str(len(arrays)), value.copy()))
        return {"dtype": value.dtype.name, "key": key}

    def line(value: Any) -> str:
        return json.dumps(value, default=encode)

    parameters = ",\n".join(f"{line(name)}: {line(row)}" for name, row in signatures.items())
    calls = ",\n".join(map(line, cases))
    path.with_suffix(".json").write_text(
        f'{{"recorded_with": {line(version)},\n'
        f'"signatures": {{\n{parameters}\n}},\n"cases": [\n{calls}\n]}}\n'
    )
    np.savez_compressed(path.with_suffix(".npz"), **dict(arrays.values()))


def record(path: Path, load: Callable, cases: list[dict]) -> None:
    version, modules, ops = load()
    functions = {
        name: next(getattr(module, name) for module in modules if hasattr(module, name))
        for name in sorted({case["function"] for case in cases} - set(ops))
    }
    signatures = {name: signature(function) for name, function in functions.items()}
    functions.update(ops)
    save(path, version, signatures, [run(functions[case["function"]], case) for case in cases])


if __name__ == "__main__":
    libraries = {"contrib": (load_contrib, contrib_cases), "addons": (load_addons, addons_cases)}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("library", choices=libraries)
    library = parser.parse_args().library
    load, cases = libraries[library]
    record(FOLDER / library, load, list(cases()))
