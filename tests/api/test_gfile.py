"""gfile. With `-m tensorflow` the same tests run on TensorFlow's, which is their source."""

from pathlib import Path

import pytest

import pixgraph as pg


@pytest.fixture(params=["pixgraph", pytest.param("tensorflow", marks=pytest.mark.tensorflow)])
def library(request, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("a/b").mkdir(parents=True)
    Path("a/one.txt").write_bytes("café\r\n\nend".encode())
    Path("a/b/two.jpg").write_bytes(b"\xff\0")
    return pg if request.param == "pixgraph" else request.getfixturevalue("tf")


def test_reading(library):
    assert library.compat.v1.gfile.FastGFile("a/b/two.jpg", "rb").read() == b"\xff\0"
    assert library.compat.v1.gfile.Open("a/one.txt").readlines() == ["café\n", "\n", "end"]
    with library.io.gfile.GFile(Path("a/one.txt")) as file:
        assert (file.read(5), file.tell(), file.size()) == ("café", 5, 11)
        file.seek(-3, 2)
        assert list(file) == ["end"]


def test_writing(library):
    for mode, content in [("w", "gone"), ("wb", b"\xff"), ("a", "é")]:
        with library.io.gfile.GFile("new", mode) as file:
            file.write(content)
    assert Path("new").read_bytes() == b"\xff\xc3\xa9"


def test_looking_around(library):
    for gfile, names in [
        (library.io.gfile, "exists isdir stat listdir glob walk"),
        (library.compat.v1.gfile, "Exists IsDirectory Stat ListDirectory Glob Walk"),
    ]:
        exists, isdir, stat, listdir, glob, walk = (getattr(gfile, x) for x in names.split())
        paths = "a", "a/one.txt", "z"
        assert [(exists(x), isdir(x)) for x in paths] == [(True, True), (True, False), (False,) * 2]
        assert (stat("a/one.txt").length, stat("a").is_directory) == (11, True)
        assert sorted(listdir("a")) == ["b", "one.txt"]
        assert glob(["./a/*.txt", "z*"]) == ["./a/one.txt"]
        assert glob("a/?/*.jpg") == ["a/b/two.jpg"]
        tree = [("a", ["b"], ["one.txt"]), ("a/b", [], ["two.jpg"])]
        assert (list(walk("a")), list(walk("a", False)), list(walk("z"))) == (tree, tree[::-1], [])


@pytest.mark.parametrize("old", [False, True])
def test_changing(library, old):
    names = "MakeDirs MkDir Copy Rename Remove DeleteRecursively"
    names = names if old else "makedirs mkdir copy rename remove rmtree"
    gfile = library.compat.v1.gfile if old else library.io.gfile
    makedirs, mkdir, copy, rename, remove, rmtree = (getattr(gfile, x) for x in names.split())
    makedirs("x/y")
    mkdir("x/y")
    copy("a/one.txt", "x/y/copy")
    rename("a/b/two.jpg", "x/y/copy", overwrite=True)
    copy("x/y/copy", "x/other")
    remove("x/other")
    rmtree("a")
    assert sorted(map(str, Path().rglob("*"))) == ["x", "x/y", "x/y/copy"]
    assert Path("x/y/copy").read_bytes() == b"\xff\0"


REFUSED = [
    ("NotFoundError", lambda gfile: gfile.GFile("z").read()),
    ("NotFoundError", lambda gfile: gfile.listdir("z")),
    ("NotFoundError", lambda gfile: gfile.remove("z")),
    ("NotFoundError", lambda gfile: gfile.mkdir("z/z")),
    ("AlreadyExistsError", lambda gfile: gfile.copy("a/one.txt", "a/b/two.jpg")),
    ("AlreadyExistsError", lambda gfile: gfile.rename("a/one.txt", "a/b/two.jpg")),
    ("PermissionDeniedError", lambda gfile: gfile.GFile("a/one.txt").write("x")),
    ("PermissionDeniedError", lambda gfile: gfile.GFile("z", "w").read()),
    ("InvalidArgumentError", lambda gfile: gfile.GFile("z", "x")),
]


@pytest.mark.parametrize(("error", "call"), REFUSED)
def test_errors(library, error, call):
    with pytest.raises(getattr(library.errors, error)):
        call(library.io.gfile)
