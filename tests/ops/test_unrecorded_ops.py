"""Ops that cannot be recorded: contrib's, and those that give variants, zipped bytes or a time."""

import io
import itertools
import time

import numpy as np
import pytest
from PIL import Image

import pixgraph as pg
from pixgraph._src.core.registry import ops
from pixgraph._src.proto.summary_pb2 import Summary

NESTED = [[[1, 2], []], [], [[3], [4, 5, 6], [7]]]
SPLITS, VALUES = [np.int64([0, 2, 2, 5]), np.int64([0, 2, 2, 3, 6, 7])], np.int32(range(1, 8))


def as_lists(variants, rank):
    nested_splits, values = ops.RaggedTensorFromVariant(
        variants, input_ragged_rank=-1, output_ragged_rank=rank, Tvalues=pg.int32
    )
    rows = values.numpy().tolist()
    for splits in reversed(nested_splits):
        rows = [rows[start:stop] for start, stop in itertools.pairwise(splits.numpy())]
    return rows


def test_ragged_variants():
    whole = ops.RaggedTensorToVariant(SPLITS, VALUES, batched_input=False)
    assert as_lists(whole, 2) == NESTED
    rows = ops.RaggedTensorToVariant(SPLITS, VALUES, batched_input=True)
    assert [as_lists(rows[index], 1) for index in range(3)] == NESTED
    assert as_lists(rows[::-1], 2) == NESTED[::-1]
    assert as_lists(pg.reshape(rows, [3, 1]), 3) == [[row] for row in NESTED]
    with pytest.raises(pg.errors.InvalidArgumentError, match="of ragged rank 1"):
        as_lists(whole, 1)


def test_image_summary():
    images = np.float32([[0, 1, 5], [-2, 1, np.nan], [0, 0, 0]]).reshape(3, 1, 3, 1)
    summary = pg.raw_ops.ImageSummary(tag="x", tensor=images, max_images=2)
    shown = {
        value.tag: np.asarray(Image.open(io.BytesIO(value.image.encoded_image_string))).tolist()
        for value in Summary.FromString(summary.numpy()).value
    }
    assert shown == {"x/image/0": [[0, 51, 255]], "x/image/1": [[1, 191, 255]]}


def test_timestamp():
    before = time.time()
    assert before <= ops.Timestamp().numpy() <= time.time()


def test_sparse_variants():
    parts = np.int64([[0, 1], [2, 0], [2, 3]]), np.int32([5, 6, 7]), np.int64([3, 4])
    rows = ops.SerializeManySparse(*parts, out_type="variant")
    whole = ops.SerializeSparse(*parts, out_type="variant")
    for packed, expected in [(rows, parts), (whole, parts), (rows[2], ([[0], [3]], [6, 7], [4]))]:
        found = ops.DeserializeSparse(packed, dtype=pg.int32)
        np.testing.assert_equal([part.numpy() for part in found], list(expected))


@pytest.mark.parametrize("name", ["GatherTree", "Addons>GatherTree"])
def test_beams_are_followed_back_as_contrib_does(name):
    ids = np.int32([[1, 2, 3], [4, 5, 0], [7, 8, 9]])[:, None].repeat(3, 1)
    parents = np.int32([[0, 0, 0], [1, 2, 0], [2, 0, 1]])[:, None].repeat(3, 1)
    beams = getattr(ops, name)(ids, parents, [9, 2, 0], 0).numpy().transpose(1, 2, 0)
    whole, cut = [[1, 0, 0], [2, 4, 8], [3, 5, 9]], [[2, 4, 0], [3, 5, 0], [1, 0, 0]]
    assert beams.tolist() == [whole, cut, [[0] * 3] * 3]
    with pytest.raises(pg.errors.InvalidArgumentError, match="from 0 to 2, got -1"):
        getattr(ops, name)(ids, parents - 1, [3, 3, 3], 0)
