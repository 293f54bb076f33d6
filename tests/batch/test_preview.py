"""The contact sheet of `pixgraph run --preview`, on lines and files that are made by hand."""

import tracemalloc
from pathlib import Path

import numpy as np
import pytest
from PIL import ExifTags, Image

from pixgraph._src.batch.preview import MOST_ROWS, contact_sheet, style
from pixgraph._src.batch.preview.cells import cells_of

GREY = (90, 90, 90)
HALVES = np.indices((40, 40))[1] // 20  # 0 on the left, and 1 on the right.
RAMP = np.broadcast_to(np.linspace(0, 1, 32)[:, None], (32, 32, 3))
LEFT, RIGHT = (128, 0), (128, 255)


@pytest.fixture(autouse=True)
def photo(tmp_path, monkeypatch):
    """It is 256 high and 512 wide, so its thumbnail is half that."""
    monkeypatch.chdir(tmp_path)
    Path("out").mkdir()
    Image.new("RGB", (512, 256), GREY).save("photo.png")


def npy(array):
    np.save("out/array.npy", array)
    return {"file": "array.npy"}


def png(array):
    Image.fromarray(array.astype(np.uint8)).save("out/array.png")
    return {"file": "array.png"}


def in_line(array):
    return array.tolist()


def cells(outputs, fed_size=None, **rest):
    line = {"input": "photo.png", "outputs": outputs, **rest}
    return cells_of(line, Path("out"), upright=True, fed_size=fed_size)[1:]


def shown(output):
    [cell] = cells({"result": output})
    return np.asarray(cell.content)[..., :3].astype(int)


def sheet(*lines):
    return contact_sheet(lines, Path("out"), upright=True, fed_size=None)


def painted(cell):
    """Return the top, left, bottom and right of all that is drawn on the photo."""
    ys, xs = np.nonzero((np.asarray(cell.content)[..., :3] != GREY).any(axis=-1))
    return ys.min(), xs.min(), ys.max(), xs.max()


@pytest.mark.parametrize(
    ("store", "array"),
    [
        (png, RAMP * 255),
        (png, RAMP[..., 0] * 255),
        (npy, RAMP.astype(np.float16)),
        (npy, RAMP * 255),
        (npy, RAMP * 2 - 1),
        (npy, RAMP * 4000 - 700),
        (npy, RAMP[..., 0] * 9),
        (npy, RAMP.transpose(2, 0, 1)),
        (npy, RAMP[None]),
        (in_line, (RAMP[..., 0] * 255).astype(int)),
        (in_line, RAMP[:4]),
    ],
)
def test_pictures_of_any_range_run_from_black_to_white(store, array):
    row = shown(store(array))[0]
    np.testing.assert_allclose(row, RAMP[0].repeat(8, axis=0) * 255, atol=1)


def test_a_dim_picture_is_not_stretched():
    assert shown(npy(RAMP * 0.4)).max() == 102


def test_nan_is_marked_and_spoils_nothing_else():
    pixels = shown([["NaN", *[1.0] * 6, 0.2]] * 8)
    assert [pixels[LEFT].tolist(), pixels[RIGHT].tolist()] == [[255, 0, 255], [51, 51, 51]]


@pytest.mark.parametrize(
    ("store", "array"),
    [
        (npy, HALVES),
        (npy, HALVES.astype(bool)),
        (npy, HALVES[..., None].astype(np.float32)),
        (png, HALVES),
        (in_line, HALVES[::4, ::4]),
        (npy, np.eye(2)[HALVES]),
        (npy, np.eye(3)[HALVES] * 0.7 + 0.1),
        (npy, np.eye(4)[HALVES] * 5 - 2),
        (npy, np.eye(21)[HALVES].transpose(2, 0, 1)),
    ],
)
def test_a_label_has_one_colour_however_it_comes(store, array):
    pixels = shown(store(array))
    assert pixels[:, :128].max() < 50
    assert (pixels[:, 128:] == style.colours_of(1)).all()


def test_labels_are_told_apart_and_never_blended():
    labels = np.indices((600, 600))[1] * 21 // 600
    colours = np.unique(shown(npy(labels))[0], axis=0)
    distances = np.linalg.norm(colours[:, None] - colours, axis=-1)
    assert len(colours) == 21
    assert distances[np.triu_indices(21, 1)].min() > 25


@pytest.mark.parametrize(
    ("outputs", "fed_size"),
    [
        ({"boxes": [[0.25, 0.5, 0.75, 0.875]]}, None),
        ({"box": [0.25, 0.5, 0.75, 0.875]}, None),
        ({"boxes": [[64, 256, 192, 448]]}, None),
        ({"boxes": [[20, 40, 60, 70]]}, (80, 80)),
        ({"Identity": [[0.25, 0.5, 0.75, 0.875], [0, 0, 0, 0], [-1, -1, -1, -1]]}, None),
    ],
)
def test_a_box_is_drawn_where_it_is(outputs, fed_size):
    [cell] = cells(outputs, fed_size)
    assert painted(cell) == (32, 128, 96, 224)
    assert cell.content.getpixel((176, 64))[:3] == GREY


def test_padding_and_unlikely_detections_are_left_out():
    whole = [0, 0, 1, 1]
    boxes, raw = cells(
        {
            "raw_detection_boxes": [whole],
            "detection_boxes": [[0.25, 0.5, 0.75, 0.875], whole, whole],
            "detection_classes": [3.0, 1.0, 1.0],
            "detection_scores": [0.9, 0.1, 0.9],
            "num_detections": 2.0,
        }
    )
    assert (boxes.note, raw.caption) == ("1 box", "raw_detection_boxes")
    assert painted(boxes) == (17, 128, 96, 224)  # Its tag is above it.


@pytest.mark.parametrize("classes", [[0, 1], ["cat", "dog"]])
def test_the_boxes_of_two_classes_have_two_colours(classes):
    [cell] = cells({"boxes": [[0.25, 0, 1, 0.4], [0.25, 0.6, 1, 1]], "classes": classes})
    assert len({cell.content.getpixel((x, 127)) for x in (0, 128, 255)}) == 3


@pytest.mark.parametrize("boxes", [[], [[0.0] * 4] * 3])
def test_no_boxes_are_said_to_be_none(boxes):
    assert [cell.note for cell in cells({"boxes": boxes})] == ["no boxes found"]


@pytest.mark.parametrize(
    ("output", "words"),
    [
        (12, "12"),
        ("NaN", "nan"),
        (["cat", "7"], "[cat, 7]"),
        ([[0.1, 0.2, 0.3, 0.4]], "[[0.1, 0.2, 0.3, 0.4]]"),  # Four classes, and no box.
        ([[1], [2, 3]], "[[1], [2, 3]]"),
        ({"b64": "/w=="}, '{"b64": "/w=="}'),
        ({"indices": [[0, 1]], "values": [5], "dense_shape": [2, 3]}, "sparse, of shape [2, 3]"),
        ({"flat_values": {"file": "a.npy"}, "nested_row_splits": [[0, 2000]]}, "ragged"),
        ([0] * 99 + [5], "100 values, of shape [100]\nfrom 0 to 5\nlargest at index 99"),
    ],
)
def test_other_outputs_are_put_in_words(output, words):
    assert [cell.content for cell in cells({"result": output})] == [words]


def test_the_top_classes_stand_for_their_output():
    top = [{"index": 1, "label": "cat", "score": 0.9}, {"index": 0, "score": "NaN"}]
    [cell] = cells({"scores": ["NaN", 0.9]}, top={"scores": top})
    assert cell.content == "cat: 0.9\nclass 0: NaN"


def test_a_bad_file_spoils_only_its_own_cell():
    Path("out/empty.npy").touch()
    outputs = {"a": {"file": "gone.png"}, "b": {"file": "empty.npy"}, "boxes": [[0, 0, 1, 1]]}
    assert [cell.is_error for cell in cells(outputs)] == [False, True, True]


@pytest.mark.parametrize(
    "array",
    [
        np.full((40, 40), np.nan),
        np.full((40, 40, 5), np.inf),
        np.full((40, 40), 1e300),
        np.full((40, 40), 2**64 - 1, np.uint64),
        np.full((300, 4), np.nan),
        np.ones((40, 40), complex),
        np.full(2000, b"\xff"),
        np.ones((5, 9, 9, 3)),
    ],
)
def test_odd_arrays_are_shown_without_an_error(array):
    pixels = sheet({"input": "photo.png", "outputs": {"boxes": npy(array)}})
    assert not (pixels == (0xC8, 0x28, 0x1E)).all(axis=-1).any()


def test_a_huge_array_is_only_sampled():
    huge = np.lib.format.open_memmap("out/huge.npy", "w+", np.uint8, (2000, 2000, 20))
    tracemalloc.start()
    try:
        assert shown({"file": "huge.npy"}).shape == (256, 256, 3)
        assert tracemalloc.get_traced_memory()[1] < huge.nbytes / 4
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize(("upright", "size"), [(True, (128, 256)), (False, (256, 128))])
def test_the_input_is_shown_as_the_model_saw_it(upright, size):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    Image.new("RGB", (64, 32)).save("turned.jpg", exif=exif)
    [cell] = cells_of({"input": "turned.jpg"}, Path("out"), upright=upright, fed_size=None)
    assert cell.content.size == size


def test_an_output_is_beside_its_input_and_the_next_input_below():
    line = {"input": "photo.png", "outputs": {"result": png(np.full((9, 9, 3), (255, 0, 0)))}}
    pixels = sheet(line, {"input": "photo.png", "error": "no"})
    grey, red = (np.argwhere((pixels == x).all(axis=-1)) for x in (GREY, (255, 0, 0)))
    assert (pixels.dtype, len(red)) == (np.uint8, 256 * 256)
    assert red[:, 1].min() > grey[:, 1].max()
    assert grey[:, 0].min() == red[:, 0].min() < red[:, 0].max() < grey[:, 0].max()


def test_accents_are_dropped_and_unknown_letters_marked():
    odd, plain = (sheet({"input": x, "error": x}) for x in ("café\udcff猫\0", "cafe???"))
    np.testing.assert_array_equal(odd, plain)


def test_the_size_is_bounded_and_pictures_are_kept():
    outputs = {f"output {n}": "long" * 500 for n in range(100)} | {"last": png(HALVES)}
    first, *_, last = cells(outputs)
    assert (first.caption, last.caption) == ("last", "and 96 more")
    height, width, _ = sheet({"input": "photo.png", "outputs": outputs}).shape
    assert (height < 320, width) == (True, 1920)
    failed = [{"input": "gone.png", "error": "no"}] * MOST_ROWS
    assert sheet(*failed, *failed).shape == sheet(*failed).shape
    assert sheet().size
