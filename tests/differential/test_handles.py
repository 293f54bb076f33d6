"""Ops whose results pass through a table, a variant or a PNG. Run with `-m tensorflow`."""

import numpy as np
import pytest

import pixgraph as pg

pytestmark = pytest.mark.tensorflow


@pytest.mark.parametrize("dtype", ["int32", "int64", "float32", "string"])
@pytest.mark.parametrize("key_index", [-2, 0])
def test_table_from_a_file(tf, tmp_path, key_index, dtype):
    (tmp_path / "labels").write_bytes(b"cat,3\r\ndog,4\nowl,5")

    def look_up(library):
        ops = library.raw_ops
        table = ops.AnonymousHashTable(key_dtype="string", value_dtype=dtype)
        ops.InitializeTableFromTextFileV2(
            table_handle=table,
            filename=str(tmp_path / "labels"),
            key_index=key_index,
            value_index=1,
            delimiter=",",
            offset=10,
        )
        default = library.zeros([], dtype)
        keys = ["owl", "cat,3", "dog", "emu"]
        return ops.LookupTableFindV2(table_handle=table, keys=keys, default_value=default).numpy()

    np.testing.assert_array_equal(look_up(pg), look_up(tf), strict=True)


@pytest.mark.parametrize("dtype", [np.uint8, np.float16, np.float32, np.float64])
@pytest.mark.parametrize(("channels", "lowest"), [(1, 0), (3, -9), (4, 0)])
def test_image_summary(tf, dtype, channels, lowest):
    images = np.random.default_rng(0).integers(lowest, 99, (4, 5, 6, channels)).astype(dtype)
    images[0, 0, 0] = 0 if dtype is np.uint8 else np.inf

    def shown(library):
        with library.Graph().as_default(), library.compat.v1.Session() as session:
            summary = session.run(library.raw_ops.ImageSummary(tag="x", tensor=images))
        values = tf.compat.v1.Summary.FromString(summary).value
        return {x.tag: tf.io.decode_png(x.image.encoded_image_string).numpy() for x in values}

    np.testing.assert_equal(shown(pg), shown(tf))
