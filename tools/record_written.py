"""Write a model and a checkpoint with this pixgraph, and record what TensorFlow makes of them.

They go to tests/data/written/VERSION, which later versions must open, and which is never rewritten.
"""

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


if __name__ == "__main__":
    main()
