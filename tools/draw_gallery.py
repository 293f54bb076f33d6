"""Draw the pictures of docs/gallery.md. Each caption names the function that made its tile."""

import argparse
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFont

import pixgraph as pg
import pixgraph.addons as tfa

HEIGHT, WIDTH = 135, 180
COLUMNS, GAP, CAPTION = 5, 8, 36
PALETTE = np.uint8(
    [[102, 194, 165], [252, 141, 98], [141, 160, 203], [231, 138, 195], [255, 217, 47]]
)

Tiles = Iterator[tuple[str, object]]


def draw_scene(scale: int = 4) -> np.ndarray:
    """A house under a sun, with a striped awning that shows aliasing."""
    sky = np.linspace([70, 130, 220], [205, 230, 250], HEIGHT * scale)[:, None]
    image = Image.fromarray(np.uint8(sky.repeat(WIDTH * scale, axis=1)))
    draw = ImageDraw.Draw(image)

    def at(*numbers: float) -> list[float]:
        return [scale * number for number in numbers]

    draw.ellipse(at(132, 12, 164, 44), "#ffd23e")
    draw.ellipse(at(70, 84, 260, 200), "#58a84e")
    draw.ellipse(at(-70, 98, 150, 200), "#3d8b45")
    draw.rectangle(at(30, 62, 98, 114), "#f5ead2")
    draw.polygon(at(22, 62, 64, 26, 106, 62), "#c8452e")
    draw.rectangle(at(38, 82, 53, 114), "#5b3a29")
    draw.rectangle(at(66, 82, 88, 100), "#27496d")
    for stripe in range(16):
        draw.rectangle(
            at(61 + 2 * stripe, 72, 63 + 2 * stripe, 82), ["#7a1f5c", "white"][stripe % 2]
        )
    draw.rectangle(at(138, 82, 142, 108), "#5b3a29")
    draw.ellipse(at(124, 56, 156, 90), "#1f6b3a")
    return np.asarray(image.reduce(scale))


SCENE = draw_scene()
FLOATS = pg.image.convert_image_dtype(SCENE, pg.float32)


def resizing() -> Tiles:
    yield "the picture", SCENE
    for antialias in (False, True):
        small = pg.image.resize(FLOATS, [36, 48], antialias=antialias)
        yield f"resize, antialias={antialias}", pg.image.resize(small, [HEIGHT, WIDTH], "nearest")
    yield "resize_with_pad", pg.image.resize_with_pad(FLOATS, HEIGHT, 110)
    yield (
        "crop_and_resize",
        pg.image.crop_and_resize([FLOATS], [[0.1, 0.7, 0.9, -0.1]], [0], [HEIGHT, WIDTH])[0],
    )
    detail = pg.image.crop_to_bounding_box(FLOATS, 56, 86, 18, 24)
    yield "crop_to_bounding_box", detail
    for method in (
        "nearest",
        "area",
        "bilinear",
        "gaussian",
        "mitchellcubic",
        "bicubic",
        "lanczos3",
        "lanczos5",
    ):
        yield f"resize, {method}", pg.image.resize(detail, [HEIGHT, WIDTH], method)
    yield "rot90", pg.image.resize_with_crop_or_pad(pg.image.rot90(SCENE), HEIGHT, HEIGHT)


def warping() -> Tiles:
    yield "rotate", tfa.image.rotate(SCENE, 0.4, "bilinear")
    for mode in ("constant", "nearest", "reflect", "wrap"):
        far_view = [1.7, 0.3, -75, -0.1, 1.9, -40, 0.001, 0.002]
        yield f"transform, {mode}", tfa.image.transform(SCENE, far_view, "bilinear", mode)
    yield "translate", tfa.image.translate(SCENE, [30, -15])
    yield "shear_x", tfa.image.shear_x(SCENE, 0.4, 128)
    rows, columns = np.indices([HEIGHT, WIDTH], np.float32)
    ripples = 3 * np.sin(np.dstack([columns, rows]) / 6)
    yield "dense_image_warp", tfa.image.dense_image_warp([FLOATS], [ripples])[0]
    pulled, _ = tfa.image.sparse_image_warp(
        FLOATS, [[[26.0, 64]]], [[[12.0, 95]]], num_boundary_points=2
    )
    yield "sparse_image_warp", pulled
    angle, radius = columns / WIDTH * 2 * np.pi, rows * 0.6
    polar = np.dstack([90 + radius * np.cos(angle), 67 + radius * np.sin(angle)])
    yield "resampler", tfa.image.resampler([FLOATS], [polar])[0]


def colour() -> Tiles:
    yield "adjust_brightness", pg.image.adjust_brightness(SCENE, 0.25)
    yield "adjust_contrast", pg.image.adjust_contrast(SCENE, 1.8)
    yield "adjust_gamma", pg.image.adjust_gamma(SCENE, 2.5)
    yield "adjust_hue", pg.image.adjust_hue(SCENE, 0.3)
    yield "adjust_saturation", pg.image.adjust_saturation(SCENE, 0.35)
    yield "adjust_hsv_in_yiq", tfa.image.adjust_hsv_in_yiq(FLOATS, 2)
    yield "rgb_to_grayscale", pg.image.rgb_to_grayscale(SCENE)
    yield "rgb_to_hsv", pg.image.rgb_to_hsv(FLOATS)
    yield "rgb_to_yuv", pg.image.rgb_to_yuv(FLOATS) + np.array([0, 0.5, 0.5])
    yield "equalize", tfa.image.equalize(SCENE)


def filtering() -> Tiles:
    speckled = pg.where(pg.random.stateless_uniform([HEIGHT, WIDTH, 1], [1, 2]) < 0.1, 0, SCENE)
    yield "with speckles", speckled
    yield "median_filter2d", tfa.image.median_filter2d(speckled)
    yield "mean_filter2d", tfa.image.mean_filter2d(speckled, 5)
    yield "gaussian_filter2d", tfa.image.gaussian_filter2d(speckled, 11, 2.0)
    yield "sharpness", tfa.image.sharpness(SCENE, 6)
    edges = pg.image.sobel_edges(pg.image.rgb_to_grayscale([FLOATS]))[0]
    yield "sobel_edges, dy", edges[..., 0] / 2 + 0.5
    yield "image_gradients, dx", pg.image.image_gradients([FLOATS])[1][0] + 0.5
    yield (
        "ssim, return_index_map",
        pg.image.ssim(SCENE, tfa.image.mean_filter2d(SCENE, 5), 255, return_index_map=True),
    )
    yield "cutout", tfa.image.cutout([SCENE], 50, [60, 100], 128)[0]
    yield "blend", tfa.image.blend(SCENE, pg.image.flip_left_right(SCENE), 0.4) / 255


def regions_and_boxes() -> Tiles:
    mask = (
        pg.image.resize(pg.random.stateless_normal([7, 9, 1], [3, 4]), [HEIGHT, WIDTH], "bicubic")
        > 0.5
    )
    labels = tfa.image.connected_components(mask[..., 0]).numpy()
    coloured = PALETTE[labels % len(PALETTE)] * (labels > 0)[..., None]
    yield "connected_components", coloured
    corners = (tfa.image.region_properties(labels).boxes.numpy() - [0, 0, 1, 1]) / (
        [HEIGHT - 1, WIDTH - 1] * 2
    )
    yield (
        "region_properties",
        pg.image.draw_bounding_boxes([np.float32(coloured / 255)], [corners], [[1, 1, 1]])[0],
    )
    depths = tfa.image.euclidean_dist_transform(pg.cast(mask, pg.uint8))
    yield "euclidean_dist_transform", depths / pg.reduce_max(depths)

    objects = np.float32(
        [[0.18, 0.11, 0.86, 0.6], [0.08, 0.72, 0.34, 0.92], [0.4, 0.68, 0.82, 0.88]]
    )
    errors = pg.random.stateless_normal([8, 3, 4], [5, 6], stddev=0.02)
    boxes, scores = (
        pg.reshape(errors + objects, [-1, 4]),
        pg.reshape(-pg.reduce_max(abs(errors), -1), [-1]),
    )
    kept = pg.gather(boxes, pg.image.non_max_suppression(boxes, scores, 10, 0.3))
    for caption, shown in [("draw_bounding_boxes", boxes), ("non_max_suppression", kept)]:
        yield caption, pg.image.draw_bounding_boxes([FLOATS], [shown], [[0.1, 0.1, 0.1]])[0]


def draw_sheet(tiles: Tiles) -> Image.Image:
    named = list(tiles)
    across, down = WIDTH + GAP, HEIGHT + CAPTION
    sheet = Image.new(
        "RGB", (GAP + COLUMNS * across, GAP + -(-len(named) // COLUMNS) * down), "white"
    )
    for index, (caption, pixels) in enumerate(named):
        left, top = GAP + index % COLUMNS * across, GAP + index // COLUMNS * down
        tile = Image.fromarray(
            pg.image.convert_image_dtype(pixels, pg.uint8, True).numpy().squeeze()
        )
        sheet.paste(tile, (left + (WIDTH - tile.width) // 2, top + (HEIGHT - tile.height) // 2))
        place = left + WIDTH / 2, top + HEIGHT + 6
        ImageDraw.Draw(sheet).text(
            place, caption, "#22252b", ImageFont.load_default(14), anchor="ma"
        )
    return sheet


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "folder", nargs="?", type=Path, default=Path(__file__).parent.parent / "docs/gallery"
    )
    folder = parser.parse_args().folder
    for section in (resizing, warping, colour, filtering, regions_and_boxes):
        draw_sheet(section()).save(folder / f"{section.__name__}.png", optimize=True)


if __name__ == "__main__":
    main()
