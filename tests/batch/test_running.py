"""Workers, batches, classes, and the job as a Python call."""

import contextlib
import errno
import threading
from pathlib import Path

import numpy as np
import pytest
from commands import AUGMENT, PIXELS, equal, lines, model, photo, run, stored
from jobs import contents, hooked_model, numbered_photos
from PIL import Image

import pixgraph as pg
from pixgraph._src.batch import results
from pixgraph._src.batch.batching import _rows
from pixgraph._src.batch.threads import threads_per_kernel

SIZES = [(30, 40), (40, 30)]


def with_batch_size(x):
    return {"same": x, "batch": pg.fill(pg.shape(x)[:1], pg.shape(x)[0])}


def outputs(key, out="out"):
    return [line["outputs"][key] for line in lines(out)]


@pytest.mark.parametrize("flags", [["--workers=5"], ["--batch=3"], ["--batch=2", "--workers=3"]])
def test_how_the_work_is_divided_changes_no_byte(flags):
    Path(numbered_photos(19, sizes=SIZES), "007.png").write_bytes(b"spoilt")
    run(AUGMENT, "photos", "--workers=1", out="plain", exits=1)
    assert "18 ran, 1 failed. " in run(AUGMENT, "photos", *flags, exits=1)
    assert contents("out") == contents("plain")


def test_workers_run_side_by_side_and_leave_the_threads_as_they_were():
    exported, meeting = hooked_model("pass")[0], threading.Barrier(3, timeout=30)
    pg.register_kernel("Hook")(lambda images: (meeting.wait(), images)[1])
    pg.set_num_threads(7)
    assert pg.run(exported, numbered_photos(6), "out", workers=3).ran == 6
    assert pg.get_num_threads() == 7


def test_a_seeded_model_sees_the_photos_in_order():
    exported = model(
        lambda x: {"draw": pg.random.uniform([], seed=1) + 0 * pg.cast(pg.size(x), "float32")}
    )
    run(exported, numbered_photos(40), "--workers=8")
    signature = pg.load(exported).signatures["only"]
    assert outputs("draw") == [float(signature(PIXELS[None])["draw"]) for _ in range(40)]


def test_batches_are_of_one_size():
    run(model(with_batch_size), numbered_photos(9, sizes=SIZES), "--batch=4")
    assert outputs("batch") == [4] * 8 + [1]
    for line in lines():
        equal(stored(line), np.asarray(Image.open(line["input"])))


def test_a_model_frozen_for_one_batch_size_gets_that():
    exported = model(with_batch_size, shape=(4, 30, 40, 3))
    assert "--batch 4" in run(exported, numbered_photos(5), exits=2)
    run(exported, "photos", "--batch=4")
    assert outputs("batch") == [4] * 5
    assert [stored(line)[0, 0, 0] for line in lines()] == list(range(5))


def test_a_photo_that_fails_its_batch_fails_alone():
    table = np.arange(3)
    run(
        model(lambda x: {"y": pg.gather(table, pg.cast(x[:, 0, 0, 0], "int32"))}),
        numbered_photos(4),
        "--batch=4",
        exits=1,
    )
    assert [line.get("outputs") for line in lines()] == [{"y": 0}, {"y": 1}, {"y": 2}, None]


@pytest.mark.parametrize(
    ("body", "shape", "cause"),
    [
        (lambda x: {"n": pg.reduce_max(x)}, None, "'n' has no batch axis"),
        (lambda x: {"first": x[:1]}, None, "'first' has no batch axis"),
        (lambda x: {"hits": pg.where(x[:, 0, 0, 0] < 1)}, None, "'hits' has no batch axis"),
        (lambda x: {"y": pg.squeeze(x, 0)[None]}, None, "only one image at a time"),
        (lambda x: {"y": x}, (1, None, None, 3), "not that of a batch of 2"),
        (lambda x: {"y": x}, (None, None, 3), "'images' has no batch axis"),
    ],
)
def test_batches_are_refused_before_anything_is_written(body, shape, cause):
    assert cause in run(model(body, shape=shape), numbered_photos(2), "--batch=2", exits=2)
    assert not Path("out").exists()


def test_sparse_and_ragged_outputs_are_shared_out():
    ragged = pg.RaggedTensor.from_nested_row_splits([1, 2, 3, 4], [[0, 1, 3], [0, 2, 2, 4]])
    assert [_rows(ragged, at, at + 1).to_list() for at in (0, 1)] == [[[[1, 2]]], [[[], [3, 4]]]]
    second = _rows(pg.SparseTensor([[0, 1], [1, 0], [1, 2]], [7, 8, 9], [2, 3]), 1, 2)
    parts = second.indices, second.values, second.dense_shape
    assert [x.numpy().tolist() for x in parts] == [[[0, 0], [0, 2]], [8, 9], [1, 3]]


def detector():
    return model(lambda x: {"boxes": pg.zeros([1, 3, 4]), "scores": pg.cast(x[:, 0, 0], "half")})


def classifier(scores=(0.1, np.nan, 0.5, 0.25)):
    return model(lambda x: {"scores": pg.zeros_like(x[:, 0, 0, :1], "float32") + scores, "x": x})


@pytest.mark.parametrize(
    "text",
    [
        "a\nb\nçà va\nd",
        "\ufeffa\r\nb\r\nçà va\r\nd\r\n\r\n",
        "a\n\nb\n\nçà va \n\nd\n",
        "\n\nçà va\nd",
    ],
)
def test_labels_name_the_best_classes(text):
    Path("labels.txt").write_bytes(text.encode())
    run(classifier(), photo("a.png"), "--labels=labels.txt", "--top=2")
    best = [{"index": 2, "label": "çà va", "score": 0.5}, {"index": 3, "label": "d", "score": 0.25}]
    assert lines()[0]["top"] == {"scores": best}
    assert len(outputs("scores")[0]) == 4


def test_top_needs_no_labels_and_nan_comes_last():
    run(classifier(), photo("a.png"), "--top=9")
    best = lines()[0]["top"]["scores"]
    assert [entry["index"] for entry in best] == [2, 3, 0, 1]
    assert best[-1] == {"index": 1, "score": "NaN"}


@pytest.mark.parametrize(
    ("make_model", "text", "cause"),
    [
        (classifier, b"a\nb\nc", "has 3 names, and the model gives 4 scores. If class 0"),
        (classifier, b"caf\xe9", "not UTF-8"),
        (detector, b"a\nb\nc", "are of boxes"),
        (lambda: AUGMENT, b"a", "vector of scores"),
    ],
)
def test_labels_that_do_not_fit(make_model, text, cause):
    Path("labels.txt").write_bytes(text)
    assert cause in run(make_model(), photo("a.png"), "--labels=labels.txt", exits=2)


def test_the_python_call_writes_what_the_command_does():
    exported = model(lambda x: {"mean": pg.reduce_mean(x, [1, 2]), "x": x}, dtype=pg.float32)
    Path("labels.txt").write_text("r\ng\nb\n")
    flags = "--resize=20x20", "--mean=1,2,3", "--scale=2", "--labels=labels.txt", "--preview"
    run(exported, numbered_photos(3), *flags, out="command")
    options = {"resize": (20, 20), "mean": [1, 2, 3], "scale": 2, "labels": list("rgb")}
    seen = []
    for source, out in ((exported, "path"), (pg.load(exported), "loaded")):
        summary = pg.run(
            source, "photos", out, preview=True, progress=lambda *x: seen.append(x), **options
        )
        assert contents(out) == contents("command")
    assert (summary.total, summary.ran, summary.failed) == (3, 3, 0)
    assert summary.results == Path("loaded/results.jsonl")
    assert summary.rate == 3 / summary.seconds
    assert [(line, so_far.ran) for line, so_far in seen[:3]] == list(
        zip(lines("path"), [1, 2, 3], strict=True)
    )


def test_a_preview_replaces_no_file_of_the_users():
    photo("out/preview.png")
    assert "--overwrite" in run(model(), photo("a.png"), "--preview", exits=2)
    assert "replace the input" in run("model", "out", "--preview", "--overwrite", exits=2)
    run("model", "a.png", "--overwrite")
    equal(np.asarray(Image.open("out/preview.png")), PIXELS)


def test_a_full_disk_stops_the_job_so_that_it_can_go_on(monkeypatch):
    def fail(path, _):
        raise OSError(errno.ENOSPC, "No space left on device", path)

    with monkeypatch.context() as patch:
        patch.setattr(results, "write_png", fail)
        assert "No space" in run(model(), numbered_photos(3), exits=2)
    assert "3 ran" in run("model", "photos", "--resume")


def test_jobs_that_overlap_leave_the_count_of_threads_as_it_was():
    pg.set_num_threads(8)
    first, second = contextlib.ExitStack(), contextlib.ExitStack()
    first.enter_context(threads_per_kernel(4))
    second.enter_context(threads_per_kernel(2))
    first.close()
    assert pg.get_num_threads() == 2
    second.close()
    assert pg.get_num_threads() == 8
