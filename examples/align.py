"""Align one picture with another, by gradient descent on the eight numbers of a projective warp.

    python examples/align.py                        # Recovers a known warp of a made-up picture.
    python examples/align.py FIXED MOVING --out aligned.png

Descent finds the nearest good fit, so the pictures should be within about a tenth of their size of
each other to begin with.
"""

import argparse

import numpy as np
from PIL import Image

import pixgraph as pg
import pixgraph.addons as tfa

SIDES = (24, 48, 96, 192)  # Coarse pictures first: they have no fine detail to get caught on.
STEPS = 80


def to_pixels(change: pg.Tensor, fixed: pg.Tensor, moving: pg.Tensor) -> pg.Tensor:
    """Make a transform of a change to the identity, in which pictures span -1 to 1.

    In those units one step size suits all eight numbers, and they hold at every resolution.
    """

    def from_units(image: pg.Tensor) -> np.ndarray:
        height, width, _ = image.shape
        return np.float32([[width, 0, width - 1], [0, height, height - 1], [0, 0, 2]]) / 2

    matrix = tfa.image.flat_transforms_to_matrices(change + np.eye(3).ravel()[:8])
    whole = from_units(moving) @ matrix @ np.linalg.inv(from_units(fixed))
    return tfa.image.matrices_to_flat_transforms(whole)[0]


@pg.function
def slope(change: pg.Tensor, fixed: pg.Tensor, moving: pg.Tensor) -> pg.Tensor:
    """Return the gradient of the mean squared difference, where the two pictures overlap."""
    with pg.GradientTape() as tape:
        tape.watch(change)
        transform, size = to_pixels(change, fixed, moving), fixed.shape[:2]
        warped = tfa.image.transform(moving, transform, "bilinear", "nearest", size)
        overlap = tfa.image.transform(pg.ones_like(moving), transform, output_shape=size)
        loss = pg.reduce_sum(overlap * pg.square(warped - fixed)) / pg.reduce_sum(overlap)
    return tape.gradient(loss, change)


def align(fixed: np.ndarray, moving: np.ndarray) -> np.ndarray:
    """Return the transform that warps the RGB picture `moving` onto `fixed`."""
    greys = [pg.image.rgb_to_grayscale(np.float32(image)) for image in (fixed, moving)]
    change = np.zeros(8, np.float32)
    for side in SIDES:
        small = [pg.image.resize(x, [side, side], "gaussian", antialias=True) for x in greys]
        mean = spread = np.zeros_like(change)
        for step in range(STEPS):  # Adam, slowing to a halt.
            gradient = slope(change, *small).numpy()
            mean, spread = 0.8 * mean + 0.2 * gradient, 0.9 * spread + 0.1 * gradient**2
            change = change - (1 - step / STEPS) / (2 * side) * mean / np.sqrt(spread + 1e-20)
    return to_pixels(pg.constant(change), *greys).numpy()


def clouds(height: int, width: int) -> np.ndarray:
    octaves = (pg.random.stateless_uniform([n, n, 3], [n, 0]) for n in (4, 8, 16, 32))
    mixed = pg.add_n([pg.image.resize(noise, [height, width], "bicubic") for noise in octaves])
    return pg.image.convert_image_dtype(mixed / 2 - 0.5, pg.uint8, saturate=True).numpy()


def corner_error(found: np.ndarray, true: np.ndarray, height: int, width: int) -> float:
    """Return how far apart two transforms put a picture's corners at most, in pixels."""
    corners = [[0, width, 0, width], [0, 0, height, height], [1, 1, 1, 1]]
    first, second = (np.append(flat, 1).reshape(3, 3) @ corners for flat in (found, true))
    return float(np.linalg.norm(first[:2] / first[2] - second[:2] / second[2], axis=0).max())


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("pictures", nargs="*", metavar="FIXED MOVING")
    parser.add_argument("--out", help="where to write the moving picture, aligned")
    options = parser.parse_args()
    if len(options.pictures) not in (0, 2):
        parser.error("give two pictures, or none")

    true = np.float32([0.95, 0.12, -6, -0.1, 0.97, 21, 1e-4, -2e-4])
    if options.pictures:
        fixed, moving = (np.asarray(Image.open(path).convert("RGB")) for path in options.pictures)
    else:
        moving = clouds(240, 320)
        fixed = tfa.image.transform(moving, true, "bilinear", "reflect").numpy()
    found = align(fixed, moving)
    print("transform:", *(f"{number:.5g}" for number in found))
    if not options.pictures:
        before, after = (
            corner_error(flat, true, 240, 320) for flat in (np.eye(3).ravel()[:8], found)
        )
        print(f"The corners were up to {before:.1f} pixels out, and are now within {after:.2f}.")
    if options.out:
        aligned = tfa.image.transform(moving, found, "bilinear", output_shape=fixed.shape[:2])
        Image.fromarray(aligned.numpy()).save(options.out)


if __name__ == "__main__":
    main()
