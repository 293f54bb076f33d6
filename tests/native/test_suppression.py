import numpy as np
import pytest


def scattered(rng, count):
    centres, sizes = rng.uniform(0, 300, (count, 2)), np.exp(rng.uniform(0, 5, (count, 2)))
    return np.hstack([centres - sizes / 2, centres + sizes / 2])


def spoilt(rng, count):
    boxes = scattered(rng, count)
    boxes[::5], boxes[::7, 2] = boxes[::5, [2, 3, 0, 1]], boxes[::7, 0]
    boxes.flat[::41], boxes.flat[::43], boxes.flat[::47] = np.nan, np.inf, -3e38
    return boxes


LAYOUTS = {
    "scattered": scattered,
    "spoilt": spoilt,
    "one heap": lambda rng, count: rng.normal([0, 0, 100, 100], 9, (count, 4)),
    "all the same": lambda rng, count: np.tile([0, 0, 1, 1], (count, 1)),
    "in a row": lambda rng, count: np.arange(count)[:, None] * [0, 1, 0, 1] + [0, 0, 1, 3],
    "whole numbers": lambda rng, count: rng.integers(0, 9, (count, 4)),
}


@pytest.fixture
def suppress(check):
    def run(boxes, scores, limit, *numbers):
        inputs = np.float32(boxes), np.float32(scores), np.int32(limit), *np.float32(numbers)
        return check("NonMaxSuppressionV5", *inputs)

    return run


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("threshold", [0, 0.1, 0.5, 0.9, 1])
@pytest.mark.parametrize("ties", [False, True])
def test_enough_boxes_for_a_deep_tree(suppress, rng, layout, threshold, ties):
    scores = np.zeros(900) if ties else rng.normal(size=900)
    suppress(LAYOUTS[layout](rng, 900), scores, 900, threshold, -np.inf, 0)


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("least", [-np.inf, 0.1])
def test_soft(suppress, rng, layout, least):
    suppress(LAYOUTS[layout](rng, 170), rng.uniform(-0.2, 1, 170), 150, 0.5, least, 0.3)


def test_every_count_and_odd_scores(suppress, rng):
    odd = [0, -0.0, 1e-45, 1, 3e38, np.inf, -np.inf, np.nan, -1]
    for count in range(70):
        suppress(scattered(rng, count), rng.choice(odd, count), count % 50, 0.2, -np.inf, 0)


@pytest.mark.parametrize("versions", [1, 5])
def test_classes_and_batches(check, rng, versions, awkward):
    boxes = np.float32(scattered(rng, 3 * 200 * versions)).reshape(3, 200, versions, 4)
    scores = rng.random((3, 200, 5), np.float32).round(1)
    limits, thresholds = np.int32([90, 300]), np.float32([0.3, 0.2])
    check(
        "CombinedNonMaxSuppression",
        awkward(boxes),
        awkward(scores),
        *limits,
        *thresholds,
        clip_boxes=False,
    )


def test_overlaps(check, rng, awkward):
    overlaps, scores = rng.random((80, 80), np.float32) ** 9, rng.random(80, np.float32).round(1)
    check(
        "NonMaxSuppressionWithOverlaps",
        awkward(overlaps),
        scores,
        np.int32(30),
        *np.float32([0.5, 0.1]),
    )
