"""Measure what a fused pass over 100 million pixels needs beyond its input and its output."""

import sys

from processes import number_and_seconds

MOST_BYTES = 64e6
SCRIPT = """
    import numpy as np, pixgraph as pg

    @pg.function
    def change(x):
        x = pg.image.convert_image_dtype(x, pg.float32)
        return pg.image.convert_image_dtype({}, pg.uint8, saturate=True)

    picture = np.full((1, 10_000, 10_000, 3), 99, np.uint8)
    before = peak()
    result = np.asarray(change(picture))
    print(peak() - before - result.nbytes)
"""
CHAINS = {
    "Hue, saturation": "pg.image.adjust_saturation(pg.image.adjust_hue(x, 0.1), 1.3)",
    "Crop, flip, pad": "pg.image.resize_with_crop_or_pad(x[:, :, ::-1], 9000, 11000)",
    "Bilinear resize": "pg.image.resize(x, [7000, 13000])",
    "Lanczos resize": "pg.image.resize(x, [2000, 2000], 'lanczos3', antialias=True)",
    "Thumbnail": "pg.image.resize(x, [20, 20], 'area')",
    "Rotation": "pg.addons.image.rotate(x, 0.6, 'bilinear')",
    "Hue, rotation": "pg.addons.image.rotate(pg.image.adjust_hue(x, 0.1), 0.6, 'bilinear')",
    "Two rotations": "pg.addons.image.rotate(pg.addons.image.rotate(x, 1), 2, 'bilinear', 'wrap')",
    "Rotation, contrast": "pg.image.adjust_contrast("
    "pg.image.resize(pg.addons.image.rotate(x - 0.5, 0.6, 'bilinear'), [224, 224]), 1.2)",
}


def main() -> int:
    passed = True
    for name, chain in CHAINS.items():
        extra, seconds = number_and_seconds(SCRIPT.format(chain))
        passed &= extra <= MOST_BYTES
        print(f"{name:24}{extra / 1e6:6.0f} MB{seconds:6.1f} s{' MISSED' * (extra > MOST_BYTES)}")
    return int(not passed)


if __name__ == "__main__":
    sys.exit(main())
