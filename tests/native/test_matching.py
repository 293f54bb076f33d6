import numpy as np
import pytest

import pixgraph as pg


@pytest.fixture
def match(check):
    def run(distances, rows=-1, top_k=-1):
        distances = np.asarray(distances, np.float32)
        return [
            x.tolist() for x in check("BipartiteMatch", distances, np.float32(rows), top_k=top_k)
        ]

    return run


@pytest.mark.parametrize(
    "values", [None, [0], [0, 1, 2], [1, np.nan], [np.inf, -np.inf, np.nan, 0, -0.0]]
)
def test_every_width(match, rng, values):
    for columns in range(71):
        shape = rng.integers(0, 140), columns
        distances = rng.random(shape) if values is None else rng.choice(values, shape)
        match(distances)
        match(distances, rows=shape[0] // 2, top_k=columns % 7)


def test_ties_go_to_the_lowest_row_and_then_column(match):
    assert match(np.zeros((3, 4))) == [[0, 1, 2], [0, 1, 2, -1]]
    assert match([[5, 1], [1, 1]], top_k=1) == [[1, -1], [-1, 0]]


def test_nan_never_matches(match):
    assert match([[np.nan, 3], [np.nan, 1]]) == [[-1, 1], [-1, 1]]


def test_a_chain_through_every_row(match):
    steps = np.arange(60)
    distances = np.full((60, 60), 1000.0)
    distances[steps, steps], distances[steps[1:], steps[:-1]] = -2 * steps, 1 - 2 * steps[1:]
    assert match(distances)[0] == steps.tolist()


def test_awkward_arrays(match, rng, awkward):
    match(awkward(rng.random((9, 12), np.float32)))


@pytest.mark.parametrize("rows", [3, np.nan, np.inf])
def test_more_rows_than_exist_are_refused(rows):
    with pytest.raises(pg.errors.InvalidArgumentError, match="at most the 2 rows"):
        pg.contrib.image.gen_image_ops.bipartite_match(np.zeros((2, 2), np.float32), rows)
