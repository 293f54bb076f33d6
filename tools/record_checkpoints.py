"""Have TensorFlow write the checkpoints in tests/data/checkpoints.

Run it with TensorFlow 1.15, and then with TensorFlow 2 and pixgraph. Each writes its own folders.
"""

import os
import shutil
import sys
import tempfile
from pathlib import Path

import numpy as np
import tensorflow as tf

TESTS = Path(__file__).resolve().parent.parent / "tests"
FOLDER = TESTS / "data/checkpoints"
sys.path.insert(0, str(TESTS / "checkpoints"))

import contents  # noqa: E402

v1 = tf.compat.v1


def rows(dtypes):
    """Return a name, a shape and slice, and a tensor, for each thing to save."""
    found = [(name, "", value) for name, value in contents.whole_tensors(dtypes).items()]
    for name, (value, parts) in contents.PARTITIONED.items():
        found += [(name, contents.shape_and_slice(value, x), contents.cut(value, x)) for x in parts]
    return [(name, part, tf.constant(value)) for name, part, value in found]


def save_bundle(prefix, some_rows):
    names, parts, values = map(list, zip(*some_rows))  # noqa: B905
    return tf.raw_ops.SaveV2(
        prefix=prefix, tensor_names=names, shape_and_slices=parts, tensors=values
    )


def save_v1(filename, some_rows):
    names, parts, values = map(list, zip(*some_rows))  # noqa: B905
    return tf.raw_ops.SaveSlices(
        filename=filename, tensor_names=names, shapes_and_slices=parts, data=values
    )


def fresh(name):
    shutil.rmtree(FOLDER / name, ignore_errors=True)
    (FOLDER / name).mkdir(parents=True)
    return name + "/model.ckpt-7"


def record_with_tensorflow_1(session):
    every = rows(contents.V1_DTYPES)
    session.run(save_v1(fresh("v1"), every))
    prefix = fresh("v1_sharded")
    for shard in range(2):
        session.run(save_v1(f"{prefix}-{shard:05}-of-00002", every[shard::2]))
    with tempfile.TemporaryDirectory() as scratch:
        parts = [f"{scratch}/{shard}" for shard in range(3)]
        session.run([save_bundle(part, every[i::3]) for i, part in enumerate(parts)])
        merged = f"{scratch}/merged/model.ckpt-7"
        session.run(
            tf.raw_ops.MergeV2Checkpoints(checkpoint_prefixes=parts, destination_prefix=merged)
        )
        fresh("sharded")
        for file in Path(merged).parent.iterdir():
            shutil.copy(file, "sharded")
    for name, ending in [("v1", ""), ("v1_sharded", "-?????-of-00002"), ("sharded", "")]:
        v1.train.update_checkpoint_state(name, f"/elsewhere/{name}/model.ckpt-7{ending}")


def record_with_tensorflow_2(session):
    import forging

    session.run(save_bundle(fresh("bundle"), rows(contents.BUNDLE_DTYPES)))
    rare = [
        ("bfloat16", "", tf.cast(contents.GRID, tf.bfloat16)),
        ("float8_e5m2", "", tf.cast(contents.GRID % 8.0, tf.dtypes.experimental.float8_e5m2)),
        ("qint8", "", tf.constant(contents.GRID.astype("int8"), tf.qint8)),
        ("variant", "", tf.raw_ops.OptionalNone()),
    ]
    session.run(save_bundle(fresh("rare_dtypes"), rare))

    # No release at hand writes these, so they are converted, and TensorFlow must read them.
    def copy(source, name):
        prefix = fresh(name)
        for file in Path(source).glob("model.*"):
            shutil.copy(file, name)
        return prefix

    def confirm(prefix, expected):
        for name, value in expected.items():
            if name == "words":  # TensorFlow cannot join slices of strings.
                continue
            (read,) = tf.raw_ops.RestoreV2(
                prefix=prefix,
                tensor_names=[name],
                shape_and_slices=[""],
                dtypes=[tf.as_dtype(value.dtype)],
            )
            assert np.array_equal(np.array(session.run(read), value.dtype), value), name

    expected = contents.tensors(contents.BUNDLE_DTYPES)
    prefix = copy("bundle", "snappy")
    index = Path(f"{prefix}.index")
    forging.write_table(index, forging.read_table(index), forging.snappy)
    confirm(prefix, expected)

    prefix = copy("v1", "v1_snappy")
    forging.write_table(Path(prefix), forging.read_table(Path(prefix)), forging.snappy, 3)
    confirm(prefix, contents.tensors(contents.V1_DTYPES))

    prefix = copy("bundle", "big_endian")
    forging.make_big_endian(Path(f"{prefix}.index"), Path(f"{prefix}.data-00000-of-00001"))
    confirm(prefix, {name: x for name, x in expected.items() if x.dtype != object})


FOLDER.mkdir(exist_ok=True)
os.chdir(FOLDER)
with tf.Graph().as_default(), v1.Session() as session:
    (record_with_tensorflow_1 if tf.__version__ < "2" else record_with_tensorflow_2)(session)
