"""Text files as people save them: each gives the clean result, or names the line at fault."""

import os
from pathlib import Path

import pytest

import pixgraph as pg
from pixgraph._src.batch.classes import read_labels
from pixgraph._src.batch.inputs import read_list
from pixgraph._src.opgen.overrides import read_overrides
from pixgraph._src.storage.checkpoints import find_checkpoint

GRAPH = """# A comment.
node { name: "y" op: "Const" attr { key: "value" value { tensor { dtype: 7 string_val: "café" } } }
  attr { key: "dtype" value { type: DT_STRING } } }
"""
# For each file: its text, with an accent on line 2, how it is read, and the result.
FILES = {
    "graph.pbtxt": (
        GRAPH,
        lambda path: pg.load(path, outputs="y").signatures["serving_default"]()["y"].numpy(),
        "café".encode(),
    ),
    "overrides.pbtxt": (
        '# A comment.\nop { name: "Neg" rename_to: "Négatif" }\n',
        lambda path: read_overrides([path])["Neg"].entry.rename_to,
        "Négatif",
    ),
    "checkpoint": (
        '# A comment.\nmodel_checkpoint_path: "été-1"\n',
        find_checkpoint,
        Path("été-1"),
    ),
    "labels.txt": ("cat\ncafé au lait\n", read_labels, ["cat", "café au lait"]),
    "list.txt": (
        "a.png\ncafé.png\n",
        lambda x: list(map(str, read_list(x))),
        ["a.png", "café.png"],
    ),
}
Refused = (ValueError, pg.errors.DataLossError)


@pytest.fixture(autouse=True)
def _in_a_folder_with_two_checkpoints(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("été-1.index", "été-2.index"):
        Path(name).touch()


@pytest.mark.parametrize("name", FILES)
@pytest.mark.parametrize("end", ["\n", "\r\n", "\r", " \t\r\n"])
def test_line_ends_spaces_and_a_mark_change_nothing(name, end):
    text, read, expected = FILES[name]
    Path(name).write_bytes(f"{text}\n\n".replace("\n", end).encode("utf-8-sig"))
    assert read(Path(name)) == expected


@pytest.mark.parametrize("name", FILES)
@pytest.mark.parametrize(("encoding", "line"), [("utf-16", 1), ("cp1252", 2)])
def test_another_encoding_is_named_with_its_line(name, encoding, line):
    text, read, _ = FILES[name]
    Path(name).write_text(text, encoding, newline="\r\n")
    # The name of a file need not be UTF-8, so a list is still taken.
    is_taken = (name, encoding) == ("list.txt", "cp1252")
    message = rf"{name}(:| .* line ){line}\b.* not UTF-8"
    with (pytest.warns if is_taken else pytest.raises)(
        UserWarning if is_taken else Refused, match=message
    ):
        read(Path(name))


def test_labels_in_utf16_with_no_mark():
    Path("labels.txt").write_text("cat\ndog\n", "utf-16-le")
    with pytest.raises(ValueError, match=r"labels\.txt:1: this is not UTF-8"):
        read_labels(Path("labels.txt"))


def test_a_vocabulary_in_utf16():
    Path("words.txt").write_text("cat\r\ndog\r\n", "utf-16")
    table = pg.raw_ops.AnonymousHashTable(key_dtype=pg.string, value_dtype=pg.int64)
    with pytest.raises(pg.errors.InvalidArgumentError, match=r"words\.txt, line 1 is UTF-16"):
        pg.raw_ops.InitializeTableFromTextFileV2(
            table_handle=table, filename="words.txt", key_index=-2, value_index=-1
        )


def test_a_list_from_explorer_and_names_that_only_look_like_one():
    Path("photos").mkdir()
    odd = ['"quoted"', "spaced ", "back\\slash", os.fsdecode(b"caf\xe9")]
    for name in ("photos/a b.png", *odd):
        Path(name).touch()
    lines = ['"photos\\a b.png"', "  photos/*.png ", "", '""', *odd]
    Path("list.txt").write_bytes(os.fsencode("\r\n".join(lines)))
    assert list(map(str, read_list(Path("list.txt")))) == ["photos/a b.png", "photos/*.png", *odd]


@pytest.mark.filterwarnings("ignore:.*invalid escape sequence")
@pytest.mark.parametrize("path", [r"C:\runs\new\été-1", r"C:\Users\me\été-1"])
def test_a_windows_path_that_was_pasted_into_the_checkpoint_file(path):
    Path("checkpoint").write_text(f'\nmodel_checkpoint_path: "{path}"\n', "utf-8")
    with pytest.raises(pg.errors.DataLossError, match="line 2, a backslash must be doubled"):
        find_checkpoint(Path())
    with pytest.warns(UserWarning, match="line 2, a backslash"):
        assert pg.train.latest_checkpoint(".") is None


def test_another_checkpoint_is_not_taken_in_silence():
    Path("checkpoint").write_text('model_checkpoint_path: "été-1 "\n', "utf-8")
    with pytest.warns(UserWarning, match="names 'été-1 ', which is not there. Using été-2"):
        assert find_checkpoint(Path()) == Path("été-2")


def test_a_long_line_is_not_quoted_whole():
    Path("graph.pbtxt").write_text(f'node {{ name: "{"x" * 100_000}" op: Const }}')
    with pytest.raises(pg.errors.DataLossError, match=r"line 1, .*Expected string") as caught:
        pg.load("graph.pbtxt")
    assert len(str(caught.value)) < 500
