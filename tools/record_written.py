"""Write a model, a checkpoint and half a job, and record what TensorFlow makes of the first two.

They go to tests/data/written/VERSION, which later versions must open, and which is never rewritten.
"""

import contextlib
import sys
from pathlib import Path

import numpy as np
import tensorflow as tf

import pixgraph as pg

TESTS = Path(__file__).resolve().parent.parent / "tests"


def main() -> None:
    sys.path.insert(0, str(TESTS))
    import programs

    folder = TESTS / "data/written" / pg.__version__.rpartition(".")[0]
    folder.mkdir(parents=True)
    pg.save(folder / "model", programs.served_functions(pg))
    ours, theirs = pg.compat.v1, tf.compat.v1
    with ours.Graph().as_default(), ours.Session() as session:
        programs.classifier(ours)
        session.run(ours.global_variables_initializer())
        programs.losses(session, 3)
        prefix = ours.train.Saver().save(session, folder / "checkpoint/model", 3)

    with theirs.Graph().as_default(), theirs.Session() as session:
        theirs.train.import_meta_graph(f"{prefix}.meta").restore(session, prefix)
        losses = programs.losses(session, 3)
    model = tf.saved_model.load(str(folder / "model"))
    photos = np.random.default_rng(0).integers(0, 256, (2, 10, 14, 3), np.uint8)
    results = model.signatures["brighten"](amount=tf.constant(0.5))
    results |= model.signatures["serving_default"](photos=tf.constant(photos))
    np.savez(folder / "from_tensorflow.npz", losses=losses, photos=photos, **results)
    record_job(folder)


def record_job(folder: Path) -> None:
    """Leave a job that was cut off after the first of its two photos."""

    def stop(*_: object) -> None:
        raise InterruptedError

    (folder / "job/photos").mkdir(parents=True)
    with contextlib.chdir(folder / "job"), contextlib.suppress(InterruptedError):
        for number in range(2):
            pixels = np.full((4, 4, 3), 100 * number, np.uint8)
            pg.io.write_file(f"photos/{number}.png", pg.io.encode_png(pixels))
        pg.run(folder / "model", "photos", "out", resize=(10, 14), progress=stop)


if __name__ == "__main__":
    main()
