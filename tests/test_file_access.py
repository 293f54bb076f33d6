"""A model reads in its own folder, and touches other files only if the caller says so."""

import numpy as np
import pytest
from builders import const, node, stored

import pixgraph as pg

Denied = pg.errors.PermissionDeniedError


@pytest.fixture
def load(tmp_path):
    """Return a signature that reads or writes a path, which is a constant unless it is fed."""
    (tmp_path / "model").mkdir()
    (tmp_path / "model/inside.txt").write_text("inside")
    (tmp_path / "outside.txt").write_text("outside")
    (tmp_path / "model/link.txt").symlink_to(tmp_path / "outside.txt")

    def load(action, name, **options):
        path, text = (np.array(x, object) for x in (bytes(tmp_path / name), b"new"))
        nodes = [const("path", path), const("text", text), node("read", "ReadFile", "path")]
        graph_def = stored([*nodes, node("write", "WriteFile", "path", "text")])
        (tmp_path / "model/graph.pb").write_bytes(graph_def.SerializeToString())
        return pg.load(tmp_path / "model", outputs=action, **options).signatures["serving_default"]

    return load


def test_reading_its_own_files(load):
    assert load("read", "model/inside.txt")()["read"].numpy() == b"inside"


@pytest.mark.parametrize("name", ["outside.txt", "model/../outside.txt", "model/link.txt"])
def test_reading_others(load, name):
    for route in (lambda signature: signature, lambda signature: pg.function(lambda: signature())):
        with pytest.raises(Denied, match=r"tried to read.*allow_file_io"):
            route(load("read", name))()
    assert load("read", name, allow_file_io=True)()["read"].numpy() == b"outside"


def test_writing_needs_leave_even_in_its_own_folder(load, tmp_path):
    with pytest.raises(Denied, match="tried to write"):
        load("write", "model/inside.txt")()
    assert (tmp_path / "model/inside.txt").read_text() == "inside"


def test_a_path_that_is_fed_is_the_callers(load, tmp_path):
    path = str(tmp_path / "outside.txt")
    load("write", "unused", inputs="path")(path)
    assert load("read", "unused", inputs="path")(path)["read"].numpy() == b"new"
