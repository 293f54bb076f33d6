"""`pixgraph run` on a folder of photos, beside a tf.data script that does the same. It needs Linux.

Both decode the JPEGs to the same pixels, run the stored model `augment`, and write a PNG and a line
of JSON for each photo, on all the cores.
"""

import argparse
import itertools
import json
import os
import shutil
import statistics
import sys
import tempfile
from pathlib import Path

import numpy as np
from PIL import Image
from processes import number_and_seconds
from skimage import data

AUGMENT = Path(__file__).parent.parent / "tests/data/models/augment/model"
SIZE = 1152, 864
FLOOR, MOST_GROWTH = 2, 1.2

OURS = """
    import time
    from pixgraph._src.cli.main import app
    start = time.perf_counter()
    assert not app(["run", {model!r}, {photos!r}, "--out", {out!r}], standalone_mode=False)
    print({measure})
"""
# `tuned` chooses the size of its batches, and whether an op may use several threads.
THEIRS = """
    import json, os, time
    import tensorflow as tf
    tf.config.threading.set_intra_op_parallelism_threads({threads})
    start = time.perf_counter()
    loaded = tf.saved_model.load({model!r})
    augment = loaded.signatures["serving_default"]
    names = sorted(os.listdir({photos!r}))
    os.makedirs({out!r} + "/augmented")

    def read(name):
        return name, tf.io.decode_jpeg(tf.io.read_file({photos!r} + "/" + name), 3)

    def write(name, image):
        png = tf.io.encode_png(image, compression={level})
        tf.io.write_file({out!r} + "/augmented/" + name + ".png", png)
        return name

    parallel = dict(num_parallel_calls=tf.data.AUTOTUNE)
    done = (
        tf.data.Dataset.from_tensor_slices(names)
        .map(read, **parallel)
        .batch({batch})
        .map(lambda names, images: (names, augment(images=images)["augmented"]), **parallel)
        .unbatch()
        .map(write, **parallel)
        .prefetch(tf.data.AUTOTUNE)
    )
    with open({out!r} + "/results.jsonl", "w") as index:
        for name in done.as_numpy_iterator():
            print(json.dumps(dict(input=name.decode())), file=index)
    print({measure})
"""
MILLISECONDS = "round(1e3 * (time.perf_counter() - start))"


def make_photos(folder: Path, count: int) -> None:
    """100 views of real photographs, with a sensor's noise, and then links to those."""
    folder.mkdir()
    sources = [data.astronaut(), data.coffee(), data.chelsea(), data.rocket()]
    draw = np.random.default_rng(0)
    for number in range(count):
        path = folder / f"{number:06}.jpg"
        if number >= 100:
            os.link(folder / f"{number % 100:06}.jpg", path)
            continue
        view = Image.fromarray(sources[number % 4]).rotate(draw.uniform(-5, 5)).resize(SIZE)
        noisy = np.asarray(view) + draw.normal(0, 3, (*SIZE[::-1], 3))
        Image.fromarray(noisy.clip(0, 255).astype(np.uint8)).save(path, quality=90)


def measured(script: str, photos: Path, out: Path, measure: str = MILLISECONDS, **options: int):
    shutil.rmtree(out, ignore_errors=True)
    paths = {"model": str(AUGMENT), "photos": str(photos), "out": str(out)}
    return number_and_seconds(script.format(measure=measure, **paths, **options))


def tuned(folder: Path) -> dict[str, int]:
    """Return the settings at which the tf.data script is fastest."""
    make_photos(folder / "trial", 200)
    rates = {}
    for batch, threads in itertools.product((1, 4, 16), (1, 0)):
        options = {"batch": batch, "threads": threads, "level": 1}
        milliseconds, _ = measured(THEIRS, folder / "trial", folder / "theirs", **options)
        rates[json.dumps(options)] = 200e3 / milliseconds
        print(f"  tf.data with {options}: {200e3 / milliseconds:.0f} photos/s", flush=True)
    return json.loads(max(rates, key=rates.get))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--many", type=int, default=10_000, help="photos in the test of memory")
    many = parser.parse_args().many
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        photos, ours, theirs = folder / "photos", folder / "ours", folder / "theirs"
        make_photos(photos, 1000)
        options = tuned(folder)
        rounds = [
            (*measured(OURS, photos, ours), *measured(THEIRS, photos, theirs, **options))
            for _ in range(3)
        ]
        our_job, our_process, their_job, their_process = map(
            statistics.median, zip(*rounds, strict=True)
        )
        for path in sorted((ours / "augmented").iterdir())[:100]:
            pair = (Image.open(side / "augmented" / path.name) for side in (ours, theirs))
            np.testing.assert_allclose(*(np.asarray(x, int) for x in pair), atol=1)
        ratio = their_job / our_job
        print(
            f"1,000 photos, after imports: ours {1e6 / our_job:.0f}/s, tf.data "
            f"{1e6 / their_job:.0f}/s, {ratio:.2f}x (floor {FLOOR}){' MISSED' * (ratio < FLOOR)}\n"
            f"From process start: ours {our_process:.1f} s, tf.data {their_process:.1f} s, "
            f"{their_process / our_process:.2f}x"
        )

        make_photos(folder / "many", many)
        few, more = (measured(OURS, x, ours, "peak()")[0] for x in (photos, folder / "many"))
        print(
            f"Peak memory: {few / 1e6:.0f} MB for 1,000, {more / 1e6:.0f} MB for {many:,}, "
            f"{more / few:.2f}x (at most {MOST_GROWTH}){' MISSED' * (more / few > MOST_GROWTH)}"
        )
    sys.exit(ratio < FLOOR or more / few > MOST_GROWTH)


if __name__ == "__main__":
    main()
